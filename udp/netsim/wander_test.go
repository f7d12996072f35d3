package netsim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWanderDependsOnTimeAndNotOnTraffic(t *testing.T) {
	p := MustProfile("delay=30ms,wander=40ms")
	busy, quiet := NewLink(p, Up, 7), NewLink(p, Up, 7)
	back, other := NewLink(p, Down, 7), NewLink(p, Up, 8)
	for now := time.Duration(0); now < time.Minute; now += 100 * ms {
		delay := delayAt(busy, now)
		if now%time.Second == 0 {
			require.Equal(t, delay, delayAt(quiet, now))
		}
		if now == 30*time.Second {
			assert.NotEqual(t, delay, delayAt(back, now))
			assert.NotEqual(t, delay, delayAt(other, now))
		}
	}
}

func TestWanderStepsSlidesAndSpikesWithinItsReach(t *testing.T) {
	const reach, length, sample = 40 * ms, 20 * time.Minute, 10 * ms
	var stepsUp, stepsDown, rising, falling, spikes int
	var sum time.Duration
	w := wander(1)
	level, spike := w.level(0, 0, reach), time.Duration(0)
	for now := sample; now < length; now += sample {
		span, into := uint64(now/wanderSpan), now%wanderSpan
		nextLevel, nextSpike := w.level(span, into, reach), w.spike(span, into, reach)
		require.True(t, nextLevel >= 0 && nextLevel <= reach, "level %v at %v", nextLevel, now)
		require.True(t, nextSpike >= 0 && nextSpike <= reach*3/2, "spike %v at %v", nextSpike, now)
		switch change := nextLevel - level; {
		case change > 10*ms:
			stepsUp++
		case change < -10*ms:
			stepsDown++
		case change > 0:
			rising++
		case change < 0:
			falling++
		}
		if nextSpike > spike {
			spikes++
		}
		level, spike = nextLevel, nextSpike
		sum += level
	}
	samples := float64(length / sample)
	assert.InDelta(t, 37, stepsUp, 15)
	assert.InDelta(t, 37, stepsDown, 15)
	assert.InDelta(t, 0.25, float64(rising)/samples, 0.05)
	assert.InDelta(t, 0.25, float64(falling)/samples, 0.05)
	assert.InDelta(t, 100, spikes, 25)
	assert.InEpsilon(t, float64(reach/2), float64(sum)/samples, 0.1)
}
