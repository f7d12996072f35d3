package budget

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	ms   = time.Millisecond
	tick = 16 * ms
)

// refreshes returns how long a frame with that much work lasts on a screen at the tick rate.
func refreshes(work time.Duration) time.Duration { return max((work + tick - 1).Truncate(tick), tick) }

func TestAGaugeFindsHowManyStepsFit(t *testing.T) {
	for _, c := range []struct {
		step, draw time.Duration
		want       int
	}{{ms, 0, Unlimited}, {3 * ms, 0, 5}, {3 * ms, 8 * ms, 2}, {8 * ms, 0, 2}, {12 * ms, 0, 1}} {
		g, dice := newGauge(tick), rand.New(rand.NewPCG(1, 1))
		for range 500 {
			steps := 1 + dice.IntN(2)*dice.IntN(10)
			g.observe(steps, refreshes(c.draw+time.Duration(steps)*c.step))
		}
		require.Equal(t, c.want, g.fits(), "%+v", c)
	}
}

func TestAGaugeDoesNotBlameStepsThatOnlyFollowLongFrames(t *testing.T) {
	for _, slowest := range []int{2, 8} {
		g, dice, steps := newGauge(tick), rand.New(rand.NewPCG(1, 1)), 0
		const frames = 100_000
		blamed := 0
		for range frames {
			ticks := 1 + dice.IntN(slowest)
			g.observe(steps, time.Duration(ticks)*tick)
			steps = ticks + dice.IntN(2)*dice.IntN(6)
			if g.fits() != Unlimited {
				blamed++
			}
		}
		require.Less(t, blamed, frames/500)
		require.Equal(t, Unlimited, g.fits())
	}
}

func TestAGaugeBlamesStepsInASpiralWhereEveryFrameIsLate(t *testing.T) {
	for seed := range uint64(20) {
		g, dice := newGauge(tick), rand.New(rand.NewPCG(seed, 1))
		g.suspicion = minSuspicion // as frames that were dropped at random leave it
		for frames := 0; g.fits() == Unlimited; frames++ {
			require.Less(t, frames, 40, "seed %d", seed)
			steps := 20 + dice.IntN(2)
			if g.wantsTrial() {
				g.beginTrial()
				steps = 8
			}
			g.observe(steps, refreshes(time.Duration(steps*(5+dice.IntN(6)))*ms))
		}
	}
}

func TestWhenEveryFrameIsAlikeTrialsShowWhetherTheStepsAreToBlame(t *testing.T) {
	for heavy, took := range map[bool]func(steps int) time.Duration{
		true:  func(steps int) time.Duration { return refreshes(time.Duration(steps) * 3 * ms) },
		false: func(int) time.Duration { return 2 * tick },
	} {
		b, trials := New(tick, 0), 0
		for i := 0; i < 200 && b.Cost() == 0; i++ {
			w := Work{Replayed: 6, Fresh: 2, Delay: 2}
			if b.Plan(2, Settled).Trial {
				w.Replayed = 0
				trials++
			}
			b.Did(w)
			b.Passed(took(w.steps()), took(w.steps()))
		}
		require.Equal(t, heavy, b.Cost() > 0)
		require.LessOrEqual(t, trials, 5)
	}
}

func TestCatchingUpSpeedsUpUntilAFrameIsLate(t *testing.T) {
	for step, want := range map[time.Duration][]int{0: {4, 8, 16, 32}, 3 * ms: {4, 8, 4, 4}, 8 * ms: {4, 2, 2, 2}} {
		b := New(tick, 0)
		var strides []int
		for range want {
			fresh := b.Plan(1, Settled).Fresh(0)
			strides = append(strides, fresh)
			b.Did(Work{Fresh: fresh, Left: 100})
			took := refreshes(time.Duration(fresh) * step)
			b.Passed(took, took)
		}
		require.Equal(t, want, strides)
	}
}

func TestTheNeededDelayLeapsOnlyAsFarAsTheLinkExplains(t *testing.T) {
	b := New(tick, 3*ms)
	for range 6 {
		b.Did(Work{Replayed: 12, Fresh: 1, Delay: 2, Lateness: 7, Took: 13 * ms})
		b.Passed(tick, tick)
	}
	require.InDelta(t, 7-2+3*b.ticks(coverGain), b.Need(), 0.01, "three leaps, and three small gains")
}

func TestARollbackBetweenSlowTicksHasTheWholeFrame(t *testing.T) {
	for fresh, fits := range []bool{true, false} {
		b := New(100*ms, 0)
		for range 30 {
			b.Did(Work{Replayed: 1, Fresh: fresh, Delay: 1, Lateness: 2, Took: time.Duration(1+fresh) * 10 * ms})
			b.Passed(tick, tick)
		}
		require.Equal(t, fits, b.Need() < 1, "with %d new ticks", fresh)
	}
}

func TestTheNeededDelayFollowsUsualRollbacksAndNotARareOne(t *testing.T) {
	b := New(tick, 3*ms)
	play := func(frames, replayed int) {
		for range frames {
			b.Did(Work{Replayed: replayed, Fresh: 1, Delay: 2, Lateness: 9, Took: time.Duration(replayed+1) * ms})
			b.Passed(tick, tick)
		}
	}
	play(100, 2)
	play(1, 12)
	require.InDelta(t, 2+b.ticks(coverGain), b.Need(), 0.01)
	play(10, 7)
	require.InDelta(t, 7, b.Need(), 0.01, "which leaves rollbacks of 2")
	require.Equal(t, [3]int{1, 0, 2}, [3]int{b.Plan(1, Settled).Fresh(7), b.Plan(1, Growing).Fresh(7), b.Plan(1, Fixed).Fresh(7)})
	play(700, 0)
	require.Less(t, b.Need(), 2.0)
}
