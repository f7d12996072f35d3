package seating

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// maxDepartures bounds a room's memory of void tickets.
const maxDepartures = 256

// ErrNeverConfirmed is the cause for releasing a member that is Unconfirmed.
const ErrNeverConfirmed = proto.ErrMoved

// A Roster is the one table of who holds which seats in a room. It reports every
// seat that is given up, so that the Sequencer cannot come to disagree with it.
type Roster struct {
	members    []*Member // in the order in which they were added
	departures []proto.Departure
	unclaimed  lockstep.SeatSet // kept for ticket holders whom the room has yet to hear from
	players    []string         // by seat, who last sat there
	state      proto.State
	edition    uint64 // counts the changes to the state
	began      time.Time
	lastID     uint64
	changed    bool // since Save
	released   func(lockstep.SeatSet)
}

// NewRoster returns a roster that starts from a saved one, whose members are all
// Away. It calls released with the seats of each place that ends.
func NewRoster(now time.Time, rules lockstep.Rules, saved proto.Roster, released func(lockstep.SeatSet)) *Roster {
	r := &Roster{departures: saved.Departures, state: saved.State, began: now, players: make([]string, rules.Seats), released: released}
	for _, p := range saved.Members {
		m := r.add(p)
		m.Disconnect(now)
		m.reachedAt = now
		r.noteHost(m, Reinstate)
	}
	r.unclaimed = saved.Unclaimed
	return r
}

// Save returns what the store should keep.
func (r *Roster) Save() proto.Roster {
	r.changed = false
	saved := proto.Roster{Departures: slices.Clone(r.departures), Unclaimed: r.unclaimed, State: r.state}
	saved.State.Bans = slices.Clone(r.state.Bans)
	for _, m := range r.members {
		if m.presence != Unconfirmed {
			saved.Members = append(saved.Members, m.Place)
		}
	}
	return saved
}

// Changed reports whether Save may have something new.
func (r *Roster) Changed() bool { return r.changed }

// Admit carries out a decision whose evictions are done, and returns the
// applicant's member, which is yet to connect.
func (r *Roster) Admit(d Decision, a *Applicant) *Member {
	if d.Verdict == Return {
		return d.Member
	}
	m := r.add(d.Place)
	m.enrolled = d.Verdict == Enrol
	r.noteHost(m, d.Verdict)
	// A resuming client is known to be alive and to keep its tickets.
	if d.Verdict == Enrol && !a.Hello.Resuming {
		m.presence = Unconfirmed
	}
	return m
}

func (r *Roster) add(p proto.Place) *Member {
	m := &Member{Place: p}
	r.members = append(r.members, m)
	r.unclaimed &^= p.Seats
	r.lastID = max(r.lastID, p.ID)
	r.changed = true
	for seat := range p.Seats.All() {
		r.players[seat] = p.Player
	}
	return m
}

// Confirm records a message from m. It leads from Unconfirmed to Connected.
func (r *Roster) Confirm(m *Member) {
	if m.presence == Unconfirmed {
		m.presence = Connected
		r.changed = true
	}
}

// Release ends the place of a member that has no connection.
func (r *Roster) Release(m *Member, cause session.Code) {
	r.members = slices.DeleteFunc(r.members, func(other *Member) bool { return other == m })
	r.changed = true
	if cause == proto.ErrKicked {
		r.ban(banOf(m.Place))
	}
	if m.ID == r.state.Host {
		r.state.HostGone = true
		r.revise()
	}
	// Spectators come and go too often to remember, and their old tickets take no seat.
	if m.Seats != 0 {
		r.depart(proto.Departure{Place: m.Place, Cause: cause})
	}
	r.released(m.Seats)
}

// ReleaseUnclaimed stops keeping those of the seats that are unclaimed.
func (r *Roster) ReleaseUnclaimed(seats lockstep.SeatSet) {
	seats &= r.unclaimed
	if seats != 0 {
		r.unclaimed &^= seats
		r.changed = true
		r.released(seats)
	}
}

// KickAway ends the place that has a seat and no connection. It returns the
// member, or nil if the seat was free or its holder unknown.
func (r *Roster) KickAway(now time.Time, seat int) *Member {
	if m := r.find(func(m *Member) bool { return m.Seats.Has(seat) }); m != nil {
		r.Release(m, proto.ErrKicked)
		return m
	}
	if r.unclaimed.Has(seat) {
		r.lastID = r.nextID(now)
		unknown := proto.Place{ID: r.lastID, Seats: lockstep.Seats(seat)}
		r.depart(proto.Departure{Place: unknown, Cause: proto.ErrKicked, Unclaimed: true})
		r.ban(proto.Ban{Place: unknown.ID, Unclaimed: unknown.Seats})
		r.ReleaseUnclaimed(unknown.Seats)
	}
	return nil
}

// NoteTicket takes in the place in a ticket of this room, before a decision. If the
// place is banned, or one of its seats was kicked while unclaimed, the kick now covers
// the whole place and its subject.
func (r *Roster) NoteTicket(p proto.Place) {
	_, departed := r.departure(p.ID)
	if departed || r.byID(p.ID) != nil {
		return
	}
	if proto.Voids(r.departures, p) || r.bansPlace(p) {
		r.depart(proto.Departure{Place: p, Cause: proto.ErrKicked})
		r.ban(banOf(p))
		r.ReleaseUnclaimed(p.Seats)
	}
}

// depart remembers a departure. To make space it forgets the oldest that is not a
// kick, since others' coming and going must not let a kicked player back in.
func (r *Roster) depart(d proto.Departure) {
	if len(r.departures) >= maxDepartures {
		oldest := max(0, slices.IndexFunc(r.departures, func(d proto.Departure) bool { return d.Cause != proto.ErrKicked }))
		r.departures = slices.Delete(r.departures, oldest, oldest+1)
	}
	r.departures = append(r.departures, d)
	r.changed = true
}

// Members returns the members, oldest first, in a slice that Release changes.
func (r *Roster) Members() []*Member { return r.members }

// Players returns, by seat, the name of whoever last sat there.
func (r *Roster) Players() []string { return slices.Clone(r.players) }

// Held returns the members' seats.
func (r *Roster) Held() lockstep.SeatSet { return r.held(nil) }

// Unclaimed returns the seats that are kept for unknown ticket holders.
func (r *Roster) Unclaimed() lockstep.SeatSet { return r.unclaimed }

// Empty reports whether the room has nobody left to wait for.
func (r *Roster) Empty() bool { return len(r.members) == 0 && r.unclaimed == 0 }

// unused reports whether nobody has had a place in this epoch.
func (r *Roster) unused() bool { return r.lastID == 0 }

// nextID draws on the clock, so that it exceeds the ids of earlier epochs too,
// which this one may never have seen.
func (r *Roster) nextID(now time.Time) uint64 {
	return max(r.lastID+1, uint64(max(0, now.UnixMicro())))
}

func (r *Roster) find(match func(*Member) bool) *Member {
	if i := slices.IndexFunc(r.members, match); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *Roster) byID(id uint64) *Member {
	return r.find(func(m *Member) bool { return m.ID == id })
}

func (r *Roster) byClient(client string) *Member {
	return r.find(func(m *Member) bool { return m.client == client })
}

func (r *Roster) anyConnected() bool {
	return r.find(func(m *Member) bool { return m.presence != Away }) != nil
}

// holders returns the members that have any of the seats.
func (r *Roster) holders(seats lockstep.SeatSet) (holders []*Member) {
	for _, m := range r.members {
		if m.Seats&seats != 0 {
			holders = append(holders, m)
		}
	}
	return holders
}

func (r *Roster) held(except *Member) (seats lockstep.SeatSet) {
	for _, m := range r.members {
		if m != except {
			seats |= m.Seats
		}
	}
	return seats
}

func (r *Roster) spectators(except *Member) (count int) {
	for _, m := range r.members {
		if m != except && m.Seats == 0 {
			count++
		}
	}
	return count
}

// departure returns why a place ended, if it is known to have.
func (r *Roster) departure(id uint64) (cause session.Code, departed bool) {
	for _, d := range r.departures {
		if d.ID == id {
			return d.Cause, true
		}
	}
	return "", false
}
