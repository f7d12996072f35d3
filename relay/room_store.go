package relay

import (
	"time"

	"github.com/stepwire/stepwire/relay/internal/mirror"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/store"
)

// keepRecord makes a record outlast its room's tickets, so that a ticket whose room
// has no record shows that the store has lost it. The minute allows for clocks that differ.
const keepRecord = proto.TicketLifetime + time.Minute

// storeProgress is how far the store has followed a room.
type storeProgress struct {
	progress mirror.Progress
	serial   uint64
	headAt   time.Time
}

// nextWrite returns the room's part in a round, for the given step.
func (r *room) nextWrite(now time.Time, step mirror.Step) write {
	if r.life == roomClosed {
		step = mirror.Outline
	}
	if step == mirror.Repeat {
		return write{room: r, step: step, update: r.stored.progress.Pending()}
	}
	w := write{room: r, step: step}
	if step == mirror.Rewrite || step == mirror.Append {
		w.checkpoint = r.sequencer.BeginCheckpoint(step == mirror.Rewrite)
	}
	w.update = r.nextUpdate(now, step, w.checkpoint.Replace())
	return w
}

// nextUpdate returns what the store has yet to hear, but for the log. For a closed room
// that is a record which says so, and voids its tickets on every relay.
func (r *room) nextUpdate(now time.Time, step mirror.Step, replace bool) store.Update {
	r.stored.serial++
	u := store.Update{Room: r.Name, Lease: store.Lease{Epoch: r.epoch}, Serial: r.stored.serial, Keep: keepRecord}
	head := proto.Head{
		Version: proto.HeadVersion, RoomID: r.ID, Seen: now.UTC(), Game: r.Game, Rules: r.Rules, Settings: r.Settings,
		Earlier: r.earlier, Reopening: r.sleepers.Reopening,
	}
	if r.life == roomClosed {
		head.Closed = true
		u.Reset = true
		u.Head = head.Encode()
		return u
	}

	u.Owner = r.server.name
	u.TTL = leaseTTL
	u.Reset = replace || step == mirror.Rewrite || step == mirror.Outline
	if u.Reset || r.roster.Changed() || now.Sub(r.stored.headAt) >= proto.HeadRefresh {
		head.Roster = r.roster.Save()
		u.Head = head.Encode()
		r.stored.headAt = now
	}
	return u
}
