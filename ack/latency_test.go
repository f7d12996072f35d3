package ack

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A game is the outcome of some connections that each fed messages both ways.
type game struct {
	latency, queued    samples
	sent               int
	bytes, packets     float64 // for each message
	repeats, echoes    int     // of the last connection, at its end
	lossIn, lossOut    float64
	roundTrip, varying time.Duration
}

type gameSetup struct {
	profile  string
	delivery Delivery
	size     int           // 16 if zero
	period   time.Duration // a tick if zero
	length   time.Duration // 20 s if zero
	config   Config
	detour   func(at time.Duration) time.Duration
	drift    float64 // of one end's clock
}

func play(t *testing.T, connections int, s gameSetup) (g game) {
	if s.size == 0 {
		s.size = 16
	}
	if s.period == 0 {
		s.period = tick
	}
	if s.length == 0 {
		s.length = 20 * time.Second
	}
	for seed := range connections {
		p := newPair(t, s.profile, uint64(seed), s.config)
		p.detour, p.a.drift = s.detour, s.drift
		up, down := p.a.feed(s.delivery, s.size, s.period), p.b.feed(s.delivery, s.size, s.period)
		p.Run(s.length)
		g.bytes += float64(p.a.wireBytes + p.b.wireBytes)
		g.packets += float64(p.a.packets + p.b.packets)
		stats := p.a.Stats()
		g.repeats, g.echoes, g.lossIn, g.lossOut = stats.Repeats, stats.Echoes, stats.LossIn, stats.LossOut
		g.roundTrip, g.varying = stats.RTT, stats.Jitter
		up.timer.Stop()
		down.timer.Stop()
		p.Run(10 * time.Second)
		for _, f := range []*feed{up, down} {
			slices.Sort(f.order)
			require.Len(t, slices.Compact(f.order), len(f.latency), "a message arrived twice")
			g.sent += len(f.sentAt)
		}
		g.latency = slices.Concat(g.latency, up.latency, down.latency)
		g.queued = slices.Concat(g.queued, p.a.queued, p.b.queued)
	}
	if s.delivery.reliable() {
		require.Len(t, g.latency, g.sent)
	}
	g.bytes, g.packets = g.bytes/float64(g.sent), g.packets/float64(g.sent)
	return g
}

func TestTailLatencyAndBytesStayWithinBounds(t *testing.T) {
	for _, c := range []struct {
		gameSetup
		quantile float64
		latency  time.Duration
		bytes    float64 // on the wire, for each message
	}{
		{gameSetup{profile: "clean"}, 1, 30 * ms, 86},
		{gameSetup{profile: "loss5"}, 0.999, 78 * ms, 185},
		{gameSetup{profile: "loss5", length: 2 * time.Second}, 0.99, 76 * ms, 240},
		{gameSetup{profile: "loss20"}, 0.99, 70 * ms, 275},
		{gameSetup{profile: "outage"}, 0.98, 134 * ms, 200},
		{gameSetup{profile: "loss20", period: tick / 4, length: 5 * time.Second}, 0.99, 70 * ms, 240},
		{gameSetup{profile: "loss20", period: 3 * tick}, 0.97, 70 * ms, 320},
		{gameSetup{profile: "loss20", period: time.Second / 2, length: time.Minute}, 0.95, 70 * ms, 400},
		{gameSetup{profile: "loss5", size: 800}, 0.99, 70 * ms, 1750},
		{gameSetup{profile: "delay=100ms,jitter=30ms,loss=10%"}, 0.99, 140 * ms, 240},
		{gameSetup{profile: "delay=10ms,loss=40%"}, 0.99, 45 * ms, 360},
	} {
		g := play(t, seeds(4), c.gameSetup)
		assert.LessOrEqual(t, g.latency.quantile(c.quantile), c.latency, "%+v", c.gameSetup)
		assert.LessOrEqual(t, g.bytes, c.bytes, "%+v", c.gameSetup)
	}
}

func TestRedundancyBuildsNoQueueOnANarrowLink(t *testing.T) {
	for _, profile := range []string{"narrow", "delay=50ms,loss=20%,rate=120kbit", "delay=20ms,jitter=5ms,loss=10%,rate=64kbit"} {
		g := play(t, seeds(4), gameSetup{profile: profile})
		assert.Less(t, g.queued.quantile(0.99), 50*ms, profile)
		assert.Less(t, g.latency.quantile(0.95), 100*ms, profile)
	}
}

func TestEchoesProtectUnreliableMessagesAndNeverDoubleThem(t *testing.T) {
	g := play(t, seeds(2), gameSetup{profile: "delay=50ms,loss=20%,duplicate=5%,reorder=5%", delivery: Unreliable})
	assert.Greater(t, float64(len(g.latency))/float64(g.sent), 0.97)
}

func TestSteadyAcksRideOnDataInFiveBytes(t *testing.T) {
	p := newPair(t, "delay=30ms,jitter=3ms", 1, Config{})
	up := p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	p.Run(5 * time.Second)
	packets, messages := p.a.packets, len(up.sentAt)
	const framing = 2
	p.a.drop = func(_ PacketNumber, payload []byte) bool {
		require.LessOrEqual(t, len(payload), 5+framing+16)
		return false
	}
	p.Run(20 * time.Second)
	assert.Equal(t, len(up.sentAt)-messages, p.a.packets-packets)
}

func TestAlikeMessagesAreCodedAgainstEachOther(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	got, state := p.b.collect(), p.a.random(64)
	var want []Message
	for i := range 50 {
		state[i]++
		want = append(want, Message{Channel: uint8(i % 2), Data: slices.Clone(state)})
		p.a.send(want[i])
	}
	p.a.flush()
	p.Run(30 * ms)
	assert.Equal(t, want, *got)
	assert.Less(t, p.a.wireBytes, 50*64/4)
}

func TestTheApplicationCanCapOrFixRedundancy(t *testing.T) {
	for _, c := range []struct {
		profile         string
		redundancy      Redundancy
		repeats, echoes int
	}{
		{"loss20", Redundancy{Mode: Fixed}, 0, 0},
		{"loss20", Redundancy{Mode: Capped, Repeats: 2, Echoes: 1}, 2, 1},
		{"clean", Redundancy{Mode: Capped, Repeats: 2, Echoes: 1}, 0, 0},
		{"clean", Redundancy{Mode: Fixed, Repeats: 99, Echoes: 99}, 15, 3},
		{"clean", Redundancy{Mode: Fixed, Repeats: -1, Echoes: -1}, 0, 0},
	} {
		g := play(t, 1, gameSetup{profile: c.profile, length: 10 * time.Second, config: Config{Redundancy: c.redundancy}})
		assert.Equal(t, []int{c.repeats, c.echoes}, []int{g.repeats, g.echoes}, "%+v", c)
		assert.InDelta(t, 1+c.echoes, g.packets, 0.25, "%+v", c)
	}
}

func TestStatisticsDescribeTheLink(t *testing.T) {
	g := play(t, 1, gameSetup{profile: "loss20"})
	assert.InDelta(t, 0.2, g.lossIn, 0.06)
	assert.InDelta(t, 0.2, g.lossOut, 0.06)
	assert.InDelta(t, 105*ms, g.roundTrip, float64(10*ms))
	assert.InDelta(t, 7*ms, g.varying, float64(4*ms))
}

func TestASlowPollerDoesNotInflateTheRoundTrip(t *testing.T) {
	p := newPair(t, "delay=500us", 1, Config{})
	up := p.a.feed(Reliable, 16, tick)
	p.b.limit = 0 // it sends only when it polls
	p.Every(50*ms, func() {
		p.b.limit = fullPayload
		p.b.pump()
		p.b.limit = 0
	})
	p.Run(5 * time.Second)
	s := p.a.Stats()
	assert.InDelta(t, ms, s.RTT, float64(fineDelay))
	assert.Zero(t, s.QueueDelay)
	assert.Zero(t, s.PacketsLost)
	assert.Equal(t, ms/2, up.latency.quantile(1))
}

func TestSilenceBringsFewerPacketsAndNoCopies(t *testing.T) {
	p := newPair(t, "clean", 1, Config{})
	p.a.feed(Reliable, 16, tick)
	p.Run(5 * time.Second)
	before := p.a.Stats()
	p.b.drop = func(PacketNumber, []byte) bool { return true }
	p.Run(3 * time.Second)
	after := p.a.Stats()
	assert.Less(t, after.PacketsSent-before.PacketsSent, uint64(60))
	assert.Equal(t, before.RedundantBytes, after.RedundantBytes)
}

func TestUnreliableOverloadDoesNotGrowTheQueueWithoutEnd(t *testing.T) {
	p := newPair(t, "delay=30ms,rate=100kbit,queue=60s", 1, Config{})
	up := p.a.feed(Unreliable, 1000, tick) // five times what fits
	p.Run(3 * time.Minute)
	assert.Less(t, up.latency.quantile(1), 4*time.Second)
	assert.Greater(t, len(up.latency)*1000/180, 100_000/8*3/4, "the link stays in use")
}

func TestAPathThatGetsMuchLongerIsNotStalledForEver(t *testing.T) {
	for _, size := range []int{16, 1000} {
		p := newPair(t, "clean", 1, Config{})
		up := p.a.feed(Unreliable, size, tick)
		p.Run(2 * time.Second)
		p.setLink("delay=300ms", 1)
		p.Run(12 * time.Second)
		before := len(up.latency)
		p.Run(time.Second)
		assert.InDelta(t, 60, len(up.latency)-before, 1)
		assert.Equal(t, 300*ms, up.latency[before:].quantile(1))
	}
}
