package ack

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// transfer sends total bytes on channel 7, and returns how long they took.
func (e *end) transfer(total, size int) time.Duration {
	p, received, start := e.pair, 0, e.pair.Elapsed()
	others := e.peer.deliver
	e.peer.deliver = func(m Message) bool {
		if m.Channel == 7 {
			received += len(m.Data)
			return false
		}
		return others(m)
	}
	for range total / size {
		e.send(Message{Channel: 7, Data: e.random(size)})
	}
	e.flush()
	require.True(p.tb, p.RunUntil(5*time.Minute, func() bool { return received == total }))
	e.peer.deliver = others
	return p.Elapsed() - start
}

func TestBulkUnderRandomLossIsQuickAndLeavesInputWithinATick(t *testing.T) {
	for _, size := range []int{32, 1000, 320_000} {
		var alone, beside samples
		for seed := range seeds(6) {
			p := newPair(t, "delay=50ms,jitter=10ms,loss=5%,rate=2mbit", uint64(seed), Config{})
			input := p.a.feed(Reliable, 16, tick)
			p.b.feed(Reliable, 16, tick)
			p.Run(time.Duration(seed%2) * 5 * time.Second)
			before := len(input.latency)
			assert.Less(t, p.a.transfer(320_000, size), 3*time.Second)
			alone, beside = append(alone, input.latency[:before]...), append(beside, input.latency[before:]...)
		}
		assert.Less(t, beside.quantile(0.5), alone.quantile(0.5)+tick)
		assert.Less(t, beside.quantile(0.98), alone.quantile(0.98)+tick)
	}
}

func TestBulkAloneSpendsUnderFiveRoundTripsOnFindingAFastLinksRate(t *testing.T) {
	const ownTime, roundTrip = 370 * ms, 60 * ms // of 4 MiB with its headers, and its way there
	p := newPair(t, "clean,rate=100mbit", 1, Config{})
	p.b.deliver = discard{}.Deliver
	assert.Less(t, p.a.transfer(4<<20, 16<<10), ownTime+5*roundTrip)
}

func TestBulkUsesMostOfTheLink(t *testing.T) {
	for _, c := range []struct {
		profile string
		goodput int     // bits a second, at least
		loss    float64 // at most
	}{
		{"delay=10ms,rate=20mbit", 17_000_000, 0},
		{"delay=150ms,rate=256kbit", 220_000, 0.02},
		{"delay=50ms,jitter=10ms,loss=20%,rate=5mbit", 2_800_000, 0.23},
		{"delay=30ms,rate=5mbit,queue=3ms", 3_800_000, 0.25}, // it drops before it queues
	} {
		p := newPair(t, c.profile, 1, Config{})
		const seconds, size = 10, 10_000
		assert.Less(t, p.a.transfer(c.goodput/8*seconds/size*size, size), seconds*time.Second, c.profile)
		s := p.a.Stats()
		assert.LessOrEqual(t, float64(s.PacketsLost)/float64(s.PacketsSent), c.loss, c.profile)
	}
}

func TestBulkRecoversWhenThePathGetsLonger(t *testing.T) {
	p := newPair(t, "delay=10ms,rate=2mbit", 1, Config{})
	p.a.transfer(200_000, 10_000)
	p.setLink("delay=60ms,rate=2mbit", 1)
	p.a.transfer(1_000_000, 10_000)
	assert.Less(t, p.a.transfer(1_000_000, 10_000), 5*time.Second)
}

func TestAQueueTheOtherWayDoesNotSlowBulk(t *testing.T) {
	p := newPair(t, "delay=20ms,rate=2mbit", 1, Config{})
	p.a.transfer(200_000, 10_000)
	p.Every(100*ms, func() { p.b.link.Send(p.Elapsed(), 15_000) }) // 60 ms of somebody else's
	assert.Less(t, p.a.transfer(1_000_000, 10_000), 6*time.Second)
	assert.Less(t, p.a.queued.quantile(0.5), 60*ms)
}

func TestBulkBesideInputFindsAnyRateQuicklyAndKeepsTheQueueShort(t *testing.T) {
	for _, link := range []string{"clean", "delay=50ms,jitter=5ms,loss=2%", "wander,loss=5%"} {
		for _, c := range []struct{ mbit, bytes int }{{1, 1 << 20}, {10, 3 << 20}, {100, 6 << 20}} {
			profile := fmt.Sprintf("%s,rate=%dmbit", link, c.mbit)
			linkTime := time.Duration(c.bytes*8/c.mbit) * time.Microsecond
			var alone, beside samples
			for seed := range uint64(seeds(4)) {
				start := func() (*pair, *feed) {
					p := newPair(t, profile, seed, Config{})
					input := p.a.feed(Reliable, 16, tick)
					p.b.feed(Reliable, 16, tick)
					p.Run(3 * time.Second)
					input.latency = nil
					return p, input
				}
				p, input := start()
				took := p.a.transfer(c.bytes, c.bytes)
				assert.Less(t, took, linkTime*3/2+time.Second, "%s, seed %d", profile, seed)
				beside = append(beside, input.latency...)

				p, input = start()
				p.Run(took)
				alone = append(alone, input.latency...)
			}
			assert.LessOrEqual(t, beside.quantile(0.99), alone.quantile(0.99)+15*ms, profile)
		}
	}
}

func TestBulkGetsItsShareOfALinkThatOtherTrafficWouldFill(t *testing.T) {
	p := newPair(t, "narrow", 1, Config{})
	p.a.feed(Reliable, 16, tick)
	p.Run(10 * time.Second)
	assert.Less(t, p.a.transfer(20_000, 20_000), 20*time.Second)

	p = newPair(t, "delay=30ms,rate=1mbit", 1, Config{})
	p.a.feed(Reliable, 16, tick)
	p.a.flood(10)
	p.Run(5 * time.Second)
	assert.Less(t, p.a.transfer(200_000, 200_000), 10*time.Second)
}
