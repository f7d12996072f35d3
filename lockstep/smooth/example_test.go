package smooth_test

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/smooth"
)

// A runner moves by its input.
type runner struct {
	x     int
	drawn smooth.Body // Save and Load leave it alone
}

func (r *runner) Step(f *lockstep.Frame) {
	r.x += int(f.Inputs[0].Data[0])
	r.drawn.Step(f, smooth.Point{X: float64(r.x)})
}

func (r *runner) draw(now time.Time) {
	fmt.Printf("at %d, drawn at %.0f\n", r.x, float64(r.x)+r.drawn.Offset(now).X)
}

func Example() {
	var r runner
	now := time.Now()

	// A session guesses that the runner keeps going.
	r.Step(&lockstep.Frame{Tick: 7, Inputs: []lockstep.Input{{Data: []byte{8}}}})
	r.draw(now)

	// The runner had stopped, so the session loads the earlier state and runs the tick again.
	r.x = 0
	r.Step(&lockstep.Frame{Tick: 7, Inputs: []lockstep.Input{{Data: []byte{0}}}, Timing: lockstep.Timing{Rollback: true}})
	for range 3 {
		now = now.Add(50 * time.Millisecond)
		r.draw(now)
	}
	// Output:
	// at 8, drawn at 8
	// at 0, drawn at 4
	// at 0, drawn at 2
	// at 0, drawn at 1
}
