// Package stats summarises samples of time. Start with [NewDistribution].
package stats

import (
	"math"
	"slices"
	"time"
)

// A Distribution is a sorted set of samples. An empty one has zero at every quantile.
type Distribution []time.Duration

// NewDistribution sorts samples in place.
func NewDistribution(samples []time.Duration) Distribution {
	slices.Sort(samples)
	return samples
}

// Quantile returns the smallest sample that at least the share q of all samples do not exceed. It
// never interpolates, so the result is a time that some message really took.
func (d Distribution) Quantile(q float64) time.Duration {
	if len(d) == 0 {
		return 0
	}
	const slack = 1e-9 // keeps 0.999 of 1,000 from rounding up to 1,000
	rank := int(math.Ceil(q*float64(len(d)) - slack))
	return d[min(max(rank, 1), len(d))-1]
}

// Ms is Quantile in milliseconds.
func (d Distribution) Ms(q float64) float64 { return Ms(d.Quantile(q)) }

// MeanMs returns the mean in milliseconds.
func (d Distribution) MeanMs() float64 {
	var sum time.Duration
	for _, sample := range d {
		sum += sample
	}
	return Ms(sum / time.Duration(max(len(d), 1)))
}

// Ms converts to milliseconds, to the nearest microsecond.
func Ms(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1000 }

// A TailPoint says that all but one sample in OneIn took at most Ms.
type TailPoint struct{ OneIn, Ms float64 }

// Tail traces the distribution in steps that are even on a logarithmic scale of rarity. It stops
// where fewer than ten samples lie beyond, since the rest is chance.
func (d Distribution) Tail() []TailPoint {
	const stepsPerDecade, fewest = 24, 10
	var points []TailPoint
	for step := 1; ; step++ {
		oneIn := math.Pow(10, float64(step)/stepsPerDecade)
		if float64(len(d))/oneIn < fewest {
			return points
		}
		points = append(points, TailPoint{oneIn, d.Ms(1 - 1/oneIn)})
	}
}
