package locksteptest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
)

func TestPlayShowsWhatHeavyStepsCostAPlayer(t *testing.T) {
	play := func(cost time.Duration, delay lockstep.Delay) Seat {
		opts := options(func() lockstep.Stepper { return new(tally) })
		opts.Link, opts.Ticks, opts.StepCost = "loss5", 1200, cost
		opts.Configure = func(_ int, cfg *lockstep.Config) { cfg.Delay = delay }
		seats, err := Play(opts)
		require.NoError(t, err)
		return seats[0]
	}
	cheap, heavy := play(0, lockstep.Delay{}), play(7*time.Millisecond, lockstep.Delay{})
	require.Zero(t, cheap.MissedRefreshes)
	require.Equal(t, 2, cheap.Status.Delay)
	require.Less(t, heavy.MissedRefreshes, 60)
	require.Greater(t, heavy.Status.Delay, 4)
	require.Equal(t, heavy.Status, play(7*time.Millisecond, lockstep.Delay{}).Status, "a seed repeats")
	require.Greater(t, play(7*time.Millisecond, lockstep.FixedDelay(2)).MissedRefreshes, 600)
}
