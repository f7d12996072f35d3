package authority

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep"
)

// A Correction is a change that a state made to the prediction.
type Correction struct {
	Tick lockstep.Tick // of the state
	// Before and After are what the Predictor saved on either side of the change, both as of the
	// newest input. They are valid during the call that is given them.
	Before, After []byte
	// Size is how far apart they are, by ClientConfig.Distance.
	Size float64
}

// noteCorrection compares the prediction from before the state of tick with that after it.
func (c *Client) noteCorrection(tick lockstep.Tick) {
	if bytes.Equal(c.before, c.after) {
		return
	}
	c.stats.Corrections++
	if c.config.OnCorrection == nil {
		return
	}
	distance := c.config.Distance
	if distance == nil {
		distance = differingBytes
	}
	c.config.OnCorrection(Correction{Tick: tick, Before: c.before, After: c.after, Size: distance(c.before, c.after)})
}

func differingBytes(a, b []byte) float64 {
	differing := max(len(a), len(b))
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			differing--
		}
	}
	return float64(differing)
}
