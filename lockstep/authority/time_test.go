package authority_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
)

var epoch = time.Unix(1e9, 0)

func TestPacerNeverDrifts(t *testing.T) {
	var s authority.Pacer
	steps := 0
	for at := time.Duration(0); at <= time.Hour; at += 6250 * time.Microsecond {
		steps += s.Advance(epoch.Add(at))
	}
	assert.Equal(t, 60*3600, steps)
	assert.Zero(t, s.Fraction())
}

func TestPacerCapsCatchUpAndCountsWhatItDropped(t *testing.T) {
	s := authority.Pacer{TickRate: 100, MaxCatchUp: 5}
	s.Advance(epoch)
	assert.Equal(t, 5, s.Advance(epoch.Add(50*time.Millisecond)))
	assert.Equal(t, 5, s.Advance(epoch.Add(2054*time.Millisecond)))
	assert.Equal(t, authority.PacerStats{Steps: 10, Overruns: 1, Dropped: 1950 * time.Millisecond}, s.Stats())
	assert.InDelta(t, 0.4, s.Fraction(), 1e-9)
	assert.Equal(t, epoch.Add(2060*time.Millisecond), s.Deadline())
}

func TestPacerSurvivesAClockThatJumps(t *testing.T) {
	var s authority.Pacer
	s.Advance(epoch)
	assert.Zero(t, s.Advance(epoch.Add(-24*time.Hour)))
	assert.Zero(t, s.Advance(s.Deadline().Add(-1)))
	assert.Equal(t, 1, s.Advance(s.Deadline()))
	assert.Equal(t, 8, s.Advance(epoch.AddDate(200, 0, 0)))
}

func mixed(b authority.Blend[float64]) float64 { return b.Mix(*b.From, *b.To) }

func TestInterpolatorBridgesLostAndReorderedStates(t *testing.T) {
	in := authority.Interpolator[float64]{States: 4}
	_, ok := in.At(0)
	assert.False(t, ok)
	for _, tick := range []lockstep.Tick{3, 0, 18, 9, 9, 6, 1} {
		in.Add(tick, float64(tick*tick))
	}
	for moment, want := range map[authority.Moment]float64{
		authority.MomentOf(1):     9, // the states of ticks 0 and 1 made way
		authority.MomentOf(6):     36,
		authority.MomentOf(9) / 2: 22.5,
		authority.MomentOf(12):    162,
		authority.MomentOf(50):    324,
	} {
		blend, _ := in.At(moment)
		assert.InDelta(t, want, mixed(blend), 1e-9)
	}
	in.Reset()
	_, ok = in.At(0)
	assert.False(t, ok)
}

func TestPlayoutFollowsAHostThatPausedOrDrifts(t *testing.T) {
	p := authority.Playout{TickRate: 100, Delay: 5}
	now, tick := epoch, lockstep.Tick(1000)
	behind := func(ticks int, period time.Duration) float64 {
		var moment authority.Moment
		for range ticks {
			now, tick = now.Add(period), tick+1
			p.Observe(now, tick)
			moment = p.Moment(now)
		}
		return float64(authority.MomentOf(tick)-moment) / float64(authority.MomentOf(1))
	}
	assert.InDelta(t, 5, behind(10, 10*time.Millisecond), 0.01)
	assert.InDelta(t, 5, behind(1, 3*time.Second), 0.01)
	assert.InDelta(t, 5, behind(5000, 10100*time.Microsecond), 0.5)
}

func TestRewindIsClampedToTheWindow(t *testing.T) {
	h := authority.History[float64]{Window: 10}
	_, ok := h.Rewind(0)
	require.False(t, ok)
	for tick := lockstep.Tick(0); tick <= 100; tick += 2 {
		h.Record(tick, func(x *float64) { *x = float64(tick) })
	}
	for seen, want := range map[authority.Moment]struct {
		x       float64
		clamped bool
	}{
		authority.MomentOf(95) + 64: {95.25, false},
		authority.MomentOf(90):      {90, false},
		authority.MomentOf(100):     {100, false},
		authority.MomentOf(85):      {90, true},
		math.MinInt64:               {90, true},
		math.MaxInt64:               {100, true},
	} {
		blend, _ := h.Rewind(seen)
		assert.InDelta(t, want.x, mixed(blend), 1e-9)
		assert.Equal(t, want.clamped, blend.Clamped)
	}
}

func TestHistoryReusesTheBuffersOfExpiredStates(t *testing.T) {
	var h authority.History[[]lockstep.Tick]
	var tick lockstep.Tick
	record := func() {
		for range 100 {
			tick++
			h.Record(tick, func(boxes *[]lockstep.Tick) { *boxes = append((*boxes)[:0], tick) })
		}
	}
	assert.Zero(t, testing.AllocsPerRun(1, record))
	blend, _ := h.Rewind(0)
	assert.Equal(t, []lockstep.Tick{170}, *blend.From)
}
