// Package seats is the Sequencer's state for each seat, whoever holds it. A Table
// knows which seats are held, gathers their inputs and commands, and decides each
// turn from them. A Forwarder passes unconfirmed inputs on, and a Board holds what
// the room shows of each seat.
//
// Nothing is safe for concurrent use.
package seats

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/command"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// keptTime is how long a seat stays present after a rebuild without its player.
const keptTime = 30 * time.Second

// A tenure says whether a seat belongs to somebody.
type tenure uint8

const (
	// unknown has had no player in this match, as far as this Sequencer knows.
	// After a rebuild, the latest record decides.
	unknown tenure = iota
	// attached has a member, whose inputs are taken.
	attached
	// away has a holder who may return, so the match goes on.
	away
	// released has been given up.
	released
)

type seat struct {
	tenure    tenure
	keptUntil time.Duration // it stays present until then, although it is away
	inputs    *wire.InputLog
	heard     wire.Turn // one more than the highest that it has sent
	commands  command.Queue
	lag       lag
}

// A Table holds the seats of a room.
type Table struct {
	rules   *wire.Rules
	base    wire.Timebase
	seats   []seat
	next    wire.Turn // the first that is not confirmed
	bundles wire.BundleReader

	Forwarder Forwarder
}

// NewTable returns a table of unknown seats, before turn 0.
func NewTable(rules *wire.Rules) Table {
	t := Table{rules: rules, base: rules.Timebase(), seats: make([]seat, rules.Seats)}
	for i := range t.seats {
		t.seats[i].inputs = rules.NewInputLog()
	}
	return t
}

// Attach gives seats to a member. They keep the inputs of any that it replaces.
func (t *Table) Attach(seats wire.Seats) {
	for i := range seats.All() {
		t.seats[i].tenure = attached
		t.seats[i].keptUntil = 0
	}
}

// Detach keeps seats for a holder whose connection is over. The commands that are
// waiting stay, because a player may have given them just before leaving.
func (t *Table) Detach(seats wire.Seats) {
	for i := range seats.All() {
		s := &t.seats[i]
		s.tenure = away
		s.inputs.Reset(t.next)
		s.lag.end()
	}
}

// Reserve notes that seats have holders, whether or not they have attached.
func (t *Table) Reserve(seats wire.Seats) {
	for i := range seats.All() {
		if t.seats[i].tenure != attached {
			t.seats[i].tenure = away
		}
	}
}

// Release gives up those of seats that are not attached, and returns the ones for
// which that is news.
func (t *Table) Release(seats wire.Seats) (changed wire.Seats) {
	for i := range seats.All() {
		s := &t.seats[i]
		if s.tenure == attached || s.tenure == released {
			continue
		}
		s.tenure = released
		s.keptUntil = 0
		s.lag = lag{}
		changed |= 1 << i
	}
	return changed
}

// Occupied returns the seats that are attached.
func (t *Table) Occupied() (seats wire.Seats) {
	for i := range t.seats {
		if t.seats[i].tenure == attached {
			seats |= 1 << i
		}
	}
	return seats
}

// Deserted reports whether no seat has a holder.
func (t *Table) Deserted() bool {
	for i := range t.seats {
		if t.seats[i].tenure == attached || t.seats[i].tenure == away {
			return false
		}
	}
	return true
}

// NewMatch clears away the last match. A holder who is away is no player of the new one.
func (t *Table) NewMatch() {
	t.restart(0)
	t.Forwarder = Forwarder{}
	for i := range t.seats {
		if t.seats[i].tenure != attached {
			t.seats[i].tenure = unknown
		}
	}
}

// Recover goes on with a rebuilt match from turn. Seats that were present, and
// whose players have yet to return, stay present for a while. It returns those,
// which are now lagging.
func (t *Table) Recover(now time.Duration, turn wire.Turn, present wire.Seats) (kept wire.Seats) {
	t.restart(turn)
	for i := range present.All() {
		s := &t.seats[i]
		if s.tenure == unknown || s.tenure == away {
			s.tenure = away
			s.keptUntil = now + keptTime
			kept |= 1 << i
		}
	}
	return t.StopWaiting(now, kept)
}

func (t *Table) restart(turn wire.Turn) {
	t.next = turn
	t.DropCommands(t.rules.AllSeats())
	for i := range t.seats {
		s := &t.seats[i]
		s.inputs.Reset(turn)
		s.heard = turn
		s.keptUntil = 0
		s.lag.end()
		s.lag.relapses = 0
	}
}

// AddCommand queues a copy of c for a coming turn, and reports whether there was room.
func (t *Table) AddCommand(c wire.Command) bool { return t.seats[c.Seat].commands.Add(c) }

// HasCommands reports whether any seat has a command waiting.
func (t *Table) HasCommands() bool {
	for i := range t.seats {
		if t.seats[i].commands.Len() > 0 {
			return true
		}
	}
	return false
}

// DropCommands forgets the commands that are waiting in seats.
func (t *Table) DropCommands(seats wire.Seats) {
	for i := range seats.All() {
		t.seats[i].commands = command.Queue{}
	}
}
