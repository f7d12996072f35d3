package lab

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/fixed"
)

// play runs ten seconds, and returns the ticks that seat 0 replayed.
func play(t *testing.T, l *Lab, s Settings) int {
	require.NoError(t, l.Set(s))
	before := l.Players()[0].Report()
	for range 600 {
		require.NoError(t, l.Step(time.Second/60))
	}
	after := l.Players()[0].Report()
	require.Greater(t, after.Ticks, before.Ticks+400)
	return after.ReplayedTicks - before.ReplayedTicks
}

func TestEveryControlHasItsEffect(t *testing.T) {
	s := Settings{LatencyMS: 5, Delay: 2, Redundancy: "adaptive"}
	l, err := New(nil, s)
	require.NoError(t, err)
	near := play(t, l, s)

	s.LatencyMS = 60
	far := play(t, l, s)
	assert.Greater(t, far, 2*near+100)

	s.Delay = 8
	delayed := play(t, l, s)
	assert.Less(t, delayed, far/2)

	s.LossPercent, s.Redundancy = 25, "none"
	bare := play(t, l, s)
	s.Redundancy = "heavy"
	padded := play(t, l, s)
	assert.Greater(t, bare, delayed)
	assert.Less(t, padded, bare)

	s.Redundancy = "plenty"
	assert.ErrorContains(t, l.Set(s), "plenty")
}

func TestRollbacksMakeTheDrawnCraftJerkLess(t *testing.T) {
	l, err := New(nil, Settings{LatencyMS: 80, LossPercent: 10, Redundancy: "adaptive"})
	require.NoError(t, err)
	require.NoError(t, l.Step(longestStep))
	var actual, drawn path
	for range 1200 {
		require.NoError(t, l.Step(time.Second/60))
		if p := l.Players()[0]; p.World() != nil {
			actual.add(p.World().Crafts[1].Position)
			drawn.add(p.Drawn(l.sim.Now()).Crafts[1].Position)
		}
	}
	t.Logf("jerk %.1f, and %.1f as drawn", actual.jerk, drawn.jerk)
	assert.Less(t, drawn.jerk, actual.jerk/4)
}

// A path sums the squares of a body's changes of speed, leaving out kick-offs.
type path struct {
	at, speed fixed.Vec
	jerk      float64
}

func (p *path) add(at fixed.Vec) {
	speed := at.Sub(p.at)
	if change := speed.Sub(p.speed).Len().Float(); change < 5 {
		p.jerk += change * change
	}
	p.at = at
	p.speed = speed
}
