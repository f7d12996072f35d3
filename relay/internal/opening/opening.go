// Package opening decides which room a relay runs under a name: the one in the
// store's record, the one in a player's ticket, or a new one. It also decides
// when a room that newcomers opened must give way to one that a restart lost.
package opening

import (
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// recoveryPeriod is how long after a relay starts the rooms of its predecessor
// may still displace those that newcomers open under the same names.
const recoveryPeriod = 30 * time.Second

// A Source is what a room starts from.
type Source uint8

const (
	// New is a room's first epoch.
	New Source = iota
	// FromTicket is rebuilt from one player's ticket. Who else has a place is unknown.
	FromTicket
	// FromRecord is rebuilt from the store's record.
	FromRecord
)

// A Plan is how to start a room.
type Plan struct {
	Room       proto.Room
	Source     Source
	Epoch      lockstep.Epoch
	Roster     proto.Roster
	Checkpoint []byte // the record's log, which the caller adds for FromRecord
}

// A Planner makes one relay's decisions. It is safe for concurrent use.
type Planner struct {
	Relay    uint64 // the id of this relay's process
	Started  time.Time
	SeatHold time.Duration
	NewID    func() uint64 // for a new room

	displaced atomic.Uint64 // the highest epoch number that has given way
}

// Plan decides what room to start for the applicant, or refuses. head is nil if
// there is no store, or it has no record under the room's name.
func (p *Planner) Plan(now time.Time, a *seating.Applicant, head *proto.Head) (Plan, error) {
	plan, err := p.choose(now, a, head)
	if err != nil {
		return Plan{}, err
	}
	plan.Epoch = lockstep.Epoch{Number: 1, Relay: p.Relay}
	if t := a.Ticket; t != nil && t.Room.ID == plan.Room.ID {
		// Clients never go back to an older epoch, and some may come from a displaced room.
		plan.Epoch.Number = max(t.Epoch.Number, p.displaced.Load()) + 1
	}
	return plan, nil
}

func (p *Planner) choose(now time.Time, a *seating.Applicant, head *proto.Head) (Plan, error) {
	h, t := &a.Hello, a.Ticket
	switch {
	case p.Awaited(now, head):
		return Plan{Room: head.Room(h.Room), Source: FromRecord, Roster: head.Roster}, nil
	case t != nil && p.wasLost(t, head):
		return Plan{Room: t.Room, Source: FromTicket, Roster: proto.Roster{Unclaimed: proto.AllSeats(t.Room.Rules)}}, nil
	case h.Resuming:
		return Plan{}, proto.Refuse(proto.ErrRoomClosed, "room %q has been closed", h.Room)
	}
	if err := a.CheckNewPlace(); err != nil {
		return Plan{}, err
	}
	if h.Rules.IsZero() {
		return Plan{}, proto.Refuse(proto.ErrNoRoom, "there is no room %q: give rules to open it", h.Room)
	}
	return Plan{Room: proto.Room{Name: h.Room, ID: p.NewID(), Game: h.Game, Rules: h.Rules.WithDefaults()}, Source: New}, nil
}

// Awaited reports whether head is that of a room whose members may still be
// looking for it.
func (p *Planner) Awaited(now time.Time, head *proto.Head) bool {
	return head != nil && !head.Closed && now.Sub(head.Seen) < p.SeatHold+proto.HeadRefresh
}

// wasLost reports whether the ticket's room, which this relay does not have, may
// have been lost with its relay rather than closed.
func (p *Planner) wasLost(t *proto.Ticket, head *proto.Head) bool {
	if t.Epoch.Relay == p.Relay {
		return false // this process would still have it
	}
	return head == nil || head.RoomID != t.Room.ID || !head.Closed
}

// An Occupant is a running room, as a rival for its name sees it.
type Occupant struct {
	ID      uint64
	Source  Source
	Opened  time.Time
	Started bool // it has begun a match
	Resumed bool // a player has come back to it from an earlier epoch
}

// Contests reports whether the applicant was playing in another room of the
// occupant's name, and the occupant may be no more than newcomers who reached
// this relay first after its restart.
func (p *Planner) Contests(now time.Time, a *seating.Applicant, o Occupant) bool {
	t := a.Ticket
	if t == nil || !a.Hello.Resuming || t.Room.ID == o.ID || o.Source == FromRecord || !p.wasLost(t, nil) {
		return false
	}
	if !o.Started { // a lobby has nothing to lose, however long it has been open
		return o.Opened.Sub(p.Started) < recoveryPeriod
	}
	return !o.Resumed && now.Sub(p.Started) < recoveryPeriod
}

// Displace records that a room in this epoch has given way.
func (p *Planner) Displace(epoch lockstep.Epoch) {
	p.displaced.Store(max(p.displaced.Load(), epoch.Number))
}
