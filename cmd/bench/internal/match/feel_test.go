package match

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/udp/netsim"
)

var duel = rig.Cell{Clients: 2, Seed: 1, Duration: time.Minute}

func TestAPressIsTimedUntilItFirstShowsRightlyOnTheOtherScreen(t *testing.T) {
	const frame = 20 * time.Millisecond
	var felt Felt
	eyes, now := newEyes(Spec{Seats: 2, Screen: Screen{Refresh: 50}}, 2, &felt), time.Unix(1, 0)
	eyes[0].sampled(now, 5, func(tick lockstep.Tick) []byte { return []byte{byte(tick / 5)} })

	for _, c := range []struct {
		guess byte
		st    lockstep.Status
	}{
		{0, lockstep.Status{Tick: 6}},
		{0, lockstep.Status{Tick: 7, Delay: 2}},
		{1, lockstep.Status{Tick: 9, Delay: 2, LastRollback: 2, Stats: lockstep.Stats{Rollbacks: 1}}},
		{1, lockstep.Status{Tick: 9, Delay: 5, LastRollback: 4, Stats: lockstep.Stats{Rollbacks: 2}}},
	} {
		now = now.Add(frame)
		eyes[1].stepped(&lockstep.Frame{Tick: 5, Inputs: []lockstep.Input{{Data: []byte{c.guess}}, {}}})
		eyes[1].drawn(now, now.Add(time.Millisecond), c.st, true)
	}
	felt.DepthGaps = depthGaps(eyes, 2)
	require.Equal(t, Feel{
		FramesPerS: 50, UnevenPerMinute: 1000, DelayMean: 3, ShowP50Ms: 61, ShowP99Ms: 61, ShowFloorMs: 40, RollbackGap: 3,
	}, felt.summarise(duel, netsim.Profile{Delay: frame}))
}

func TestTheFloorCountsADelayThatWanders(t *testing.T) {
	felt := Felt{Frames: 1, Watched: time.Second}
	feel := felt.summarise(duel, netsim.MustProfile("delay=30ms,wander=40ms"))
	require.InDelta(t, 2*(30+40/2), feel.ShowFloorMs, 6)
}
