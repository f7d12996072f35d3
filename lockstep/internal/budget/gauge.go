package budget

import (
	"math"
	"time"
)

const (
	// Delay is worth adding to draw a frame for each tick, and for each smoothFrame
	// in a game that ticks more slowly and draws between its states.
	smoothFrame = time.Second / 60

	// A frame is late if it takes lateFactor times as long as it should.
	lateFactor = 1.12

	// Each late frame that points to the steps adds 1 to the suspicion, or 2 if it is
	// very late. What speaks for them takes doubt off. Frames that are dropped at
	// random do both about equally often, which holds the suspicion at its floor.
	veryLateFactor = 2.5
	doubt          = 2
	convicted      = 4
	maxSuspicion   = 8
	minSuspicion   = -6

	// A trial follows trialAfter late frames that all did much the same work. While
	// the steps are suspected, it follows suspectTrialAfter late frames in a row.
	trialAfter        = 4
	suspectTrialAfter = 2

	// firstShrink is the room given up when a frame that should have fitted is late.
	firstShrink = 0.25
	// Once the tally is sure, a frame that is on time shows little. It gives back regain
	// if it filled the room, and adds growth if it went beyond.
	regain = 1.0 / 128
	growth = 1.0 / 16
	// costCreep lets the estimate of a step's cost rise again, at each late frame.
	costCreep = 1.05
)

// A frame is one Update and whatever followed it, up to the next.
type frame struct {
	steps  int
	took   time.Duration
	blamed bool // it has been counted against the steps
}

// A gauge finds how many steps fit in a frame, from the times between Updates alone.
//
// Late frames prove nothing by themselves, since a slow screen also runs many steps
// in each. So the gauge compares neighbouring frames, and blames the steps when the
// one that ran more keeps being the longer. From then on it only moves the limit, and
// lifts it if frames beyond it keep being on time. If the cost of steps varies, such
// comparisons contradict each other, and a tally decides.
type gauge struct {
	shortest   time.Duration // no frame need be shorter
	period     time.Duration // of a frame that the steps do not hold up
	last       frame
	uncompared int // late frames since a comparison last showed anything
	lateRun    int // late frames in a row, since the last trial

	suspicion int
	tally     tally
	limited   bool // the steps are to blame

	// If the suspicion is right. Zero until there is one.
	room   float64       // how many steps fit
	cost   time.Duration // of one
	beyond int           // the fewest steps that are thought to make a frame late
	shrink float64       // the room to give up next
	missed int           // the steps of the frame for which it was last given up
}

func newGauge(tick time.Duration) gauge {
	shortest := min(tick, smoothFrame)
	return gauge{shortest: shortest, period: shortest, last: frame{took: shortest}, tally: newTally(), shrink: firstShrink}
}

func late(took, due time.Duration) bool { return float64(took) > float64(due)*lateFactor }

// skipped reports whether a frame was so late as to miss a whole refresh.
func (g *gauge) skipped(took time.Duration) bool { return took > g.period*3/2 }

// fits returns how many steps fit in a frame, or Unlimited.
func (g *gauge) fits() int {
	if !g.limited {
		return Unlimited
	}
	return int(math.Round(g.room))
}

// wantsTrial reports whether a light frame is needed, to compare the late ones with.
func (g *gauge) wantsTrial() bool {
	suspected := g.suspicion > 0 && !g.limited
	return g.uncompared >= trialAfter || suspected && g.lateRun >= suspectTrialAfter
}

// beginTrial notes that the next frame is that light one.
func (g *gauge) beginTrial() {
	g.uncompared = 0
	g.lateRun = 0
}

// observe takes in the latest frame.
func (g *gauge) observe(steps int, took time.Duration) {
	f := frame{steps: steps, took: max(took, g.shortest)}
	if f.took < g.period || steps == 0 {
		g.period += (min(f.took, 2*g.period) - g.period) / 4
	}
	if !late(g.last.took, g.period) {
		g.tally.observe(steps, g.skipped(f.took))
	}
	if late(f.took, g.period) {
		g.uncompared++
		g.lateRun++
	} else {
		g.lateRun = 0
		g.fitted(steps)
	}
	if g.last.steps > steps {
		g.compare(&f, &g.last)
	} else {
		g.compare(&g.last, &f)
	}
	g.last = f

	if g.tally.sure() && g.room > 0 {
		g.suspicion = max(g.suspicion, convicted)
	}
	g.suspicion = max(minSuspicion, min(g.suspicion, maxSuspicion))
	switch {
	case g.suspicion >= convicted:
		g.limited = true
	case g.suspicion <= 0:
		g.limited = false
		g.room = 0
	}
}

func (g *gauge) compare(light, heavy *frame) {
	slower := late(heavy.took, light.took)
	bothLate := g.skipped(light.took) && g.skipped(heavy.took)
	switch {
	case bothLate && 2*heavy.steps < 3*light.steps:
		return // which of them is the later is chance, and would drown what trials show
	case bothLate && late(light.took, heavy.took):
		g.suspicion -= 2 * doubt // far fewer steps took longer still
		return
	case slower && heavy.steps > max(light.steps, 1):
		g.blame(heavy, light)
	case slower || late(light.took, heavy.took):
		if !g.limited {
			g.suspicion -= doubt
		}
		return
	case heavy.steps >= 2*max(light.steps, 1):
		// Twice the steps made no difference, so this is the loop's own speed.
		if g.skipped(light.took) {
			g.suspicion -= doubt
		}
		g.period += (light.took - g.period) / 2
	default:
		return
	}
	g.uncompared = 0
}

// blame notes a frame that its steps seem to have made later than a light one.
func (g *gauge) blame(f, light *frame) {
	if f.blamed || !late(f.took, g.period) {
		return
	}
	f.blamed = true
	cost := f.took / time.Duration(f.steps)
	// The margin is for a frame that took a whole number of refreshes.
	room := max(1, min(math.Floor(float64(g.period)/float64(cost)+0.05), float64(f.steps-1)))
	switch {
	case g.room == 0:
		g.room = room
		g.cost = cost
		g.beyond = f.steps
	case float64(f.steps) <= math.Round(g.room):
		if g.tally.sure() {
			g.room = min(g.room, float64(f.steps))
		}
		// It may be chance, so give way slowly at first.
		g.room = max(g.room-g.shrink, room)
		g.shrink = min(2*g.shrink, g.room)
		g.missed = f.steps
		return
	}
	g.beyond = min(g.beyond, f.steps)
	g.cost = min(cost, time.Duration(float64(g.cost)*costCreep))
	g.suspicion++
	if float64(f.took) > float64(g.period)*veryLateFactor && late(f.took-g.period/2, light.took) {
		g.suspicion++
	}
}

// fitted notes a frame that was on time.
func (g *gauge) fitted(steps int) {
	if g.room == 0 {
		return
	}
	if steps >= g.missed {
		g.shrink = firstShrink
	}
	if g.tally.sure() {
		g.regrow(steps)
		return
	}
	if steps >= g.beyond {
		g.suspicion -= doubt
		g.beyond = steps + 1
	}
	g.room = max(g.room, float64(steps))
}

// regrow gives back a little room for a frame that was on time, perhaps by luck.
func (g *gauge) regrow(steps int) {
	switch {
	case steps > g.fits():
		g.room += growth
		g.tally.ease()
	case steps == g.fits():
		g.shrink = firstShrink
		g.room = max(g.room, min(g.room+regain, float64(steps)))
	}
}
