package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
)

// heavyDuel has two players on the bad link whose steps cost that much.
func heavyDuel(t *testing.T, seed uint64, cost time.Duration, l loop, cfg lockstep.Config) (*world, *screen) {
	w := duelWorld(t, seed)
	a, b := w.sit(0, badLink, l, cfg), w.sit(1, badLink, l, cfg)
	a.cost, b.cost = cost, cost
	return w, a
}

func TestHeavyStepsKeepTheFrameRateOnTheDefaults(t *testing.T) {
	loops := map[string]loop{"vsync": vsync(59.94, ms), "sleeping": sleeping(60), "fixed rate": fixedRate(144, 0)}
	for name, l := range loops {
		for _, cost := range []time.Duration{4 * ms, 8 * ms} {
			for seed := range seeds.Count(t, 2) {
				w, a := heavyDuel(t, seed, cost, l, lockstep.Config{Input: []func(lockstep.Tick, int, []byte){pad, noise}[seed%2]})
				where := fmt.Sprintf("%s with %v, seed %d", name, cost, seed)
				w.watch(0, 30*time.Second, a)
				require.GreaterOrEqual(t, a.fps(), 57.0, where)
				require.Less(t, a.forced(), 0.005, where)
				require.InEpsilon(t, cost, a.last.StepCost, 0.5, where)
				require.Equal(t, lockstep.MachineLag, a.last.LagCause, where)

				a.freeze(500 * ms)
				w.Run(500 * ms)
				a.reset()
				w.Run(500 * ms)
				forced := a.last.Forced
				w.Run(4500 * ms)
				require.GreaterOrEqual(t, a.fps(), 57.0, where)
				require.LessOrEqual(t, a.last.Forced, forced+1, where)
				require.InDelta(t, int(w.q.Status().Confirmed), int(a.last.Tick), 10, "it has caught up: "+where)
				w.agree()
			}
		}
	}
}

func TestAHeavyMatchFindsItsDelayQuicklyAndDoesNotOvershoot(t *testing.T) {
	for name, l := range map[string]loop{"vsync": vsync(60, ms), "sleeping": sleeping(60)} {
		for seed := range seeds.Count(t, 6) {
			w, a := heavyDuel(t, seed, 8*ms, l, lockstep.Config{Input: noise})
			w.watch(0, 10*time.Second, a)

			where := fmt.Sprintf("%s, seed %d", name, seed)
			require.GreaterOrEqual(t, a.fps(), 57.0, where)
			require.Less(t, a.forced(), 0.005, where)
			require.LessOrEqual(t, a.longestDelay, 11, where)
		}
	}
}

func TestStepsWhoseCostVariesKeepTheFrameRateAndGiveTheDelayBack(t *testing.T) {
	for _, cost := range []time.Duration{2 * ms, 5 * ms, 7 * ms} {
		for seed := range seeds.Count(t, 2) {
			w, a := heavyDuel(t, seed, cost, vsync(60, 0), lockstep.Config{Input: []func(lockstep.Tick, int, []byte){pad, noise}[seed%2]})
			a.varies = 0.3
			w.watch(0, 30*time.Second, a)

			where := fmt.Sprintf("%v, seed %d", cost, seed)
			require.GreaterOrEqual(t, a.fps(), 57.0, where)
			require.Less(t, a.forced(), 0.005, where)

			a.cost = 0
			w.Run(40 * time.Second)
			require.Equal(t, 2, a.last.Delay, where)
		}
	}
}

func TestAGameThatTicksSlowlyKeepsItsScreensRate(t *testing.T) {
	for cost, delay := range map[time.Duration]int{0: 1, 8 * ms: 5} {
		rules := padRules(2)
		rules.TickRate = 30
		w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: rules})
		a := w.sit(0, badLink, vsync(60, ms), lockstep.Config{})
		w.sit(1, badLink, vsync(60, ms), lockstep.Config{})
		a.cost = cost
		w.watch(0, 20*time.Second, a)
		require.GreaterOrEqual(t, a.fps(), 57.0, "%v", cost)
		require.LessOrEqual(t, a.longestDelay, delay, "%v", cost)
	}
}

func TestAHeavyGameThatHasNeverRolledBackCatchesUpWithoutLosingInputs(t *testing.T) {
	w := duelWorld(t, 1)
	a := w.sit(0, "delay=2ms", vsync(60, 0), lockstep.Config{})
	w.sit(1, "delay=2ms", vsync(60, 0), lockstep.Config{})
	a.cost = 8 * ms
	w.watch(2*time.Second, 0)
	a.freeze(time.Second)
	w.Run(time.Second + 50*ms)
	a.reset()
	w.Run(3 * time.Second)
	require.GreaterOrEqual(t, a.fps(), 57.0)
	require.Zero(t, a.forced())
	require.InDelta(t, int(w.q.Status().Confirmed), int(a.last.Tick), 3)
}

func TestACheapGameKeepsItsDelayWhateverElseMakesFramesLate(t *testing.T) {
	for name, l := range map[string]loop{
		"a few drops": dropping(0.02), "many drops": dropping(0.3), "45 Hz": vsync(45, 3*ms), "20 Hz": vsync(20, 2*ms),
		"12 Hz": vsync(12, 6*ms),
	} {
		for seed := range seeds.Count(t, 2) {
			w, a := heavyDuel(t, seed, 0, vsync(60, 0), lockstep.Config{Input: []func(lockstep.Tick, int, []byte){pad, noise}[seed%2]})
			w.watch(0, 2*time.Second, a)
			a.run(l)
			w.watch(time.Second, 15*time.Second, a)
			require.Equal(t, 2, a.longestDelay, "%s, seed %d", name, seed)
		}
	}
}

func TestTheDelayFollowsTheCostOfStepsThroughOtherDroppedFrames(t *testing.T) {
	w, a := heavyDuel(t, 1, 0, dropping(0.03), lockstep.Config{})
	w.watch(0, 3*time.Second, a)
	a.cost = 7 * ms
	w.watch(3*time.Second, 20*time.Second, a)
	require.Greater(t, a.fps(), 56.5, "of 58")

	a.cost = 0
	w.Run(30 * time.Second)
	require.Equal(t, 2, a.last.Delay)
	require.Equal(t, lockstep.NoLag, a.last.LagCause)
}

func TestHeavyStepsMoveADelayOnlyWithinItsBounds(t *testing.T) {
	for most, delay := range map[int]lockstep.Delay{5: lockstep.FixedDelay(5), 6: lockstep.AdaptiveDelay(1, 6)} {
		w, a := heavyDuel(t, 1, 8*ms, vsync(60, 0), lockstep.Config{Delay: delay})
		w.watch(0, 10*time.Second, a)
		require.Equal(t, most, a.last.Delay)
		w.agree()
	}
}

func TestAClockGivesTheCostAndHoldsStepsToTheirBudget(t *testing.T) {
	w := duelWorld(t, 1)
	var spent time.Duration
	clock := func() time.Time { return w.Now().Add(spent) }
	a := w.sit(0, badLink, vsync(60, 0), lockstep.Config{Clock: clock, StepBudget: 4 * ms})
	w.sit(1, badLink, vsync(60, 0), lockstep.Config{})
	a.game.onStep = func(*mixer, *lockstep.Frame) { spent += ms }
	over := 0
	w.watch(2*time.Second, 0, a)
	a.afterUpdate = func(st lockstep.Status) {
		if st.Steps > 4 {
			over++
		}
		a.drawn(st)
	}
	w.Run(20 * time.Second)
	require.Equal(t, ms, a.last.StepCost)
	require.Less(t, over*100, a.frames)

	_, err := lockstep.NewSession(a, new(mixer), lockstep.Config{StepBudget: ms})
	require.ErrorIs(t, err, lockstep.ErrInvalidConfig)
}

func TestTheStatusOwnsToTheDelayOfALinkBeyondTheWindow(t *testing.T) {
	for _, delay := range []lockstep.Delay{{}, lockstep.FixedDelay(2)} {
		var sampled lockstep.Tick
		w := duelWorld(t, 1)
		a := w.sit(0, "delay=350ms", vsync(60, 0), lockstep.Config{Delay: delay, Input: func(tick lockstep.Tick, _ int, _ []byte) { sampled = tick }})
		w.sit(1, "delay=350ms", vsync(60, 0), lockstep.Config{Delay: delay})
		w.watch(3*time.Second, 5*time.Second, a)

		require.InDelta(t, int(sampled+1-a.last.Tick), a.last.Delay, 1)
		require.Greater(t, a.last.Delay, 24)
		require.Equal(t, lockstep.NetworkLag, a.last.LagCause)
		if stalled := a.last.StalledTicks - a.first.StalledTicks; delay == (lockstep.Delay{}) {
			require.Zero(t, stalled, "the default delay makes room")
		} else {
			require.InDelta(t, 300, stalled, 2)
		}
	}
}
