package pace

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// startLead is the time from a start or a resume until the first turn is
	// due, for the news to reach everybody and their inputs to come back. It grows
	// to startSlack more than the longest round trip, up to maxStartLead.
	startLead    = 400 * time.Millisecond
	startSlack   = 150 * time.Millisecond
	maxStartLead = 2 * time.Second
	// earlyTime is how long before it is due a turn may be confirmed. Without a
	// limit, players' inputs would set the pace instead of the clock.
	earlyTime = 50 * time.Millisecond
	// holdSlack is how far past a deadline the Sequencer may act before the
	// match clock counts as having stood still.
	holdSlack = 35 * time.Millisecond
	// maxReprieve is the longest that forcing is put off after such a hold.
	maxReprieve = 500 * time.Millisecond
)

// Inputs says how many of a turn's inputs the Sequencer has.
type Inputs uint8

const (
	// NoInputs means that no seat has one, for this turn or a later.
	NoInputs Inputs = iota
	// AwaitedMissing means that a seat which the match waits for lacks one.
	AwaitedMissing
	// OthersMissing means that only lagging or absent seats lack one.
	OthersMissing
	// AllInputs means that every attached seat has one.
	AllInputs
)

// A Schedule places turns on the Sequencer's own clock.
type Schedule struct {
	base  wire.Timebase
	grace time.Duration
	wait  time.Duration // beyond the deadline, under the wait policy

	origin         time.Duration // when tick 0 is due
	forceNotBefore time.Duration
}

// NewSchedule returns a Schedule that has yet to Start.
func NewSchedule(rules *wire.Rules) Schedule {
	s := Schedule{base: rules.Timebase()}
	s.grace = s.base.Duration(wire.Tick(rules.Grace))
	if rules.Wait {
		s.wait = rules.WaitTimeout
	}
	return s
}

// Start sets the match clock going, from a turn that falls due shortly. trip is
// the longest round trip that a player has told of.
func (s *Schedule) Start(now time.Duration, turn wire.Turn, trip time.Duration) {
	lead := max(startLead, min(trip+startSlack, maxStartLead))
	s.origin = now + lead - s.base.Duration(s.base.FirstTick(turn))
	s.forceNotBefore = 0
}

// Origin returns when tick 0 is due.
func (s *Schedule) Origin() time.Duration { return s.origin }

func (s *Schedule) due(turn wire.Turn) time.Duration {
	return s.origin + s.base.Duration(s.base.FirstTick(turn))
}

// Deadline returns the time after which a turn's input is late.
func (s *Schedule) Deadline(turn wire.Turn) time.Duration {
	return max(s.due(turn)+s.grace, s.forceNotBefore)
}

// ConfirmAt returns when a turn may be confirmed, on the inputs so far.
func (s *Schedule) ConfirmAt(turn wire.Turn, inputs Inputs) time.Duration {
	switch inputs {
	case AllInputs:
		return s.due(turn) - earlyTime
	case OthersMissing:
		return s.due(turn)
	case AwaitedMissing:
		return s.Deadline(turn) + s.wait
	}
	return wire.Never // a match never plays itself
}

// Standstill returns how long the match clock has stood at an unconfirmed turn:
// for want of inputs, or because the Sequencer itself was not being run.
func (s *Schedule) Standstill(now time.Duration, turn wire.Turn) time.Duration {
	if now <= s.Deadline(turn)+holdSlack {
		return 0
	}
	return now - s.due(turn) - s.grace
}

// Hold moves the match clock past a standstill, so that the lost time is not made
// up. Inputs that are still in flight, or unread in a socket, get time to come in.
func (s *Schedule) Hold(now, standstill time.Duration) {
	s.origin += standstill
	s.forceNotBefore = now + min(standstill, maxReprieve)
}
