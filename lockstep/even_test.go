package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
)

func TestNearlyEveryFrameRunsTheSameNumberOfTicks(t *testing.T) {
	for name, c := range map[string]struct {
		loop  loop
		ticks lockstep.Tick
		drift int // the uneven frames in a minute that the rates force
	}{
		"60 Hz":                {vsync(60, 2*ms), 1, 0},
		"59.94 Hz":             {vsync(59.94, 2*ms), 1, 4},
		"29.97 Hz":             {vsync(29.97, 2*ms), 2, 4},
		"fixed rate on 144 Hz": {fixedRate(144, 2*ms), 1, 1},
	} {
		for _, link := range []string{goodLink, badLink} {
			for seed := range seeds.Count(t, 2) {
				w := duelWorld(t, seed)
				a := w.sit(0, link, c.loop, lockstep.Config{})
				w.sit(1, []string{link, "clean"}[seed%2], vsync(60, ms), lockstep.Config{})
				w.watch(time.Second, time.Minute, a)

				where := fmt.Sprintf("%s on %s, seed %d", name, link, seed)
				require.LessOrEqual(t, a.frames-a.ticks[c.ticks], c.drift+10, where)
				require.InDelta(t, 1, a.slowest, 0.01, where)
				require.InDelta(t, 1, a.fastest, 0.01, where)
				require.Equal(t, 2, a.longestDelay, where)
			}
		}
	}
}

func TestALinkThatWaversDoesNotMakeStepsUneven(t *testing.T) {
	const drift = 4
	for seed := range seeds.Count(t, 7) {
		w, l := duelWorld(t, seed), vsync(59.94, 2*ms)
		a, b := w.sit(0, "wander", l, lockstep.Config{}), w.sit(1, "wander", l, lockstep.Config{})
		w.watch(time.Second, time.Minute, a, b)
		require.LessOrEqual(t, max(a.frames-a.ticks[1], b.frames-b.ticks[1]), drift+10, "seed %d", seed)
	}
}

func TestAGameThatTicksFasterThanItsScreenIsEvenToo(t *testing.T) {
	for _, rate := range []int{120, 240} {
		rules := padRules(2)
		rules.TickRate = rate
		w := newWorld(t, "clean", lockstep.SequencerConfig{Rules: rules})
		a := w.sit(0, goodLink, vsync(60, 2*ms), lockstep.Config{})
		w.sit(1, goodLink, vsync(60, 2*ms), lockstep.Config{})
		w.watch(3*time.Second, 20*time.Second, a)
		require.LessOrEqual(t, a.frames-a.ticks[lockstep.Tick(rate/60)], 3, "%d Hz: %v", rate, a.ticks)
	}
}

func TestDrawnTimeMovesAtTheReportedPace(t *testing.T) {
	for _, rate := range []float64{30, 59.94, 75, 90, 120, 144} {
		w := duelWorld(t, 1)
		a := w.sit(0, badLink, vsync(rate, 0), lockstep.Config{})
		w.sit(1, goodLink, vsync(60, 0), lockstep.Config{})
		w.watch(3*time.Second, 0, a)
		a.afterUpdate = func(st lockstep.Status) {
			moved := float64(st.Tick-a.last.Tick) + st.Fraction - a.last.Fraction
			require.InDelta(t, st.Pace, moved*rate/60, 0.002, "%v Hz", rate)
			a.drawn(st)
		}
		require.NoError(t, a.SetDelay(lockstep.FixedDelay(6)))
		w.Run(5 * time.Second)
		require.InDelta(t, 0.9, a.slowest, 0.01)
	}
}

func TestASlowScreenKeepsItsInputs(t *testing.T) {
	for _, rate := range []float64{20, 12, 8} {
		for _, link := range []string{goodLink, badLink} {
			for seed := range seeds.Count(t, 2) {
				w := duelWorld(t, seed)
				slow, other := w.sit(0, link, vsync(rate, 4*ms), lockstep.Config{}), w.sit(1, link, vsync(60, 0), lockstep.Config{})
				slow.conn.up.Echoes = false
				w.watch(0, 15*time.Second, slow, other)

				where := fmt.Sprintf("%v Hz on %s, seed %d", rate, link, seed)
				require.Less(t, slow.forced(), 0.01, where)
				require.Zero(t, other.last.Forced+other.last.StalledTicks, where)
				require.Zero(t, slow.last.StepCost, "the steps are not to blame: "+where)
				require.Equal(t, rate < 15, slow.last.LagCause == lockstep.MachineLag, where)
			}
		}
	}
}

// localGame plays on one goroutine, and returns a function that draws a frame after
// some time and says how many ticks the first player ran in it.
func localGame(t *testing.T, players int, roomFirst bool) (frame func(after time.Duration) lockstep.Tick) {
	now := time.Unix(1, 0)
	q, err := lockstep.NewSequencer(now, lockstep.SequencerConfig{Rules: padRules(players)})
	require.NoError(t, err)
	sessions := make([]*lockstep.Session, players)
	for seat := range sessions {
		transport, _, err := q.Loopback(now, lockstep.Attachment{Seats: lockstep.Seats(seat)})
		require.NoError(t, err)
		sessions[seat], err = lockstep.NewSession(transport, new(mixer), lockstep.Config{Input: pad})
		require.NoError(t, err)
	}
	return func(after time.Duration) lockstep.Tick {
		now = now.Add(after)
		before := sessions[0].Status().Tick
		if roomFirst {
			q.Advance(now)
		}
		for _, s := range sessions {
			_, err := s.Update(now)
			require.NoError(t, err)
		}
		if !roomFirst {
			q.Advance(now)
		}
		require.Zero(t, q.Status().Forced)
		return sessions[0].Status().Tick - before
	}
}

func TestALocalGameGoesOnAfterAHitchWithoutALeapOrAFreeze(t *testing.T) {
	for _, hitch := range []time.Duration{200 * ms, 500 * ms, 5 * time.Second} {
		for variant := range 4 {
			frame := localGame(t, 1+variant/2, variant%2 == 0)
			for range 300 {
				frame(tick60)
			}
			shown := map[lockstep.Tick]int{frame(hitch): 1}
			for range 179 {
				shown[frame(tick60)]++
			}
			require.Equal(t, 180, shown[1]+shown[2], "variant %d after %v: %v", variant, hitch, shown)
			require.LessOrEqual(t, shown[2], 6)
		}
	}
}
