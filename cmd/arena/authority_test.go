package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAuthorityDemoIsCorrectedByTheWindAndEndsInAgreement(t *testing.T) {
	t.Parallel()
	status, stdout, stderr := arena(t, "demo", "--mode", "authority", "--ticks", "240", "--json")
	require.Zero(t, status, stderr)
	demo := decode[struct {
		Agreed  bool
		Players []struct{ Seat, Ticks, Corrections, Entities int }
	}](t, stdout)
	assert.True(t, demo.Agreed)
	require.Len(t, demo.Players, 2)
	for seat, p := range demo.Players {
		assert.Equal(t, seat, p.Seat)
		assert.Equal(t, 240, p.Ticks)
		assert.Positive(t, p.Corrections)
		assert.Positive(t, p.Entities)
	}

	status, _, stderr = arena(t, "demo", "--mode", "authority", "--delay", "3")
	assert.Equal(t, 2, status)
	assert.Contains(t, stderr, "--delay")
}
