package lockstep_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

func TestAPredictionChangesGuessesAndNeverAConfirmedFrame(t *testing.T) {
	counting := func(tick lockstep.Tick, _ int, dst []byte) { dst[2] = byte(tick) }
	w := newWorld(t, "loss5", lockstep.SequencerConfig{Rules: padRules(3)})
	plain := w.seat(0, lockstep.Config{Input: counting})
	wise := w.seat(1, lockstep.Config{Input: counting, Predict: func(_ lockstep.Tick, seat int, input []byte) {
		require.NotEqual(t, 1, seat, "its own inputs need no guess")
		input[2]++
	}})
	wild := w.seat(2, lockstep.Config{Input: counting, Predict: noise})
	w.reach(600)
	w.agree()

	requireOwnInputs(t, wild, counting)
	require.Greater(t, plain.Status().Rollbacks, 400)
	require.Less(t, wise.Status().Rollbacks, 5)
}
