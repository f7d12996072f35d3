package input_test

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/lockstep/input"
)

func Example() {
	var layout input.Layout
	jump := layout.Button()
	weapon := layout.Int(0, 5)
	throttle := layout.Scaled(0, fixed.One, fixed.One/8)
	move := layout.Stick(input.Grid{Directions: 16, Magnitudes: 2})
	rules := layout.Rules(2) // for relay.Join

	// Where the controller is sampled:
	thumb := input.Snapper{Grid: move.Grid()}
	in := make([]byte, rules.InputSize)
	jump.Set(in, true)
	weapon.Set(in, 3)
	throttle.Set(in, 0.77)
	move.Set(in, thumb.Snap(0.05, -0.93))

	// In the game's step:
	fmt.Println(len(in), jump.Get(in), weapon.Get(in), throttle.Get(in), move.Get(in))
	// Output: 2 true 3 0.75 {0 -1}
}
