package seats

import (
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Away returns the seats that are kept for holders who have no connection.
func (t *Table) Away() wire.Seats { return t.withTenure(away) }

// Released returns the seats that have been given up.
func (t *Table) Released() wire.Seats { return t.withTenure(released) }

func (t *Table) withTenure(want tenure) (seats wire.Seats) {
	for i := range t.seats {
		if t.seats[i].tenure == want {
			seats |= 1 << i
		}
	}
	return seats
}

// Holding returns the seats that the next turn is waiting for, while another has played it.
func (t *Table) Holding(present wire.Seats) (seats wire.Seats) {
	if t.Inputs(present) != pace.AwaitedMissing {
		return 0
	}
	for i := range present.All() {
		if s := &t.seats[i]; s.tenure == attached && !s.lag.lagging && s.inputs.Next() == t.next {
			seats |= 1 << i
		}
	}
	return seats
}
