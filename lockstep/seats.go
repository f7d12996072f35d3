package lockstep

import (
	"fmt"
	"iter"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// MaxSeats is the most seats in a room. Seats are numbered from 0.
const MaxSeats = wire.MaxSeats

// A SeatSet has bit k set if it holds seat k.
type SeatSet uint64

// Seats returns the set of the given seats, ignoring any out of range.
func Seats(seats ...int) SeatSet {
	var set SeatSet
	for _, seat := range seats {
		set |= 1 << uint(seat)
	}
	return set
}

// Has reports whether seat is in the set.
func (s SeatSet) Has(seat int) bool { return wire.Seats(s).Has(seat) }

// Len returns the number of seats in the set.
func (s SeatSet) Len() int { return wire.Seats(s).Len() }

// First returns the lowest seat in the set, or -1 if it is empty.
func (s SeatSet) First() int { return wire.Seats(s).First() }

// All yields the seats in rising order.
func (s SeatSet) All() iter.Seq[int] { return wire.Seats(s).All() }

// String lists the seats, as in "[0 2]".
func (s SeatSet) String() string { return fmt.Sprint(slices.Collect(s.All())) }

// A Role says what a participant may do.
type Role uint8

const (
	// Player holds seats. Its Pause, End and Rematch are votes, which are
	// carried when every player asks the same.
	Player Role = iota
	// Host may start, pause, end, rematch, lock and kick at once. It may hold seats.
	Host
	// Spectator holds no seats and follows the confirmed frames.
	Spectator
	// Referee is the server's own copy of the game. Its checksums and
	// snapshots overrule the players', so never grant it to a client.
	Referee
)

var roleNames = []string{"player", "host", "spectator", "referee"}

func (r Role) String() string { return nameOf(roleNames, r) }

// MarshalText returns the role's name.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText accepts "player", "host", "spectator" and "referee".
func (r *Role) UnmarshalText(text []byte) error { return parseName("role", roleNames, text, r) }

// SeatInfo is what a room shows of one seat, outside the simulation.
type SeatInfo struct {
	Occupied bool
	Ready    bool // for the next match to start
	Loaded   bool // its game is built
	Lagging  bool // the match is not waiting for its inputs
	Name     string
	Role     Role
	Choice   []byte            // see Session.Choose
	Values   map[string]string // see Session.Publish
	Connection
}

// Connected reports whether the seat has a holder who is being heard.
func (s SeatInfo) Connected() bool { return s.Occupied && !s.CutOff }
