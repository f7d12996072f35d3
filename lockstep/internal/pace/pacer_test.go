package pace

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A follower is a Pacer that is moved a tick at a time.
type follower struct {
	Pacer
	ticks            float64
	slowest, fastest float64 // the simulation's speed in the latest run
}

// run moves for that many ticks, with inputs due shift ticks earlier than at first.
func (f *follower) run(ticks int, shift, delay float64) {
	f.slowest, f.fastest = 1, 1
	for range ticks {
		before, running := f.input()-f.Delay(), f.Running()
		f.ticks++
		f.Move(1, Goal{Input: f.ticks + shift, Delay: delay})
		if speed := f.input() - f.Delay() - before; running {
			f.slowest, f.fastest = min(f.slowest, speed), max(f.fastest, speed)
		}
	}
}

func TestAPacerFollowsEachSizeOfChangeInItsOwnWay(t *testing.T) {
	for name, c := range map[string]struct{ shift, inputAtOnce, slowest, fastest float64 }{
		"noise":          {0.3, 0, 1, 1},
		"a little later": {2, 0, 1, 1 + gentleSlew},
		"suddenly later": {10, 10, 1, 1 + briskSlew},
		"suddenly early": {-10, 0, 1 - briskSlew, 1},
		"a jump":         {100, 100, 1, 1},
	} {
		f := follower{Pacer: NewPacer(rules.Timebase())}
		f.run(100, 0, 2)
		f.run(1, c.shift, 2)
		require.InDelta(t, c.inputAtOnce, f.input()-f.ticks, briskSlew+1e-6, name)
		f.run(2000, c.shift, 2)
		require.InDelta(t, c.slowest, f.slowest, 0.004, name)
		require.InDelta(t, c.fastest, f.fastest, 0.004, name)
		require.InDelta(t, c.shift, f.input()-f.ticks, 0.41, name)
		require.InDelta(t, 2, f.Delay(), 1e-6, name)
	}
}

func TestAPacerHidesInputsThatAreLateOnlyForAMoment(t *testing.T) {
	f := follower{Pacer: NewPacer(rules.Timebase())}
	f.run(100, 0, 2)
	for _, shift := range []float64{10, 0} {
		f.run(30, shift, 2)
		require.InDelta(t, 0, f.fastest-f.slowest, 1e-6)
		require.InDelta(t, 2+shift, f.Delay(), 1e-6)
	}
}

func TestANewDelayLeavesTheInputsAlone(t *testing.T) {
	f := follower{Pacer: NewPacer(rules.Timebase())}
	f.run(100, 0, 2)
	require.False(t, f.FellBehind(3))
	f.run(10, 0, 8)
	require.InDelta(t, 1-briskSlew, f.Pace(), 1e-6)
	require.True(t, f.FellBehind(3))
	require.InDelta(t, 6, f.Delay(), 1e-6)
	f.run(30, 0.2, 8)
	target, _ := f.Target()
	require.EqualValues(t, [2]int{140, 141 - 8}, [2]int{int(f.InputTick()), int(target)})
}

func TestACadenceTakesWobbleOutOfABeatAndPassesOtherTimesThrough(t *testing.T) {
	for refresh, beat := range map[time.Duration]float64{10 * ms: 1, 5 * ms: 0.5, 20 * ms: 2, 7 * ms: 0, 13 * ms: 0} {
		c, dice := NewCadence(rules.Timebase()), rand.New(rand.NewPCG(1, 1))
		var late time.Duration
		for i := range 1000 {
			was := late
			late = time.Duration(dice.Int64N(int64(2 * ms)))
			elapsed := refresh + late - was
			want := beat
			if beat == 0 {
				want = rules.Timebase().Ticks(elapsed)
			}
			if passed := c.Smooth(elapsed); i > 300 {
				require.InDelta(t, want, passed, 0.01, "%v, frame %d", refresh, i)
			}
		}
	}
}

func TestACadenceAllowsASlowScreenWobbleOfMoreThanHalfATick(t *testing.T) {
	c := NewCadence(rules.Timebase())
	for i := range 200 {
		wobble := time.Duration(i%3-1) * 6 * ms
		if passed := c.Smooth(40*ms + wobble); i > 100 {
			require.InDelta(t, 4, passed, 1e-9)
		}
	}
}

func TestACadenceSendsEarlyForASlowLoopAndNotForAHitch(t *testing.T) {
	c := NewCadence(rules.Timebase())
	for _, elapsed := range []time.Duration{10 * ms, 10 * ms, 10 * ms, time.Second, 10 * ms, 100 * ms} {
		c.Smooth(elapsed)
	}
	require.InDelta(t, 0.5+0.4, c.Margin(4), 1e-6)
	require.Equal(t, 1, c.Copies(4))
	c.Smooth(100 * ms)
	require.InDelta(t, 8+0.4, c.Margin(4), 1e-6)
	require.Equal(t, maxCopies, c.Copies(4))
}

func TestAPacerRestsAfterATickHasGoneThereAndBack(t *testing.T) {
	f := follower{Pacer: NewPacer(rules.Timebase())}
	f.run(600, 0.9, 2)
	f.run(1500, -0.9, 2)
	require.Less(t, f.slowest, 1.0, "a first tick is given back at once")
	for !f.seesaw.resting() {
		require.Less(t, f.ticks, 4000.0)
		f.run(1, 0.9, 2)
	}

	f.run(int(f.base.Ticks(restTime))-1, -0.9, 2)
	require.InDelta(t, 1, f.slowest, 1e-9)
	f.run(2000, -0.9, 2)
	require.InDelta(t, -0.9, f.input()-f.ticks, 0.41, "a link that stays better is believed")
}
