package ack

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// meanCall makes calls one after another, each a request of the given size and a short answer.
func meanCall(p *pair, size, calls int) time.Duration {
	start, left := p.Elapsed(), calls
	var took time.Duration
	ask := func() {
		p.a.send(Message{Channel: 7, Data: p.a.random(size)})
		p.a.flush()
	}
	p.b.deliver = func(Message) bool {
		p.AfterFunc(0, func() {
			p.b.send(Message{Channel: 7, Data: p.b.random(64)})
			p.b.flush()
		})
		return false
	}
	p.a.deliver = func(Message) bool {
		left--
		if left > 0 {
			p.AfterFunc(0, ask)
		} else {
			took = p.Elapsed() - start
		}
		return false
	}
	ask()
	if !p.RunUntil(time.Minute, func() bool { return left == 0 }) {
		p.tb.Fatalf("%d calls were not answered", left)
	}
	return took / time.Duration(calls)
}

func TestCallsOnALANGoAtItsPace(t *testing.T) {
	const roundTrip, perByte = 200 * time.Microsecond, 8 * time.Nanosecond
	for _, c := range []struct{ size, calls int }{{64, 3000}, {3000, 200}, {20_000, 50}, {4 << 20, 1}} {
		p := newPair(t, "delay=100us,rate=1000mbit", 1, Config{})
		own := roundTrip + time.Duration(c.size)*perByte
		assert.Less(t, meanCall(p, c.size, c.calls), own*3/2, "calls of %d bytes", c.size)
	}
}

func TestBulkOnAShortPathIsQuickAndKeepsItsQueueShort(t *testing.T) {
	for profile, size := range map[string]int{
		"delay=100us,rate=1mbit":            250_000,
		"delay=100us,rate=3mbit":            750_000,
		"delay=1ms,rate=20mbit":             5_000_000,
		"delay=500us,rate=20mbit,loss=5%":   5_000_000,
		"delay=1ms,rate=100mbit,queue=2ms":  12_500_000,
		"delay=100us,rate=50mbit,queue=1ms": 12_500_000,
	} {
		p, input := gameOn(t, profile, 1)
		input.latency = nil
		assert.Less(t, p.a.transfer(size, size), 5*time.Second, profile)
		assert.Less(t, input.latency.quantile(0.99), 16*ms, profile)
		stats := p.a.Stats()
		assert.Less(t, stats.PacketsLost, stats.PacketsSent/10, profile)
	}
}

func TestASprintIsForgottenAfterAPause(t *testing.T) {
	p, input := gameOn(t, "delay=100us,rate=1000mbit", 1)
	p.a.transfer(4<<20, 4<<20)
	p.setLink("delay=100us,rate=2mbit", 1)
	p.Run(2 * time.Second)
	input.latency = nil
	p.a.transfer(500_000, 500_000)
	assert.Less(t, input.latency.quantile(0.99), 2*tick, "the old window would fill the queue, of 200 ms")
}
