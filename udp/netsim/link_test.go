package netsim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinkMatchesItsProbabilities(t *testing.T) {
	const packets = 100_000
	l := NewLink(MustProfile("delay=50ms,loss=20%,reorder=10%,duplicate=5%"), Up, 1)
	var copies [3]float64
	held := 0.0
	for i := range packets {
		now := time.Duration(i) * ms
		fate := l.Send(now, 100)
		copies[fate.Copies]++
		if fate.Copies > 0 && fate.At[0] > now+50*ms {
			held++
		}
	}
	assert.InDelta(t, 0.2, copies[0]/packets, 0.005)
	assert.InDelta(t, 0.05, copies[2]/(packets-copies[0]), 0.005)
	assert.InDelta(t, 0.1, held/(packets-copies[0]), 0.005)
}

func TestJitterSpreadsDelaysButKeepsOrder(t *testing.T) {
	l := NewLink(MustProfile("delay=50ms,jitter=10ms"), Down, 1)
	last, low, high := time.Duration(0), time.Hour, time.Duration(0)
	for now := time.Duration(0); now < time.Minute; now += 15 * ms {
		at := l.Send(now, 100).At[0]
		require.GreaterOrEqual(t, at, last)
		last, low, high = at, min(low, at-now), max(high, at-now)
	}
	assert.InDelta(t, 40.1, low.Seconds()*1000, 0.1)
	assert.InDelta(t, 59.9, high.Seconds()*1000, 0.1)
}

func TestOutagesDependOnTimeAndNotOnTraffic(t *testing.T) {
	p := MustProfile("outage")
	busy, quiet, back := NewLink(p, Up, 7), NewLink(p, Up, 7), NewLink(p, Down, 7)
	const samples = 1_000_000
	var dark, spells, bothDark float64
	was := false
	for i := range samples {
		now := time.Duration(i) * ms
		is := busy.Send(now, 100).Copies == 0
		if i%97 == 0 {
			require.Equal(t, is, quiet.Send(now, 100).Copies == 0)
		}
		if is {
			dark++
			if !was {
				spells++
			}
			bothDark += float64(1 - back.Send(now, 100).Copies)
		}
		was = is
	}
	assert.InDelta(t, 0.05, dark/samples, 0.005)
	assert.InDelta(t, 50, dark/spells, 5)
	assert.Less(t, bothDark/dark, 0.1, "the directions are independent")
}

func TestBottleneckQueuesThenDrops(t *testing.T) {
	l := NewLink(MustProfile("rate=80kbit,delay=5ms"), Up, 1)
	for wait := time.Duration(0); wait <= 200*ms; wait += 10 * ms {
		assert.Equal(t, Fate{Copies: 1, At: [2]time.Duration{wait + 15*ms}, Queued: wait}, l.Send(0, 100))
	}
	assert.Equal(t, Fate{Overflow: true}, l.Send(0, 100))
	assert.Zero(t, l.Send(time.Second, 100).Queued)
}

func TestTraceSharesSlotsWastesIdleOnesAndWraps(t *testing.T) {
	p := MustProfile(writeTrace(t, "10\n20\n100\n", "7\n"))
	l := NewLink(p, Up, 1)
	for _, step := range []struct {
		now, leaves time.Duration
		size        int
	}{
		{0, 10 * ms, 1000}, {0, 10 * ms, 500}, {0, 20 * ms, 1}, {21 * ms, 100 * ms, 1000},
		{100 * ms, 110 * ms, 1000}, {300 * ms, 300 * ms, 100}, {301 * ms, 310 * ms, 100},
	} {
		fate := l.Send(step.now, step.size)
		assert.Equal(t, step.leaves, fate.At[0])
		assert.Equal(t, step.leaves-step.now, fate.Queued)
	}
	assert.Equal(t, 7*ms, NewLink(p, Down, 1).Send(0, 100).At[0])
}
