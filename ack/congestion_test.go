package ack

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A flood sends unreliable messages of 1,000 bytes on channel 3, so many each tick.
type flood struct {
	bytes int
	ages  samples
}

func (e *end) flood(perTick int) *flood {
	f, p, others := new(flood), e.pair, e.peer.deliver
	e.peer.deliver = func(m Message) bool {
		if m.Channel != 3 {
			return others(m)
		}
		f.bytes += len(m.Data)
		f.ages = append(f.ages, p.Elapsed()-time.Duration(binary.BigEndian.Uint64(m.Data)))
		return false
	}
	p.Every(tick, func() {
		for range perTick {
			data := e.random(1000)
			binary.BigEndian.PutUint64(data, uint64(p.Elapsed()))
			e.send(Message{Channel: 3, Delivery: Unreliable, Data: data})
		}
		e.flush()
	})
	return f
}

func TestUnreliableTrafficKeepsToWhatThePathCarries(t *testing.T) {
	const seconds = 25
	for _, c := range []struct {
		profile  string
		capacity float64 // bytes a second
		perTick  int
	}{
		{"delay=30ms,rate=1mbit", 125_000, 42},
		{"delay=30ms,rate=1mbit,queue=3ms", 125_000, 42},
		{"delay=30ms,rate=1mbit,queue=5s", 125_000, 3},
		{"delay=30ms,rate=128kbit", 16_000, 3},
		{"loss5,rate=1mbit", 125_000, 42},
		{"wander,rate=2mbit", 250_000, 12},
	} {
		p := newPair(t, c.profile, 1, Config{})
		input := p.a.feed(Reliable, 16, tick)
		p.b.feed(Reliable, 16, tick)
		f := p.a.flood(c.perTick)
		p.Run(3 * time.Second)
		sent, inputs := p.a.wireBytes, len(input.latency)
		*f = flood{}
		p.Run(seconds * time.Second)

		s := p.a.Stats()
		assert.InEpsilon(t, c.capacity, float64(p.a.wireBytes-sent)/seconds, 0.2, c.profile)
		assert.Greater(t, float64(f.bytes)/seconds, 0.7*c.capacity, c.profile)
		assert.InEpsilon(t, c.capacity, s.AvailableRate, 0.25, c.profile)
		assert.Less(t, f.ages.quantile(0.5), 250*ms, "%s: the oldest are shed", c.profile)
		assert.InEpsilon(t, float64(c.perTick*60*(seconds+3))-c.capacity*(seconds+3)/1100, s.Expired, 0.2, c.profile)
		assert.InDelta(t, 60*seconds, len(input.latency)-inputs, 30, "%s: reliable messages get through", c.profile)
	}
}

func TestABottleneckThatDropsIsNotForgottenWhileItDrops(t *testing.T) {
	const capacity = 125_000
	for seed := range uint64(3) {
		p := newPair(t, "delay=30ms,rate=1mbit,queue=3ms", seed+1, Config{})
		p.a.feed(Reliable, 16, tick)
		p.b.feed(Reliable, 16, tick)
		p.a.flood(42)
		p.Run(15 * time.Second)
		for range 26 {
			p.Run(500 * ms)
			assert.InEpsilon(t, capacity, p.a.Stats().AvailableRate, 0.6, "seed %d", seed+1)
		}
	}
}

func TestAFloodThatOverflowsAShortQueueFromItsStartGivesWay(t *testing.T) {
	const capacity, seconds = 125_000, 8
	for _, link := range []string{"delay=5ms,queue=10ms", "delay=15ms,queue=80ms", "delay=40ms,queue=45ms", "delay=90ms,queue=30ms"} {
		for _, perTick := range []int{3, 8} {
			p := newPair(t, link+",rate=1mbit", 1, Config{})
			p.a.flood(perTick)
			p.Run(10 * time.Second)
			before := p.a.wireBytes
			p.Run(seconds * time.Second)
			assert.InEpsilon(t, capacity, (p.a.wireBytes-before)/seconds, 0.25, "%s, %d a tick", link, perTick)
		}
	}
}

func TestAFloodKeepsToALinkThatTakesLongForEachPacket(t *testing.T) {
	const capacity, seconds = 16_000, 30
	var sent int
	for seed := range uint64(8) {
		p := newPair(t, "loss5,rate=128kbit", seed, Config{})
		p.b.feed(Unreliable, 16, tick)
		p.a.flood(1)
		p.Every(700*ms, func() { p.a.link.Send(p.Elapsed(), fullPacket) }) // somebody else's
		p.Run(6 * time.Second)
		before := p.a.wireBytes
		p.Run(seconds * time.Second)
		sent += (p.a.wireBytes - before) / 8
	}
	assert.InEpsilon(t, capacity, sent/seconds, 0.25)
}

func TestHeavyUnreliableTrafficIsLeftAloneWhereThereIsRoom(t *testing.T) {
	for _, profile := range []string{"clean", "loss5,rate=100mbit", "wander", "outage"} {
		p := newPair(t, profile, 1, Config{})
		p.a.feed(Reliable, 16, tick)
		p.b.feed(Reliable, 16, tick)
		p.a.flood(10)
		p.Run(20 * time.Second)
		s := p.a.Stats()
		assert.Less(t, float64(s.Expired), 0.03*float64(s.MessagesSent), profile)
	}
}

func TestTheRateFollowsCapacityDownAndUp(t *testing.T) {
	p := newPair(t, "delay=30ms,rate=4mbit", 1, Config{})
	p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	f := p.a.flood(4)
	p.Run(5 * time.Second)
	assert.Zero(t, p.a.Stats().AvailableRate)

	p.setLink("delay=30ms,rate=500kbit", 1)
	p.Run(3 * time.Second)
	assert.InEpsilon(t, 62_500, p.a.Stats().AvailableRate, 0.2)

	p.setLink("delay=30ms,rate=4mbit", 1)
	p.Run(15 * time.Second)
	expired := p.a.Stats().Expired
	p.Run(12 * time.Second)
	assert.Equal(t, expired, p.a.Stats().Expired)
	assert.Zero(t, p.a.Stats().AvailableRate)
	assert.Less(t, f.ages[len(f.ages)-1], 45*ms)
}

func TestMessagesSharePacketsWhereEvenTheyAreTooMuch(t *testing.T) {
	for _, profile := range []string{"delay=30ms,rate=32kbit", "delay=30ms,rate=24kbit,queue=2s", "delay=30ms,rate=24kbit,loss=2%"} {
		for seed := range uint64(seeds(3)) {
			p := newPair(t, profile, seed, Config{})
			up := p.a.feed(Reliable, 16, tick)
			p.b.feed(Reliable, 16, tick)
			p.Run(15 * time.Second)
			messages, packets := len(up.latency), p.a.packets
			p.Run(20 * time.Second)
			assert.Less(t, up.latency[messages:].quantile(0.95), 150*ms, profile)
			assert.Less(t, p.a.packets-packets, 20*55, profile)
		}
	}
}

func TestCopiesGiveWayWhenTheLinkNarrowsAndReturnWhenItWidens(t *testing.T) {
	for _, narrow := range []string{"narrow", "narrow,wander=20ms", "narrow,queue=10ms"} {
		p := newPair(t, "loss20", 1, Config{})
		p.a.drift = 0.01
		up := p.a.feed(Reliable, 16, tick)
		p.b.feed(Reliable, 16, tick)
		p.Run(10 * time.Second)
		perSecond := func(settle, seconds int) (bytes int, latency samples) {
			p.Run(time.Duration(settle) * time.Second)
			sent, got := p.a.wireBytes, len(up.latency)
			p.Run(time.Duration(seconds) * time.Second)
			return (p.a.wireBytes - sent) / seconds, up.latency[got:]
		}

		p.setLink(narrow, 1)
		bytes, latency := perSecond(5, 20)
		assert.Less(t, bytes, 11_000, narrow)
		assert.Less(t, latency.quantile(0.99), 140*ms, narrow)

		p.setLink("loss20", 1)
		_, latency = perSecond(13, 20)
		assert.Less(t, latency.quantile(0.99), 70*ms, narrow)
	}
}

func TestThePacerGivesUpEchoesThenRepeatsThenFreshMessages(t *testing.T) {
	const now = time.Second
	p := newPacer(10_000)
	type admitted struct{ bulk, echo, repeats, fresh bool }
	var seen []admitted
	for range 20 {
		a := admitted{p.nextBulkAt() <= now, p.echoRoom(now) > 0, p.repeatRoom(now) > 50, p.nextFreshAt() <= now}
		if len(seen) == 0 || seen[len(seen)-1] != a {
			seen = append(seen, a)
		}
		p.chargeBulk(now, 30)
	}
	assert.Equal(t, []admitted{
		{true, true, true, true}, {false, true, true, true}, {false, false, true, true}, {false, false, false, true}, {},
	}, seen)
}
