package depth

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stall holds back the inputs of the first few ticks in every so many.
func stall(ticks, every int64) func(step int64) int64 {
	return func(step int64) int64 {
		if phase := step % every; phase < ticks {
			return step - phase - 1
		}
		return step
	}
}

func TestTheNeedFollowsOnlyLatenessThatRecurs(t *testing.T) {
	for name, c := range map[string]struct {
		arrived func(step int64) int64
		lossy   bool
		want    int
	}{
		"even":                  {arrived: stall(0, 1), want: 1},
		"steps that pass":       {arrived: stall(1, 5), want: 1},
		"jitter":                {arrived: stall(3, 40), want: 5},
		"a rare short delay":    {arrived: stall(2, 420), want: 3},
		"long jitter":           {arrived: stall(5, 40), want: 6},
		"loss":                  {arrived: stall(2, 40), lossy: true, want: 4},
		"loss of nearly all":    {arrived: stall(10, 30), lossy: true, want: MaxNeed},
		"a gap every 10 s":      {arrived: stall(8, 600), want: 1},
		"gaps too long to hide": {arrived: stall(20, 60), want: 1},
		"a slow client":         {arrived: func(step int64) int64 { return step * 4 / 5 }, want: 1},
		"a fast client":         {arrived: func(step int64) int64 { return step * 5 / 4 }, want: 1},
		"a host that hitches":   {arrived: func(step int64) int64 { return max(step, step/60*60+8) }, want: 1},
	} {
		var g Gauge
		for step := int64(100); step < 1500; step++ {
			g.Step(c.arrived(step))
			if c.lossy {
				g.Lost(1)
			}
		}
		need, _ := g.Need()
		assert.Equal(t, c.want, need, name)
	}
}

func TestAFollowerDoesNotOvershootHoweverOldItsReportsAre(t *testing.T) {
	for _, age := range []int{1, 20, 100} {
		for _, surplus := range []float64{8, -4} {
			var f Follower
			var depths []float64
			for depth := 5 + surplus; len(depths) < age+60; {
				depths = append(depths, depth)
				depth -= f.Step()
				if input := len(depths) - age; input >= 0 {
					require.True(t, f.Follow(Report{Input: int64(input), Depth: int(depths[input] + 0.5), Target: 5}))
				}
				require.Greater(t, (depth-5)/surplus, -0.15)
			}
			assert.InDelta(t, 5, depths[len(depths)-1], 0.6)
		}
	}
}

func TestAFollowerIgnoresReportsThatItCannotPlace(t *testing.T) {
	var f Follower
	for range 2 * memory {
		f.Step()
	}
	assert.False(t, f.Follow(Report{Input: memory - 1}), "forgotten")
	assert.False(t, f.Follow(Report{Input: 2 * memory}), "not yet made")
	assert.True(t, f.Follow(Report{Input: memory + 9}))
	assert.False(t, f.Follow(Report{Input: memory + 8}), "overtaken")
}
