package lockstep

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A game that cannot serialise is joined from tick 0. If the log no longer reaches
// that far, as after a rebuild, the room asks its members for the older records.

// A recall is a history.Recall, and the members who have a part in it.
type recall struct {
	history.Recall
	holder *Member   // who owes an answer, or nil
	spent  []*Member // who have been of no use
}

// fellBehindLog acts for a member that needs the frames from a turn before the log's first.
func (q *Sequencer) fellBehindLog(m *Member, from wire.Turn) {
	r := &q.recall
	if !m.sync.CanSerialize() && !r.Active() {
		r.Begin(q.now, from)
		q.wakeSoon()
	}
	if !m.sync.CanSerialize() && r.Active() {
		m.feed.Excuse(q.now)
	} else {
		m.sync.Overtaken(q.now, q.log.Start())
	}
	q.playWithout(m)
}

func (q *Sequencer) advanceRecall() {
	r := &q.recall
	if !r.Active() {
		return
	}
	if r.holder != nil && (!r.holder.following() || q.now >= r.Deadline()) {
		q.giveUpOnHolder()
	}
	if r.holder == nil {
		q.findHolder()
	}
	if !q.waitFor(r.Deadline()) {
		r.Fail(q.now)
		r.spent = nil
	}
}

func (q *Sequencer) findHolder() {
	r := &q.recall
	for _, m := range q.members {
		keepsArchive := m.version >= wire.Version2 && m.sync.State() == catchup.Synced && !m.sync.CanSerialize()
		if next, _ := m.feed.Unsent(q.log.Next()); keepsArchive && next >= q.log.Start() && !slices.Contains(r.spent, m) {
			r.holder = m
			r.Restart(q.now)
			m.stream.Send(r.Question(&q.log))
			return
		}
	}
}

func (q *Sequencer) giveUpOnHolder() {
	r := &q.recall
	r.spent = append(slices.DeleteFunc(r.spent, (*Member).gone), r.holder)
	r.holder = nil
	r.Restart(q.now)
}

func (q *Sequencer) receiveRecalled(m *Member, in *codec.Reader) {
	r, answer := &q.recall, wire.ParseRecalled(in)
	if in.Err() != nil || m != r.holder {
		return
	}
	switch useful := r.Add(q.now, &q.log, answer.Run); {
	case !r.Active():
		r.holder = nil
		r.spent = nil
	case useful:
		m.stream.Send(r.Question(&q.log))
	default:
		q.giveUpOnHolder()
	}
}
