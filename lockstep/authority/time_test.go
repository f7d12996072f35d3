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

// A watched playout is asked for its moment on every tick, as a game that draws does.
type watched struct {
	authority.Playout
	tick        lockstep.Tick // of the true clock
	drawn, back authority.Moment
}

func (w *watched) run(ticks int, arrivals func() []lockstep.Tick) {
	for range ticks {
		w.tick++
		now := epoch.Add(time.Duration(w.tick) * period)
		for _, tick := range arrivals() {
			w.Observe(now, tick)
		}
		moment := w.Moment(now)
		w.back = max(w.back, w.drawn-moment)
		w.drawn = moment
	}
}

func (w *watched) behind() float64 { return float64(authority.MomentOf(w.tick)-w.drawn) / 256 }

func (w *watched) late(by ...lockstep.Tick) func() []lockstep.Tick {
	return func() (ticks []lockstep.Tick) {
		for _, late := range by {
			ticks = append(ticks, w.tick-late)
		}
		return ticks
	}
}

func TestStatesThatWereHeldUpNeverRunDrawnTimeBackwards(t *testing.T) {
	for _, held := range [][]lockstep.Tick{{45}, {31}, {190}, {90, 89, 88, 87, 86, 85, 60, 40}} {
		w := &watched{tick: 100}
		w.run(30, w.late(0))
		for range 3 {
			w.run(200, w.late())
			w.run(1, w.late(held...))
		}
		w.run(100, w.late())
		assert.Zero(t, w.back, held)
		assert.InDelta(t, 8, w.behind(), 0.1, held)
	}
}

func TestDrawnTimeGoesBackToAHostThatLostTime(t *testing.T) {
	w := &watched{tick: 100}
	w.run(30, w.late(0))
	w.run(120, w.late())
	w.run(20, w.late(120))
	assert.InDelta(t, 128, w.behind(), 0.1)
}

func TestBothSidesPlaceRestsAndTeleportsAlike(t *testing.T) {
	var drawn authority.Interpolator[float64]
	var judged authority.History[float64]
	for tick, x := range map[lockstep.Tick]float64{0: 0, 12: 30, 15: 1000, 18: 1030} {
		drawn.Add(tick, x)
		judged.Record(tick, func(state *float64) { *state = x })
	}
	drawn.Teleport(14)
	drawn.Rest(9)
	judged.Rest(9)
	judged.Teleport(14)
	for moment, want := range map[authority.Moment]float64{
		authority.MomentOf(5): 0, authority.MomentOf(9): 0, authority.MomentOf(10): 10,
		authority.MomentOf(14) - 1: 30, authority.MomentOf(14): 1000, authority.MomentOf(16): 1010,
	} {
		seen, _ := drawn.At(moment)
		then, _ := judged.Rewind(moment)
		assert.InDelta(t, want, mixed(seen), 1e-9)
		assert.InDelta(t, want, mixed(then), 1e-9)
		assert.False(t, seen.Clamped || then.Clamped)
	}
}

func TestABodyIsDrawnOnlyWhileItExists(t *testing.T) {
	var in authority.Interpolator[float64]
	exists := func(moment authority.Moment) bool { _, ok := in.At(moment); return ok }
	in.Add(5, 1)
	in.Appear(5)
	in.Vanish(9)
	assert.False(t, exists(authority.MomentOf(5)-1))
	assert.True(t, exists(authority.MomentOf(5)))
	assert.True(t, exists(authority.MomentOf(9)-1))
	assert.False(t, exists(authority.MomentOf(9)))
	in.Reset()
	in.Add(5, 1)
	assert.True(t, exists(0) && exists(authority.MomentOf(9)))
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
	h := authority.History[[]lockstep.Tick]{Window: 30}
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
