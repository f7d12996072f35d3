package fixed_test

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep/fixed"
)

func Example() {
	const friction = fixed.One * 3 / 4
	position, velocity := fixed.Vec{}, fixed.Vec{X: 3 * fixed.One, Y: 4 * fixed.One}
	for range 2 {
		position = position.Add(velocity)
		velocity = velocity.Scale(friction)
	}
	fmt.Println(position, position.Len())
	// Output: {5.25 7} 8.75
}

func ExampleRand() {
	dice := fixed.Rand(42) // in a game, the match's seed
	saved := dice
	first := dice.IntN(1000)
	dice = saved // a rollback
	fmt.Println(dice.IntN(1000) == first)
	// Output: true
}
