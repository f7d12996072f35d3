package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func TestWhenEnoughAreReady(t *testing.T) {
	assert.True(t, Census{Attached: 0b11, Ready: 0b11}.EnoughAreReady(2))
	assert.False(t, Census{Attached: 0b11, Ready: 0b11}.EnoughAreReady(3))
	assert.False(t, Census{Attached: 0b111, Ready: 0b11}.EnoughAreReady(2))
	assert.False(t, Census{Attached: 0b111, Ready: 0b111, CutOff: 0b100}.EnoughAreReady(3))
	assert.True(t, Census{Attached: 0b111, Ready: 0b111, CutOff: 0b100}.EnoughAreReady(2))
	assert.True(t, Census{Attached: 0b111, Ready: 0b011, CutOff: 0b100}.EnoughAreReady(2))
}

func TestWhatFollowsLoading(t *testing.T) {
	for name, c := range map[string]struct {
		Census
		chosen       wire.Seats
		minPlayers   int
		early, later Verdict
	}{
		"all have loaded":           {Census{Attached: 0b11, Loaded: 0b11}, 0b11, 2, Start, Start},
		"one is slow":               {Census{Attached: 0b11, Loaded: 0b01}, 0b11, 2, Wait, Start},
		"all are slow":              {Census{Attached: 0b11}, 0b11, 2, Wait, Wait},
		"a duellist is cut off":     {Census{Attached: 0b11, Loaded: 0b11, CutOff: 0b10}, 0b11, 2, Wait, Reopen},
		"a duellist is away":        {Census{Attached: 0b01, Loaded: 0b01}, 0b11, 2, Wait, Reopen},
		"a duellist has left":       {Census{Attached: 0b01, Loaded: 0b01, Released: 0b10}, 0b11, 2, Reopen, Reopen},
		"nobody is attached":        {Census{}, 0b11, 2, Reopen, Reopen},
		"a spare one is cut off":    {Census{Attached: 0b111, Loaded: 0b011, CutOff: 0b100}, 0b111, 2, Wait, Start},
		"a spare one has left":      {Census{Attached: 0b011, Loaded: 0b011, Released: 0b100}, 0b111, 2, Start, Start},
		"the host passed one over":  {Census{Attached: 0b111, Loaded: 0b011, CutOff: 0b100}, 0b011, 8, Start, Start},
		"the host started alone":    {Census{Attached: 0b01, Loaded: 0b01}, 0b01, 8, Start, Start},
		"the host's one guest died": {Census{Attached: 0b11, Loaded: 0b01, CutOff: 0b10}, 0b11, 8, Wait, Reopen},
	} {
		assert.Equal(t, c.early, c.AfterLoading(c.chosen, c.minPlayers, false), name)
		assert.Equal(t, c.later, c.AfterLoading(c.chosen, c.minPlayers, true), name)
	}
}
