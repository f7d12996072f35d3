package authority

import (
	"math"
	"slices"
)

const (
	// clockSmoothing is the share of each state's earliness or lateness that is believed.
	clockSmoothing = 0.05
	// clockWitnesses is how many states in a row must agree that the clock has stepped.
	clockWitnesses = 4
	// leastClockStep is the fewest ticks that count as a step. Less is smoothed away.
	leastClockStep = 2
)

// A hostClock estimates how far the host's ticks are ahead of our own. It smooths jitter and
// drift, follows a step as soon as a few states agree on it, and disregards a state that was
// only held up. All its figures are in ticks.
type hostClock struct {
	lead   float64
	recent [clockWitnesses]float64 // the leads that the last states showed, oldest first
	jitter float64                 // the most by which a state is early or late by chance
}

func newHostClock(lead, jitter float64) hostClock {
	c := hostClock{jitter: jitter}
	c.reset(lead)
	return c
}

func (c *hostClock) reset(lead float64) {
	c.lead = lead
	for i := range c.recent {
		c.recent[i] = lead
	}
}

// observe takes in the lead that a new state shows.
func (c *hostClock) observe(lead float64) {
	copy(c.recent[:], c.recent[1:])
	c.recent[len(c.recent)-1] = lead
	least, most := slices.Min(c.recent[:]), slices.Max(c.recent[:])
	// agreed is the offset from the estimate that all the recent states bear out.
	agreed := min(max(c.lead, least), most) - c.lead
	spread := most - least

	switch {
	case lead > c.lead+c.jitter: // no accident makes a state early
		c.reset(lead)
	case math.Abs(agreed) > max(leastClockStep, spread) && spread <= c.jitter:
		c.lead = (least + most) / 2
	case c.overdue():
		c.lead += agreed * clockSmoothing
	default:
		c.lead += (lead - c.lead) * clockSmoothing
	}
}

// overdue reports whether the last state came too late for jitter. Either it was held up, or the
// host has lost time.
func (c *hostClock) overdue() bool { return c.recent[len(c.recent)-1] < c.lead-c.jitter }
