package lockstep_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/udp/netsim"
)

// timeLost runs the world for d, and returns how much of that the match stood still.
func (w *world) timeLost(d time.Duration) time.Duration {
	before := w.q.Status().Confirmed
	w.Run(d)
	return d - time.Duration(w.q.Status().Confirmed-before)*w.rules.TickDuration()
}

func TestAStallerUnderWaitCostsTheOthersNoMoreThanTheLimit(t *testing.T) {
	const limit, period = 5 * time.Second, 2 * time.Minute
	rules := padRules(3)
	rules.Late = lockstep.Wait
	for _, stall := range []time.Duration{200 * ms, 2 * time.Second, 9 * time.Second} {
		lost := func(policy lockstep.Policy) (*world, time.Duration, *[]byte) {
			memo := new([]byte)
			w := newWorld(t, "delay=20ms", lockstep.SequencerConfig{Rules: rules, Policy: policy, OnMemo: func(m []byte) { *memo = m }})
			for seat := range rules.Seats {
				w.seat(seat, lockstep.Config{})
			}
			w.reach(30)
			w.Every(stall+700*ms, func() { w.players[2].freeze(stall) })
			return w, w.timeLost(period), memo
		}
		_, unlimited, _ := lost(lockstep.Policy{})
		w, limited, memo := lost(lockstep.Policy{HoldLimit: limit})
		t.Logf("stalls of %v cost %v, and %v with the limit", stall, unlimited, limited)
		assert.Greater(t, unlimited, 2*limit)
		assert.InDelta(t, limit, limited, float64(time.Second))

		w.rebuild(*memo)
		w.Run(stall + 3*time.Second)
		assert.Less(t, w.timeLost(30*time.Second), time.Second, "a rebuild gives it no more")
		w.players[0].freeze(2 * time.Second)
		assert.Greater(t, w.timeLost(3*time.Second), 1500*ms, "the others are still waited for")
	}
}

func TestAHostsPausesEndAtTheLimit(t *testing.T) {
	w := newWorld(t, "delay=20ms", lockstep.SequencerConfig{Rules: padRules(2), Policy: lockstep.Policy{HoldLimit: 10 * time.Second}})
	host, guest := w.host(), w.seat(1, lockstep.Config{})
	w.reach(30)
	var griefing *netsim.Timer
	griefing = w.NewTimer(func() {
		_ = host.Pause() // refused while it is paused
		griefing.Reset(100 * ms)
	})
	griefing.Reset(0)
	assert.InDelta(t, 9500*ms, w.timeLost(time.Minute), float64(500*ms))
	griefing.Stop()

	require.NoError(t, guest.Pause())
	w.phase(lockstep.Paused)
	assert.Equal(t, time.Minute, w.timeLost(time.Minute), "a pause that everybody wants has no limit")

	require.NoError(t, host.End())
	w.phase(lockstep.Ended)
	require.NoError(t, host.Rematch())
	w.phase(lockstep.Running)
	require.NoError(t, host.Pause())
	w.phase(lockstep.Paused)
}
