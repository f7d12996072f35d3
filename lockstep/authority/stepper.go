package authority

import "time"

const defaultMaxCatchUp = 8

// A Stepper turns real time into a whole number of fixed steps. The zero value
// makes 60 steps a second. Set its fields before the first Advance.
type Stepper struct {
	// TickRate is the number of steps in a second. Zero means 60.
	TickRate int
	// MaxCatchUp caps the steps of one Advance, so that a slow frame cannot cause a
	// slower one. Time beyond it is dropped. Zero means 8.
	MaxCatchUp int

	started bool
	last    time.Time
	owed    int64 // in billionths of a step, which is exact at any tick rate
	stats   StepperStats
}

// StepperStats counts what a Stepper has done.
type StepperStats struct {
	Steps    uint64
	Overruns uint64        // calls to Advance that ran into MaxCatchUp
	Dropped  time.Duration // real time that was never simulated
}

const wholeStep = int64(time.Second)

// Advance returns the number of steps that have fallen due. The first call starts
// the clock and returns zero. Time that runs backwards counts as none.
func (s *Stepper) Advance(now time.Time) int {
	elapsed := max(now.Sub(s.last), 0)
	if !s.started {
		s.started, elapsed = true, 0
	}
	s.last = now

	// Whole seconds are set aside so that no pause, however long, can overflow.
	rate := int64(positiveOr(s.TickRate, defaultTickRate))
	s.owed += int64(elapsed%time.Second) * rate
	due := int64(elapsed/time.Second)*rate + s.owed/wholeStep
	s.owed %= wholeStep

	steps := min(due, int64(positiveOr(s.MaxCatchUp, defaultMaxCatchUp)))
	if lost := due - steps; lost > 0 {
		s.stats.Overruns++
		s.stats.Dropped += time.Duration(lost/rate*wholeStep + lost%rate*wholeStep/rate)
	}
	s.stats.Steps += uint64(steps)
	return int(steps)
}

// Fraction returns how far the last Advance was into the next step, from 0 up to
// but excluding 1: the weight of the newer of the last two states when drawing.
func (s *Stepper) Fraction() float64 { return float64(s.owed) / float64(wholeStep) }

// Deadline returns when the next step falls due.
func (s *Stepper) Deadline() time.Time {
	rate := int64(positiveOr(s.TickRate, defaultTickRate))
	return s.last.Add(time.Duration((wholeStep - s.owed + rate - 1) / rate))
}

// Stats returns the counters so far.
func (s *Stepper) Stats() StepperStats { return s.stats }

func positiveOr(n, fallback int) int {
	if n > 0 {
		return n
	}
	return fallback
}
