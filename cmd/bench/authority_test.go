package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAuthorityBytesFollowTheEntitiesThatMove(t *testing.T) {
	t.Parallel()
	results := measure[struct {
		Entities int
		CaughtUp bool    `json:"caught_up"`
		Input    float64 `json:"input_p50_ms"`
		Few      float64 `json:"bytes_per_tick_10_moving"`
		Many     float64 `json:"bytes_per_tick_100_moving"`
		Shots    int
		HitShare float64 `json:"hit_share"`
	}](t, "authority --link clean --entities 300 --clients 1 --warmup 0s --duration 6s")
	require.Len(t, results, 1)
	r := results[0]
	assert.Equal(t, 300, r.Entities)
	assert.True(t, r.CaughtUp)
	assert.Greater(t, r.Input, 60.0, "the round trip")
	assert.Greater(t, r.Few, 10*12.0)
	assert.InDelta(t, 100*14, r.Many, 100)
	assert.Greater(t, r.Shots, 5)
	assert.Greater(t, r.HitShare, 0.8)
}
