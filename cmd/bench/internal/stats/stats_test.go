package stats

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// countdown returns the samples n ms, n-1 ms, ... 1 ms.
func countdown(n int) Distribution {
	samples := make([]time.Duration, n)
	for i := range samples {
		samples[i] = time.Duration(n-i) * time.Millisecond
	}
	return NewDistribution(samples)
}

func TestQuantilesAreNearestRanks(t *testing.T) {
	d := countdown(1000)
	for q, want := range map[float64]float64{0: 1, 0.5: 500, 0.99: 990, 0.999: 999, 0.9991: 1000, 1: 1000} {
		assert.Equal(t, want, d.Ms(q), "quantile %v", q)
	}
	assert.Equal(t, 3.0, countdown(3).Ms(0.99))
	assert.Zero(t, countdown(0).Ms(0.5))
}

func TestTailStopsWhereSamplesGetScarce(t *testing.T) {
	tail := countdown(1000).Tail()
	assert.InDelta(t, 100, tail[len(tail)-1].OneIn, 1e-6)
	assert.Equal(t, 990.0, tail[len(tail)-1].Ms)
	assert.Empty(t, countdown(9).Tail())
}
