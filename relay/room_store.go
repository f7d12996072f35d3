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
	return write{room: r, step: step, update: r.nextUpdate(now, step)}
}

// nextUpdate returns what the store has yet to hear. For a closed room that is
// a record which says so, and voids its tickets on every relay.
func (r *room) nextUpdate(now time.Time, step mirror.Step) store.Update {
	r.stored.serial++
	u := store.Update{Room: r.Name, Lease: store.Lease{Epoch: r.epoch}, Serial: r.stored.serial, Keep: keepRecord}
	head := proto.Head{Version: proto.HeadVersion, RoomID: r.ID, Seen: now.UTC(), Game: r.Game, Rules: r.Rules, Settings: r.Settings, Earlier: r.earlier}
	if r.life == roomClosed {
		head.Closed = true
		head.Sleepers = r.sleepers
		u.Reset = true
		u.Head = head.Encode()
		return u
	}

	u.Owner = r.server.name
	u.TTL = leaseTTL
	u.Reset = step == mirror.Rewrite || step == mirror.Outline
	if step == mirror.Rewrite || step == mirror.Append {
		checkpoint, replace := r.sequencer.Checkpoint(step == mirror.Rewrite)
		u.Reset = u.Reset || replace
		if len(checkpoint) > 0 {
			u.Entries = [][]byte{checkpoint}
		}
	}
	if u.Reset || r.roster.Changed() || now.Sub(r.stored.headAt) >= proto.HeadRefresh {
		head.Roster = r.roster.Save()
		u.Head = head.Encode()
		r.stored.headAt = now
	}
	return u
}
