package lockstep

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// SequencerMemory is about how many bytes a Sequencer holds, beside its members'.
type SequencerMemory struct {
	// Snapshots are the latest, one that is arriving, and older ones that members are
	// still being sent, or that are kept for delayed spectators. DropSnapshots frees them.
	Snapshots int
	// Frames are the log. TrimLog frees most of it.
	Frames int
	// Other is the seats with their inputs and commands, the chat that waits for them,
	// and the reports in a rebuild.
	Other int
}

// Memory returns what the Sequencer holds, for an owner that keeps to a budget. Its
// time grows with the number of members and seats only.
func (q *Sequencer) Memory() SequencerMemory {
	memory := SequencerMemory{Snapshots: q.snapshotMemory(), Frames: q.log.Memory() + q.recall.Memory(), Other: q.table.Memory()}
	for _, m := range q.members {
		if m.seats != 0 { // only a seat can be sent lines that nobody shares
			memory.Other += m.news.ChatBytes()
		}
	}
	if q.rebuild != nil {
		memory.Other += q.rebuild.Memory()
	}
	return memory
}

// Memory returns about how many bytes the Sequencer holds for this member alone:
// chiefly messages that wait for its Link, or for an earlier one. Detach frees them.
func (m *Member) Memory() int {
	return m.stream.Memory() + m.ballot.Memory() + m.report.Memory() + m.news.Memory()
}

func (q *Sequencer) snapshotMemory() int {
	latest := q.log.Snapshot()
	total := latest.Memory() + q.round.Memory()
	counted := append(make([]wire.Turn, 0, 8), latest.Turn)
	count := func(older link.Parcel) {
		if !slices.Contains(counted, older.Turn) {
			counted = append(counted, older.Turn)
			total += older.Memory()
		}
	}
	for _, older := range q.gallery.Held() {
		count(older)
	}
	for _, m := range q.members {
		if m.upload.Active() {
			count(m.upload.Parcel())
		}
	}
	return total
}

// affords asks the owner whether the snapshots may grow by that many bytes. If not,
// the room does without a new one for a while.
func (q *Sequencer) affords(more int) bool {
	if q.cfg.MayHoldSnapshots == nil || q.cfg.MayHoldSnapshots(q.snapshotMemory()+more) {
		return true
	}
	q.round.Forgo(q.now)
	q.status.SnapshotsForgone++
	return false
}

// DropSnapshots frees every snapshot, and takes no new one for a while. The match goes
// on. A member that was being sent one is dropped with ErrNoSnapshot. Advance afterwards.
func (q *Sequencer) DropSnapshots() {
	q.log.DropSnapshot()
	q.gallery.DropSnapshots()
	q.round.Forgo(q.now)
	for _, m := range slices.Backward(q.members) { // dropping one shifts only those after it
		if m.upload.Active() {
			q.drop(m, wire.CauseNoSnapshot)
		}
	}
}

// TrimLog frees all but the latest 256 KiB of frames, and a snapshot that needs the
// others. The match goes on. A member that is further behind needs a new snapshot.
func (q *Sequencer) TrimLog() {
	q.log.Shrink()
	q.recall.Fail(q.now)
	q.recall.holder = nil
	q.recall.spent = nil
}
