package budget

import (
	"math"
	"slices"
)

const (
	// The usual number of steps, and the share of frames that run fewer, follow at tallyGain.
	tallyGain = 1.0 / 32
	// A light frame runs at most lightSteps of the usual number, or a single step.
	lightSteps = 0.5
	// maxLight bounds their share, since heavy frames may have only just become common.
	maxLight = 0.75
	// If the steps are to blame, a light frame is late at most lightOdds as often as by chance.
	lightOdds = 1.0 / 8
	// Chance reaches sureEvidence about once in e^sureEvidence late frames.
	sureEvidence = 10
	maxEvidence  = 16
	// eased is the evidence that is taken off for a frame that should have been late, and was not.
	eased = 1.0 / 32
)

// A tally blames the steps if it is always the heavier frames that are late, even though
// most of those are on time. That is how steps look whose cost varies.
//
// It must be shown only frames that follow one that was on time. A late frame leaves
// more steps for the next, so in a slow spell the lateness would cause the steps.
type tally struct {
	usual    float64 // steps in a frame
	light    float64 // the share of frames that were light
	evidence float64 // the logarithm of the odds against chance

	run  int    // frames that have been on time since the last late one
	runs [3]int // the ones before that, latest first
}

func newTally() tally { return tally{usual: 1} }

func (t *tally) observe(steps int, wasLate bool) {
	if wasLate {
		t.judge(steps)
		copy(t.runs[1:], t.runs[:])
		t.runs[0] = t.run
		t.run = 0
	} else {
		t.run++
	}
	t.usual += (float64(steps) - t.usual) * tallyGain
	t.light -= t.light * tallyGain
	if float64(steps) <= max(t.usual*lightSteps, 1) {
		t.light += tallyGain
	}
}

// judge weighs a late frame.
func (t *tally) judge(steps int) {
	// A loop that is late to a rhythm, as a fixed rate is on a 75 Hz screen, may just
	// be in time with the rival's inputs.
	rhythmic := slices.Contains(t.runs[:], t.run)
	switch {
	case float64(steps) <= max(t.usual, 1):
		t.weigh(math.Log(lightOdds))
	case !rhythmic:
		light := min(t.light, maxLight)
		t.weigh(math.Log((1 - light*lightOdds) / (1 - light)))
	}
}

func (t *tally) weigh(evidence float64) { t.evidence = max(0, min(t.evidence+evidence, maxEvidence)) }

// ease notes that more steps have fitted than were thought to.
func (t *tally) ease() { t.weigh(-eased) }

// sure reports whether the steps are to blame.
func (t *tally) sure() bool { return t.evidence >= sureEvidence }
