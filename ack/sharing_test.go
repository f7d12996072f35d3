package ack

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func gameOn(t *testing.T, profile string, seed uint64) (*pair, *feed) {
	p := newPair(t, profile, seed, Config{})
	input := p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	p.Run(3 * time.Second)
	return p, input
}

func TestTransfersThatShareABottleneckAllFinishAndLeaveNoStandingQueue(t *testing.T) {
	const joiners, size = 8, 1 << 20
	const linkTime = joiners * size * 8 / 10 * time.Microsecond
	for seed := range uint64(seeds(2)) {
		p, bystander := gameOn(t, "delay=30ms,rate=10mbit", seed)
		finished := 0
		for i := range uint64(joiners) {
			q := p.beside(100*seed + i + 1)
			q.b.deliver = func(Message) bool { finished++; return false }
			q.a.feed(Reliable, 16, tick)
			q.b.feed(Reliable, 16, tick)
			p.Run(50 * ms)
			q.a.send(Message{Channel: 7, Data: q.a.random(size)})
		}
		bystander.latency = nil
		require.True(t, p.RunUntil(linkTime*5/2, func() bool { return finished == joiners }))
		assert.Less(t, bystander.latency.quantile(0.5), 80*ms)
		assert.Less(t, bystander.latency.quantile(0.99), 300*ms)
	}
}

func TestWhatWasSentBeforeDoesNotMakeBulkFloodTheLink(t *testing.T) {
	for name, before := range map[string]func(p *pair){
		"small transfers": func(p *pair) {
			for range 50 {
				p.a.transfer(8000, 8000)
				p.Run(200 * ms)
			}
		},
		"a burst, long ago": func(p *pair) {
			for range 10 {
				for range 40 {
					p.a.send(Message{Channel: 3, Delivery: Unreliable, Data: p.a.random(1000)})
				}
				p.a.flush()
				p.Run(tick)
			}
			p.Run(time.Minute)
		},
	} {
		p := newPair(t, "clean,rate=1mbit", 1, Config{})
		p.b.deliver = discard{}.Deliver
		before(p)
		lost := p.a.Stats().PacketsLost
		assert.Less(t, p.a.transfer(1<<20, 1<<20), 11*time.Second, name)
		assert.Less(t, p.a.Stats().PacketsLost-lost, uint64(20), name)
	}
}

func TestALostTrainDoesNotSlowLaterTransfers(t *testing.T) {
	p, _ := gameOn(t, "clean,rate=100mbit", 1)
	p.a.drop = dropAll
	p.AfterFunc(100*ms, func() { p.a.drop = nil })
	for range 2 {
		assert.Less(t, p.a.transfer(6<<20, 6<<20), 1750*ms)
		p.Run(time.Minute)
	}
}

func TestATrainHoldsTogetherIfTheCallerReadsTheClockForEachPacket(t *testing.T) {
	now := time.Unix(0, 0)
	c := New(now, Config{})
	c.SetRoute(now, Datagrams)
	require.NoError(t, c.Send(now, Message{Data: make([]byte, 1<<20)}))
	c.Flush(now)
	packets := 0
	for space := make([]byte, fullPayload); ; packets++ {
		now = now.Add(time.Microsecond)
		if _, n := c.NextPacket(now, space); n == 0 {
			break
		}
	}
	assert.Greater(t, packets, trainPackets/2)
}

func TestBurstsOfLossAreNotTakenForABottleneck(t *testing.T) {
	for _, profile := range []string{"outage", "delay=40ms,outage=15%,outage-mean=15ms", "delay=30ms,loss=45%"} {
		p, alone := gameOn(t, profile, 1)
		p.Run(time.Minute)

		p, input := gameOn(t, profile, 1)
		p.Every(tick, func() { p.a.send(Message{Channel: 3, Delivery: Unreliable, Data: p.a.random(600)}) })
		p.Run(time.Minute)
		s := p.a.Stats()
		assert.Less(t, s.Expired, s.MessagesSent/100, profile)
		assert.Less(t, input.latency.quantile(0.99), alone.latency.quantile(0.99)+2*tick, profile)
	}
}
