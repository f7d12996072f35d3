package budget

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATallyIsSureOnlyIfHeavyFramesAreTheLateOnes(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		frame func(i int) (heavy, late bool)
		sure  bool
	}{
		"some heavy frames are late": {func(int) (bool, bool) {
			heavy := dice.IntN(2) == 0
			return heavy, heavy && dice.IntN(5) == 0
		}, true},
		"any frame may be late": {func(int) (bool, bool) { return dice.IntN(2) == 0, dice.IntN(10) == 0 }, false},
		"both keep a rhythm":    {func(i int) (bool, bool) { return i%4 == 0, i%4 == 0 }, false},
	} {
		count, sure := newTally(), false
		for i := range 3000 {
			heavy, late := c.frame(i)
			steps := 1
			if heavy {
				steps = 8
			}
			count.observe(steps, late)
			sure = sure || count.sure()
		}
		require.Equal(t, c.sure, sure, name)
	}
}
