package authority

import (
	"math"
	"time"
)

const defaultMaxCatchUp = 8

// A Pacer turns real time into a whole number of fixed steps. The zero value
// makes 60 steps a second. Set its fields before the first Advance.
//
// A [Client] that is given a pacer makes its steps a little longer or shorter at times.
type Pacer struct {
	// TickRate is the number of steps in a second. Zero means 60.
	TickRate int
	// MaxCatchUp caps the steps of one Advance, so that a slow frame cannot cause a
	// slower one. Time beyond it is dropped. Zero means 8.
	MaxCatchUp int

	started bool
	last    time.Time
	owed    int64   // in billionths of a step, which is exact at any tick rate
	stretch float64 // the share by which a step is longer than a tick
	stats   PacerStats
}

// PacerStats counts what a Pacer has done.
type PacerStats struct {
	Steps    uint64
	Overruns uint64        // calls to Advance that ran into MaxCatchUp
	Dropped  time.Duration // real time that was never simulated
}

const wholeStep = int64(time.Second)

// Advance returns the number of steps that have fallen due. The first call starts
// the clock and returns zero. Time that runs backwards counts as none.
func (p *Pacer) Advance(now time.Time) int {
	elapsed := max(now.Sub(p.last), 0)
	if !p.started {
		p.started, elapsed = true, 0
	}
	p.last = now
	if p.stretch != 0 {
		elapsed = time.Duration(math.Ceil(float64(min(elapsed, math.MaxInt64/2)) / (1 + p.stretch)))
	}

	// Whole seconds are set aside so that no pause, however long, can overflow.
	rate := int64(positiveOr(p.TickRate, defaultTickRate))
	p.owed += int64(elapsed%time.Second) * rate
	due := int64(elapsed/time.Second)*rate + p.owed/wholeStep
	p.owed %= wholeStep

	steps := min(due, int64(positiveOr(p.MaxCatchUp, defaultMaxCatchUp)))
	if lost := due - steps; lost > 0 {
		p.stats.Overruns++
		p.stats.Dropped += time.Duration(lost/rate*wholeStep + lost%rate*wholeStep/rate)
	}
	p.stats.Steps += uint64(steps)
	return int(steps)
}

// Fraction returns how far the last Advance was into the next step, from 0 up to
// but excluding 1: the weight of the newer of the last two states when drawing.
func (p *Pacer) Fraction() float64 { return float64(p.owed) / float64(wholeStep) }

// Deadline returns when the next step falls due.
func (p *Pacer) Deadline() time.Time {
	rate := int64(positiveOr(p.TickRate, defaultTickRate))
	left := (wholeStep - p.owed + rate - 1) / rate
	return p.last.Add(time.Duration(math.Ceil(float64(left) * (1 + p.stretch))))
}

// Stats returns the counters so far.
func (p *Pacer) Stats() PacerStats { return p.stats }

func positiveOr(n, fallback int) int {
	if n > 0 {
		return n
	}
	return fallback
}
