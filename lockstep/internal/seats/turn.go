package seats

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Receipt says what became of a bundle.
type Receipt struct {
	Late      int  // new inputs for turns that were already confirmed
	TooFar    bool // some were beyond wire.InputTurns, and were refused
	Recovered bool // the seat has stopped lagging
}

// Receive reads a bundle of a seat's inputs. The first input for a turn stands.
// last is the latest confirmed turn.
func (t *Table) Receive(now time.Duration, seat int, in *codec.Reader, last *wire.Record, schedule *pace.Schedule) (r Receipt) {
	s := &t.seats[seat]
	firstNew := s.heard
	t.bundles.Read(in, t.rules.InputSize, func(turn wire.Turn, input []byte) {
		switch {
		case turn >= t.next+wire.InputTurns:
			r.TooFar = true
			return
		case s.inputs.Put(turn, input):
			if !t.isPredictable(seat, turn, input, last) {
				t.Forwarder.noteChange(now, seat, turn)
			}
		case turn < t.next && turn >= s.heard:
			r.Late++
		}
		s.heard = max(s.heard, turn+1)
	})
	if s.lag.lagging && s.heard > firstNew {
		// This goes by the deadline, since a turn that waits for nobody is confirmed sooner.
		inTime := now <= schedule.Deadline(firstNew)
		r.Recovered = s.lag.arrived(now, s.heard-firstNew, inTime, probationUnder(t.rules), t.base)
	}
	return r
}

// isPredictable reports whether players would guess an input, as the one before it.
func (t *Table) isPredictable(seat int, turn wire.Turn, input []byte, last *wire.Record) bool {
	if turn == t.next {
		return !last.Forced.Has(seat) && bytes.Equal(last.Input(seat), input)
	}
	before, known := t.seats[seat].inputs.Get(turn - 1)
	return known && bytes.Equal(before, input)
}

// Needed returns the first turn for which one of seats still lacks an input.
func (t *Table) Needed(seats wire.Seats) wire.Turn {
	needed := t.next + wire.InputTurns
	for i := range seats.All() {
		needed = min(needed, t.seats[i].inputs.Next())
	}
	return needed
}

// Inputs says how many inputs the next turn has. The match waits for a seat that
// is attached, was present in the last turn, and is not lagging.
func (t *Table) Inputs(present wire.Seats) pace.Inputs {
	var played, awaited, missing bool
	for i := range t.seats {
		s := &t.seats[i]
		if s.tenure != attached {
			continue
		}
		played = played || s.inputs.End() > t.next
		if s.inputs.Next() == t.next {
			missing = true
			awaited = awaited || !s.lag.lagging && present.Has(i)
		}
	}
	switch {
	case !played:
		return pace.NoInputs
	case awaited:
		return pace.AwaitedMissing
	case missing:
		return pace.OthersMissing
	}
	return pace.AllInputs
}

// Decide makes r the turn after last, with those flags. It returns the seats that
// have begun to lag.
func (t *Table) Decide(now time.Duration, r, last *wire.Record, flags wire.Flags) (lagged wire.Seats) {
	r.Repeat(last)
	r.Flags = flags
	// Under the wait policy a miss has cost everybody the whole timeout, unless
	// this is the last turn, which waits for nobody.
	waited := t.rules.Wait && !flags.Has(wire.FlagEnd)
	for i := range t.seats {
		s := &t.seats[i]
		switch input, ok := s.inputs.Get(t.next); {
		case ok:
			r.Set(i, input)
			s.lag.misses = 0
		case s.tenure != attached && now >= s.keptUntil:
			r.Vacate(i)
		case r.Present.Has(i):
			r.Force(i, t.rules.Buttons)
			s.lag.misses++
			if waited || s.lag.misses >= maxMisses {
				lagged |= 1 << i
			}
		}
		if s.commands.Len() > 0 {
			r.Commands = s.commands.Take(r.Commands, t.rules.CommandBytes)
		}
	}
	return t.StopWaiting(now, lagged)
}

// Confirmed notes that the turns below next are confirmed.
func (t *Table) Confirmed(next wire.Turn) {
	t.next = next
	for i := range t.seats {
		t.seats[i].inputs.Trim(next)
	}
	t.Forwarder.framesLeave = true
}
