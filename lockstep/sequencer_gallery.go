package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/gallery"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Whatever tells a member how far the match has come asks this file, which holds spectators
// back by Policy.SpectatorDelay.

// delayed reports whether m is kept behind the players. A match that has ended has no secrets.
func (q *Sequencer) delayed(m *Member) bool {
	return q.cfg.Policy.SpectatorDelay > 0 && m.role == wire.Spectator && q.phase != Ended
}

// turnsFor returns how many confirmed turns m may have.
func (q *Sequencer) turnsFor(m *Member) wire.Turn {
	if q.delayed(m) {
		return q.gallery.Visible(q.log.Next())
	}
	return q.log.Next()
}

// originFor returns when tick 0 is due for m.
func (q *Sequencer) originFor(m *Member) time.Duration {
	if q.delayed(m) {
		return q.schedule.Origin() + q.gallery.Delay()
	}
	return q.schedule.Origin()
}

// snapshotFor returns the latest snapshot that m may have.
func (q *Sequencer) snapshotFor(m *Member) link.Parcel {
	if q.delayed(m) {
		return q.gallery.Snapshot()
	}
	return q.log.Snapshot()
}

// supplyFor returns what the room can offer m. For a delayed member, a snapshot that is
// too new is as good as one that is still being uploaded.
func (q *Sequencer) supplyFor(m *Member) catchup.Supply {
	room := q.supply()
	if !q.delayed(m) {
		return room
	}
	return catchup.Supply{
		Latest: q.gallery.Snapshot().Turn, Uploading: max(q.gallery.Coming(), room.Uploading), LogStart: room.LogStart, Paused: room.Paused,
	}
}

func (q *Sequencer) advanceGallery() {
	if q.cfg.Policy.SpectatorDelay > 0 {
		q.gallery.Advance(q.log.Snapshot(), q.log.Start(), q.log.Next())
	}
}

// galleryNeeds returns the first turn that a delayed spectator may need, or NoTurn.
func (q *Sequencer) galleryNeeds() wire.Turn {
	if q.cfg.Policy.SpectatorDelay == 0 {
		return wire.NoTurn
	}
	return q.gallery.Snapshot().Turn
}

// beginEnding lets the delayed spectators see the rest of a match that is about to end.
func (q *Sequencer) beginEnding() {
	var ending *gallery.Ending
	for _, m := range q.members {
		if !q.delayed(m) || m.sync.State() != catchup.Synced {
			continue
		}
		if ending == nil {
			ending = q.gallery.Ending(q.now, q.schedule.Origin(), &q.log, q.label())
		}
		from, _ := m.feed.Unsent(q.log.Next())
		m.showing = ending.Show(from)
	}
}

// showEnding sends m what is due of the ending, and then the room as it has become.
func (q *Sequencer) showEnding(m *Member) {
	next := m.showing.Advance(q.now, func(cue gallery.Cue) bool {
		if cue.Room != nil {
			return m.stream.TrySend(cue.Room)
		}
		return m.stream.Conn().Send(wire.ChannelFrames, cue.Frames) == nil
	})
	if !m.showing.Active() {
		m.feed.Excuse(q.now)
		q.sendRoom(m)
		q.wakeSoon()
	} else if !q.waitFor(next) {
		q.wakeSoon()
	}
}

// opensRebuild reports whether m's report starts the wait for the others. The referee is in
// this process, so hearing it says nothing about the network. A delayed spectator holds
// only old frames, and would take the match back to them.
func (q *Sequencer) opensRebuild(m *Member) bool {
	return m.role != wire.Referee && (!q.delayed(m) || q.table.Released() == q.rules.AllSeats())
}
