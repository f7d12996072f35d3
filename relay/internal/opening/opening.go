// Package opening decides which room a relay runs under a name: the one in the
// store's record, the one in a player's ticket, or a new one. It also decides
// when a room that newcomers opened must give way to one that a restart lost.
package opening

import (
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

const (
	// recoveryPeriod is how long after a relay starts the rooms of its predecessor
	// may still displace those that newcomers open under the same names.
	recoveryPeriod = 30 * time.Second
	// maxEarlier bounds the earlier rooms of one name that a record lists, and
	// maxClosed the rooms that a relay remembers closing. The oldest go first.
	maxEarlier = 64
	maxClosed  = 1 << 16
)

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
	Opener     string // the secret of the client that opens a New room
	Roster     proto.Roster
	Reopening  proto.Reopening     // as the room's earlier epochs left it
	Earlier    []proto.EarlierRoom // to keep in the room's record
	Checkpoint []byte              // the record's log, which the caller adds for FromRecord
}

// A Planner makes one relay's decisions. It is safe for concurrent use.
type Planner struct {
	Relay    uint64 // the id of this relay's process
	Started  time.Time
	SeatHold time.Duration
	NewID    func() uint64 // for a new room

	// Rooms report to the Planner under their own locks, so it needs one too.
	mu          sync.Mutex
	displaced   uint64                     // the highest epoch number that has given way
	closed      map[uint64]proto.Reopening // by id, the closed rooms that were rebuilt or had sleepers
	closedOrder []uint64                   // the same, oldest first
}

// Plan decides what room to start for the applicant, or refuses. head is nil if
// there is no store, or it has no record under the room's name.
func (p *Planner) Plan(now time.Time, a *seating.Applicant, head *proto.Head) (Plan, error) {
	if head != nil && head.Closed && (len(head.Sleepers) > 0 || p.hasClosed(head.RoomID)) {
		p.Closed(head.RoomID, head.Reopening)
	}
	plan, err := p.choose(now, a, head)
	if err != nil {
		return Plan{}, err
	}
	plan.Earlier = earlierRooms(head, plan.Room.ID)
	plan.Reopening = p.reopening(plan.Room.ID)
	if head != nil && head.RoomID == plan.Room.ID {
		plan.Reopening = head.Reopening
	}
	plan.Epoch = lockstep.Epoch{Number: 1, Relay: p.Relay}
	if t := a.Ticket; t != nil && t.Room.ID == plan.Room.ID {
		// Clients never go back to an older epoch, and some may come from a displaced room.
		plan.Epoch.Number = max(t.Epoch.Number, p.highestDisplaced()) + 1
	}
	return plan, nil
}

func (p *Planner) choose(now time.Time, a *seating.Applicant, head *proto.Head) (Plan, error) {
	h, t := &a.Hello, a.Ticket
	switch {
	case p.Awaited(now, head):
		return Plan{Room: head.Room(h.Room), Source: FromRecord, Roster: head.Roster}, nil
	case t != nil && (p.mayRebuild(t, head) || h.Resuming && p.Slept(a)):
		roster := proto.Roster{Unclaimed: proto.AllSeats(t.Room.Rules)}
		if head != nil && head.RoomID == t.Room.ID {
			roster.Departures = head.Departures // its members have had their time, but its kicks stand
			roster.State = head.State
		}
		return Plan{Room: t.Room, Source: FromTicket, Roster: roster}, nil
	case h.Resuming:
		return Plan{}, proto.Refuse(proto.ErrRoomClosed, "room %q has been closed", h.Room)
	}
	if err := a.CheckNewPlace(); err != nil {
		return Plan{}, err
	}
	if h.Mode == proto.JoinOnly {
		return Plan{}, seating.NoRoom(h.Room)
	}
	if h.Rules.IsZero() {
		return Plan{}, proto.Refuse(proto.ErrNoRoom, "there is no room %q: give rules to open it", h.Room)
	}
	room := proto.Room{Name: h.Room, ID: p.NewID(), Game: h.Game, Rules: h.Rules.WithDefaults(), Settings: h.Settings}
	room.Settings.Quick = h.Mode == proto.QuickMatch
	room.Settings.Coded = h.Mode == proto.Create && a.Unnamed
	return Plan{Room: room, Source: New, Opener: h.Client}, nil
}

// Awaited reports whether head is that of a room whose members may still be
// looking for it.
func (p *Planner) Awaited(now time.Time, head *proto.Head) bool {
	return head != nil && !head.Closed && now.Sub(head.Seen) < p.SeatHold+proto.HeadRefresh
}

// mayRebuild reports whether a ticket can bring back its room, which this relay
// does not have. It can only if the room may have been lost rather than closed.
func (p *Planner) mayRebuild(t *proto.Ticket, head *proto.Head) bool {
	switch {
	case t.Epoch.Relay == p.Relay || p.hasClosed(t.Room.ID):
		return false // this process has run the room, and has not lost it
	case head == nil:
		return true // a record outlasts its room's tickets, so this one was lost or never made
	case head.RoomID == t.Room.ID:
		return !head.Closed && !proto.Voids(head.Departures, t.Place)
	}
	return !slices.Contains(head.Earlier, proto.EarlierRoom{ID: t.Room.ID})
}

// earlierRooms returns the list for the record of the room that follows head. A
// record that replaces another room's must go on voiding that room's tickets.
func earlierRooms(head *proto.Head, id uint64) []proto.EarlierRoom {
	if head == nil {
		return nil
	}
	earlier := slices.Clone(head.Earlier)
	if head.RoomID != id {
		earlier = append(earlier, proto.EarlierRoom{ID: head.RoomID})
	}
	return earlier[max(0, len(earlier)-maxEarlier):]
}

// An Occupant is a running room, as a rival for its name sees it.
type Occupant struct {
	ID      uint64
	Source  Source
	Earlier []proto.EarlierRoom
	Opened  time.Time
	Started bool // it has begun a match
	Resumed bool // a player has come back to it from an earlier epoch
}

// Contests reports whether the applicant was playing in another room of the
// occupant's name, and the occupant may be no more than newcomers who reached
// this relay first after its restart.
func (p *Planner) Contests(now time.Time, a *seating.Applicant, o Occupant) bool {
	t := a.Ticket
	if t == nil || !a.Hello.Resuming || t.Room.ID == o.ID || o.Source == FromRecord {
		return false
	}
	// Were the occupant to give way, this is the record that the ticket would meet.
	if !p.mayRebuild(t, &proto.Head{RoomID: o.ID, Closed: true, Earlier: o.Earlier}) {
		return false
	}
	if !o.Started { // a lobby has nothing to lose, however long it has been open
		return o.Opened.Sub(p.Started) < recoveryPeriod
	}
	return !o.Resumed && now.Sub(p.Started) < recoveryPeriod
}

// Displace records that a room in this epoch has given way.
func (p *Planner) Displace(epoch lockstep.Epoch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.displaced = max(p.displaced, epoch.Number)
}

func (p *Planner) highestDisplaced() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.displaced
}

// Closed records that a room has closed, which the tickets of its earlier epochs do not
// show. The clients of its sleepers may open it again.
func (p *Planner) Closed(id uint64, reopening proto.Reopening) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed == nil {
		p.closed = map[uint64]proto.Reopening{}
	}
	_, known := p.closed[id]
	p.closed[id] = reopening
	if known {
		return
	}
	if len(p.closedOrder) == maxClosed {
		delete(p.closed, p.closedOrder[0])
		p.closedOrder = p.closedOrder[1:]
	}
	p.closedOrder = append(p.closedOrder, id)
}

// Slept reports whether the room in the applicant's ticket closed while it was only asleep.
// One who has since been kicked, from another place in that room, does not count.
func (p *Planner) Slept(a *seating.Applicant) bool {
	reopening := p.reopening(a.Ticket.Room.ID)
	return slices.Contains(reopening.Sleepers, proto.Sleeper{ID: a.Ticket.Place.ID}) && !a.BannedSinceTicket(reopening.Bans)
}

func (p *Planner) reopening(id uint64) proto.Reopening {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed[id]
}

func (p *Planner) hasClosed(id uint64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, closed := p.closed[id]
	return closed
}
