package netsim

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHostsClockAndTimersFollowItsDrift(t *testing.T) {
	n := New(1)
	h, other := n.NewHost("fast"), n.NewHost("other")
	n.Run(time.Second)
	start := h.Now()
	var fired, otherFired time.Duration
	h.NewTimer(func() { fired = n.Elapsed() }).Reset(101 * time.Second)
	other.NewTimer(func() { otherFired = n.Elapsed() }).Reset(100500 * ms)

	h.SetDrift(0.01)
	assert.Equal(t, start, h.Now(), "the clock does not jump")
	n.Run(200 * time.Second)
	assert.Equal(t, 202*time.Second, h.Now().Sub(start))
	assert.Equal(t, 101*time.Second, fired)
	assert.Equal(t, 101500*ms, otherFired)

	h.SetDrift(0)
	h.Crash()
	n.Run(time.Minute)
	assert.Equal(t, 2*time.Second, h.Now().Sub(other.Now()))
}

func TestADriftingHostsTimerFiresWhenItsOwnClockSays(t *testing.T) {
	n := New(1)
	h := n.NewHost("h")
	for range 1000 {
		h.SetDrift(maxDrift * (2*n.Rand().Float64() - 1))
		wait := time.Duration(n.Rand().Int64N(int64(time.Minute)))
		due := h.Now().Add(wait)
		var late []time.Duration
		note := func() { late = append(late, h.Now().Sub(due)) }
		h.NewTimer(note).Reset(wait)
		h.NewTimer(note).ResetAt(due)
		n.Run(2 * time.Minute)
		require.Len(t, late, 2)
		require.Subset(t, []time.Duration{0, 1, 2}, late)
	}
}

func TestADriftOutOfRangeIsRefused(t *testing.T) {
	for _, drift := range []float64{1, -0.2, math.NaN()} {
		assert.Panics(t, func() { New(1).NewHost("h").SetDrift(drift) })
	}
}
