package lockstep_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/seeds"
)

func TestSpikesForceInputsOnlyWhileTheyLast(t *testing.T) {
	const spike = 200 * ms
	for _, every := range []time.Duration{5 * time.Second, 1500 * ms} {
		for seed := range seeds.Count(t, 2) {
			w := duelWorld(t, seed)
			link := []string{goodLink, "delay=30ms,jitter=10ms,loss=3%"}[seed%2]
			a, other := w.sit(0, link, vsync(60, ms), lockstep.Config{}), w.sit(1, goodLink, vsync(60, ms), lockstep.Config{})
			w.watch(2*time.Second, 0, a, other)
			held := func() time.Duration { return max(spike-w.Elapsed()%every, 0) }
			w.delay(&a.conn.up, held)
			w.delay(&a.conn.down, held)

			between, forced, lagging := 0, 0, 0
			w.Every(tick60, func() {
				if w.Elapsed()%every > spike+100*ms {
					between++
					forced += w.forced.Len()
					lagging += w.q.Status().Lagging.Len()
				}
			})
			w.Run(40 * time.Second)

			where := fmt.Sprintf("every %v, seed %d", every, seed)
			require.Positive(t, a.last.Forced, where)
			require.Less(t, float64(forced)/float64(between), 0.002, where)
			require.Zero(t, lagging, where)
			require.Zero(t, other.last.Forced+other.last.StalledTicks, where)
			require.LessOrEqual(t, other.frames-other.ticks[1], 10, where)
		}
	}
}

func TestARiseInDelayForcesInputsForARoundTripAndALittleMore(t *testing.T) {
	for _, link := range []string{goodLink, "delay=55ms,jitter=10ms,loss=5%"} {
		for _, rise := range []time.Duration{55 * ms, 75 * ms, 130 * ms} {
			for seed := range seeds.Count(t, 4) {
				w := duelWorld(t, seed)
				a := w.sit(0, link, vsync(60, ms), lockstep.Config{})
				w.sit(1, goodLink, vsync(60, ms), lockstep.Config{})
				w.watch(2*time.Second+time.Duration(seed)*13*ms, 0, a)
				trip := 2*a.profile.Delay + rise
				w.delay(&a.conn.up, func() time.Duration { return rise })
				if bothWays := seed%2 == 0; bothWays {
					w.delay(&a.conn.down, func() time.Duration { return rise })
					trip += rise
				}
				w.Run(4 * time.Second)

				where := fmt.Sprintf("%v more on %s, seed %d", rise, link, seed)
				require.LessOrEqual(t, time.Duration(a.last.Forced)*tick60, trip+300*ms, where)
				require.Positive(t, a.causes[lockstep.NetworkLag], where)
				require.Zero(t, a.causes[lockstep.MachineLag], where)
			}
		}
	}
}

func TestAFarPlayerLosesNoInputAtAStartOrAResume(t *testing.T) {
	for _, link := range []string{"delay=325ms", "delay=500ms,jitter=10ms"} {
		for seed := range seeds.Count(t, 2) {
			w := duelWorld(t, seed)
			far, near := w.sit(0, link, vsync(60, ms), lockstep.Config{}), w.sit(1, goodLink, vsync(60, ms), lockstep.Config{})
			w.reach(120)
			require.NoError(t, far.Pause())
			require.NoError(t, near.Pause())
			w.Run(2 * time.Second)
			require.NoError(t, near.Resume())
			w.reach(400)
			require.Zero(t, w.q.Status().Forced, "%s, seed %d", link, seed)
		}
	}
}
