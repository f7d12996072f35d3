package pace

import (
	"math"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// maxWobble is how far from its beat an Update may come and still count as on it.
	maxWobble = 7 * time.Millisecond
	// A loop has a beat if it runs within beatTolerance of a whole number of times
	// a tick, up to maxBeats.
	beatTolerance = 0.05
	maxBeats      = 8
	// A gap counts as one more refresh once it is this far towards it. The rest of
	// the way is left to wobble.
	skippedRefresh = 0.7
	refreshGain    = 1.0 / 32

	// The usual gap between Updates is the longest of the last keptGaps, but for
	// oddGaps of them.
	keptGaps = 16
	oddGaps  = 2
	// maxMargin bounds how early a slow loop sends its inputs.
	maxMargin = 250 * time.Millisecond

	// maxCopies bounds how often one Update sends its inputs.
	maxCopies = 4
)

// A Cadence learns how the game's loop calls Update, and takes the wobble out of
// the times that it gives. A loop that keeps to the tick rate, or to a multiple of
// it, then moves by exactly the same amount each time, until it has drifted by
// maxWobble. From there on, and in any other loop, time passes as it is given.
//
// All its numbers are in ticks.
type Cadence struct {
	base    wire.Timebase
	refresh float64 // the mean time between Updates, or the part of it that is nearest to a tick
	owed    float64 // how far the given times are ahead of the smoothed ones

	gaps    [keptGaps]float64
	updates int
	gap     float64
	meanGap float64 // without the oddGaps at either end
}

// NewCadence expects an Update for each tick, until it learns otherwise.
func NewCadence(base wire.Timebase) Cadence { return Cadence{base: base, refresh: 1, gap: 1} }

// Smooth takes the time since the last Update, and returns how many ticks to count for it.
func (c *Cadence) Smooth(elapsed time.Duration) (passed float64) {
	given := c.base.Ticks(elapsed)
	// A loop that always takes several beats wobbles about that many, and not about one.
	usual := max(math.Round(c.meanGap/c.refresh), 1)
	refreshes := usual * max(math.Floor(given/c.refresh/usual+1-skippedRefresh), 1)
	c.refresh += (given/refreshes - c.refresh) * refreshGain
	c.refresh = max(c.refresh, 1.0/(2*maxBeats))

	passed = given
	if beats := math.Round(1 / c.refresh); beats <= maxBeats && math.Abs(c.refresh*beats-1) < beatTolerance {
		c.owed += given
		passed = c.owed + clamp(refreshes/beats-c.owed, c.base.Ticks(maxWobble))
		c.owed -= passed
	}
	c.noteGap(passed)
	return passed
}

func (c *Cadence) noteGap(gap float64) {
	c.gaps[c.updates%keptGaps] = gap
	c.updates++
	gaps := c.gaps
	slices.Sort(gaps[:])
	if c.updates > oddGaps {
		c.gap = gaps[keptGaps-1-oddGaps]
	}
	c.meanGap = 0
	for _, gap := range gaps[oddGaps : keptGaps-oddGaps] {
		c.meanGap += gap / (keptGaps - 2*oddGaps)
	}
}

// Gap returns how long the next Update is likely to be in coming.
func (c *Cadence) Gap() float64 { return c.gap }

// Margin returns how early inputs must be sent, because those that fall due
// between two Updates would wait for the second. They are on time on average, and
// the first of them uses no more than half of the grace. It includes the slack by
// which a Pacer may trail.
func (c *Cadence) Margin(grace int) float64 {
	return min(max(c.gap/2, c.gap-float64(grace)/2), c.base.Ticks(maxMargin)) + c.base.Ticks(Slack)
}

// Copies returns how many packets should carry an Update's inputs. In a slow loop
// the next Update comes too late to repair a loss.
func (c *Cadence) Copies(grace int) int {
	return max(1, min(int(math.Round(2*c.gap/float64(grace))), int(math.Round(c.gap)), maxCopies))
}
