package lab

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep/fixed"
	"github.com/stepwire/stepwire/session"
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

func TestAWanderingLinkMovesTheRoundTrip(t *testing.T) {
	spread := func(wander int) float64 {
		l, err := New(nil, Settings{LatencyMS: 30, WanderMS: wander, Redundancy: "adaptive"})
		require.NoError(t, err)
		var trips []float64
		for range 150 {
			require.NoError(t, l.Step(longestStep))
			trips = append(trips, l.Players()[0].Report().RTT)
		}
		settled := trips[20:]
		return slices.Max(settled) - slices.Min(settled)
	}
	assert.Less(t, spread(0), 15.0)
	assert.Greater(t, spread(60), 40.0)
}

func TestLossStallsTheWebSocketBesideUDP(t *testing.T) {
	s := Settings{LatencyMS: 50, LossPercent: 10, Delay: 2, Redundancy: "adaptive"}
	l, err := New(nil, s)
	require.NoError(t, err)
	s.WebSocket = true
	play(t, l, s)
	udp, webSocket := l.Players()[0].Report(), l.Players()[1].Report()
	assert.Equal(t, session.UDP, udp.Path)
	assert.Equal(t, session.WebSocket, webSocket.Path)
	assert.Equal(t, udp.Seat, webSocket.Seat, "the user steers in both")
	assert.Greater(t, webSocket.Ticks, udp.Ticks/2)
	assert.Greater(t, webSocket.StalledTicks, udp.StalledTicks+10)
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
			drawn.add(p.Drawn(l.duels[0].sim.Now()).Crafts[1].Position)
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
