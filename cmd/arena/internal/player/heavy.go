package player

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// A heavyWorld stands in for a game whose steps take at least cost.
type heavyWorld struct {
	*smoothedWorld
	cost time.Duration
}

// Step implements lockstep.Stepper. It spins, since a sleep may overshoot by more
// than the whole cost.
func (w heavyWorld) Step(f *lockstep.Frame) {
	began := time.Now()
	w.smoothedWorld.Step(f)
	for time.Since(began) < w.cost {
		continue
	}
}
