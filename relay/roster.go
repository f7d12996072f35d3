package relay

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// maxDepartures bounds a room's memory of void tickets. The oldest go first.
const maxDepartures = 256

// A place is a member's standing in a room, as its ticket and the store hold it.
type place struct {
	ID      uint64           `json:"id,string"` // a later admission has a greater one
	Player  string           `json:"player,omitempty"`
	Subject bool             `json:"subject,omitempty"` // a token vouched for Player
	Seats   lockstep.SeatSet `json:"seats,string"`
	Role    lockstep.Role    `json:"role"`
}

// A departure is a place that was given up, and why.
type departure struct {
	place
	Cause session.Code `json:"cause"`
	// Unclaimed marks the kick of a seat whose holder the room had yet to hear
	// from. It stands for every earlier place with that seat.
	Unclaimed bool `json:"unclaimed,omitempty"`
}

// A member has a place in a room, whether or not it is connected.
type member struct {
	place
	client  string // of the Client that last logged in for it, during this epoch
	attempt uint64
	arrived bool // it is known to have its ticket

	peer     *session.Peer // nil while it is away
	attached *lockstep.Member
	lostAt   time.Time

	ticketAt time.Time // when its ticket was issued
	relays   []string  // the list that it was last given
}

// A roster records who holds which seats in a room.
type roster struct {
	members    []*member
	departures []departure
	// unclaimed seats are kept for ticket holders whom a room that was rebuilt
	// without a store has yet to hear from.
	unclaimed lockstep.SeatSet
	players   []string // by seat, who last sat there
	lastID    uint64
	changed   bool // since the store was last told
}

func newRoster(now time.Time, o origin) roster {
	r := roster{departures: o.head.Departures, players: make([]string, o.rules.Seats)}
	for _, p := range o.head.Members {
		r.add(p).lostAt = now
	}
	r.unclaimed = o.head.Unclaimed
	if o.rebuilt && o.head.Version == 0 {
		r.unclaimed = allSeats(o.rules)
	}
	return r
}

func allSeats(rules lockstep.Rules) lockstep.SeatSet { return 1<<rules.Seats - 1 }

func (r *roster) empty() bool { return len(r.members) == 0 && r.unclaimed == 0 }

func (r *roster) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(r.members, match); i >= 0 {
		return r.members[i]
	}
	return nil
}

// nextID draws on the clock, so that it exceeds the ids of earlier epochs too,
// which this one may never have seen.
func (r *roster) nextID(now time.Time) uint64 {
	return max(r.lastID+1, uint64(max(0, now.UnixMicro())))
}

func (r *roster) add(p place) *member {
	m := &member{place: p, arrived: true}
	r.members = append(r.members, m)
	r.unclaimed &^= p.Seats
	r.lastID, r.changed = max(r.lastID, p.ID), true
	for seat := range p.Seats.All() {
		r.players[seat] = p.Player
	}
	return m
}

// remove strikes a member out. Only room.release calls it.
func (r *roster) remove(m *member, cause session.Code) {
	r.members = slices.DeleteFunc(r.members, func(other *member) bool { return other == m })
	r.changed = true
	if m.Seats == 0 {
		return // spectators come and go too often, and an old ticket of theirs takes nothing from anybody
	}
	r.depart(departure{place: m.place, Cause: cause})
}

func (r *roster) depart(d departure) {
	if len(r.departures) >= maxDepartures {
		r.departures = slices.Delete(r.departures, 0, 1)
	}
	r.departures = append(r.departures, d)
	r.changed = true
}

// kickedUnclaimed reports whether one of p's seats was kicked before p was claimed.
func (r *roster) kickedUnclaimed(p place) bool {
	return slices.ContainsFunc(r.departures, func(d departure) bool {
		return d.Unclaimed && d.ID > p.ID && d.Seats&p.Seats != 0
	})
}

// departed returns why the place was given up, if it was.
func (r *roster) departed(id uint64) (session.Code, bool) {
	if i := slices.IndexFunc(r.departures, func(d departure) bool { return d.ID == id }); i >= 0 {
		return r.departures[i].Cause, true
	}
	return "", false
}

// banned reports whether the subject of a token was kicked.
func (r *roster) banned(subject string) bool {
	return slices.ContainsFunc(r.departures, func(d departure) bool {
		return d.Cause == errKicked && d.Subject && d.Player == subject
	})
}

// occupancy returns the seats and counts the spectators, leaving out one member.
func (r *roster) occupancy(except *member) (seats lockstep.SeatSet, spectators int) {
	for _, m := range r.members {
		switch {
		case m == except:
		case m.Seats == 0:
			spectators++
		default:
			seats |= m.Seats
		}
	}
	return seats, spectators
}
