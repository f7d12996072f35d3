package ack

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A detour is delay that a link adds each way at a given time.
type detour = func(at time.Duration) time.Duration

func steps(height, every time.Duration) detour {
	return func(at time.Duration) time.Duration {
		if at%(2*every) < every {
			return 0
		}
		return height
	}
}

func swells(reach, period time.Duration) detour {
	return func(at time.Duration) time.Duration {
		return time.Duration(float64(reach) * (1 + math.Sin(2*math.Pi*float64(at)/float64(period))))
	}
}

func ramps(height, period time.Duration) detour {
	return func(at time.Duration) time.Duration {
		return time.Duration(float64(height) * float64(at%period) / float64(period))
	}
}

func spikes(height, every, length time.Duration) detour {
	return func(at time.Duration) time.Duration {
		if at%every > every-length {
			return height
		}
		return 0
	}
}

func TestDelayThatIsNotOursCostsNoCopies(t *testing.T) {
	const length = 30 * time.Second
	fixed := Config{Redundancy: Redundancy{Mode: Fixed, Repeats: 5, Echoes: 2}}
	links := map[string]gameSetup{
		"steps":        {profile: "delay=40ms", detour: steps(18*ms, 5*time.Second)},
		"large steps":  {profile: "delay=30ms,jitter=5ms", detour: steps(60*ms, 3*time.Second)},
		"quick steps":  {profile: "delay=40ms", detour: steps(25*ms, 230*ms)},
		"swells":       {profile: "delay=40ms", detour: swells(14*ms, 6*time.Second)},
		"quick swells": {profile: "delay=40ms,jitter=2ms", detour: swells(14*ms, time.Second)},
		"ramps":        {profile: "delay=30ms", detour: ramps(100*ms, 10*time.Second)},
		"spikes":       {profile: "delay=30ms,jitter=2ms", detour: spikes(80*ms, 3*time.Second, 200*ms)},
		"a long path":  {profile: "delay=150ms,jitter=20ms", detour: steps(30*ms, 3*time.Second)},
		"drift":        {profile: "delay=50ms,jitter=10ms", drift: 0.01},
		"slight drift": {profile: "delay=50ms", drift: 0.0005},
		"wander":       {profile: "wander", drift: -0.01},
	}
	for _, loss := range []int{3, 9, 14, 20} {
		steady := play(t, seeds(2), gameSetup{profile: fmt.Sprintf("delay=50ms,loss=%d%%", loss), length: length})
		for name, s := range links {
			s.profile, s.length = fmt.Sprintf("%s,loss=%d%%", s.profile, loss), length
			adaptive := play(t, seeds(2), s)
			s.config = fixed
			yardstick := play(t, seeds(2), s)
			assert.LessOrEqual(t, adaptive.latency.quantile(0.99), yardstick.latency.quantile(0.99)+10*ms, "%s, %d%% loss", name, loss)
			assert.LessOrEqual(t, adaptive.bytes, 1.1*steady.bytes, "%s, %d%% loss", name, loss)
		}
	}
}

func TestALongerPathDoesNotHoldFreshMessagesBack(t *testing.T) {
	g := play(t, seeds(2), gameSetup{profile: "clean", detour: steps(80*ms, 2*time.Second)})
	assert.Equal(t, 110*ms, g.latency.quantile(0.99))
}

func TestReorderingBehindALongQueueDoesNotSlowResendsOnceItIsGone(t *testing.T) {
	p, _ := gameOn(t, "delay=1s", 1)
	p.a.drop = func(pn PacketNumber, payload []byte) bool {
		p.a.drop = nil
		p.AfterFunc(2*time.Second, func() { p.b.took(p.b.ReceivePacket(p.b.time(), pn, payload, p.b)) })
		return true
	}
	p.Run(5 * time.Second)
	require.Greater(t, p.a.flight.reordering, 500*ms)

	p.setLink("delay=25ms,loss=5%,rate=20mbit", 1)
	p.Run(10 * time.Second)
	assert.Less(t, p.a.transfer(1<<20, 1<<20), 1500*ms)
}

func TestEchoesComeCloseOnlyWhereLossesComeOneByOne(t *testing.T) {
	alone := play(t, seeds(2), gameSetup{profile: "delay=50ms,loss=5%", length: time.Minute})
	assert.Equal(t, 50*ms, alone.latency.quantile(0.99))

	// This link loses all the packets of a millisecond together, and no others with them.
	p := newPair(t, "delay=50ms", 1, Config{})
	var decidedAt time.Duration
	var losing bool
	p.a.drop = func(PacketNumber, []byte) bool {
		if p.Elapsed() >= decidedAt+ms {
			decidedAt, losing = p.Elapsed(), p.a.rand.Float64() < 0.05
		}
		return losing
	}
	up := p.a.feed(Reliable, 16, tick)
	p.b.feed(Reliable, 16, tick)
	p.Run(5 * time.Minute)
	assert.LessOrEqual(t, up.latency.quantile(0.99), 50*ms+echoDelays[0])
}

func TestTheOutwardDelayIgnoresDriftAndTheWayBack(t *testing.T) {
	for _, drift := range []float64{-0.01, 0, 0.01} {
		var clock outwardClock
		rtt := newRoundTrip()
		read := func(at, out, back time.Duration) time.Duration {
			rtt.measure(at+out+back, out+back, 0, longestAckDelay)
			return clock.read(at, byte(time.Duration(float64(at+out)*(1+drift))/stampUnit), &rtt)
		}
		at := time.Second
		for ; at < time.Minute; at += tick {
			assert.Equal(t, 60*ms, read(at, 30*ms, 30*ms))
		}
		assert.InDelta(t, 60*ms, read(at, 30*ms, 130*ms), float64(2*ms))
		assert.InDelta(t, 100*ms, read(at+tick, 70*ms, 130*ms), float64(2*ms))
		assert.InDelta(t, 360*ms, read(at+2*tick, 330*ms, 130*ms), float64(5*ms), "the stamp has wrapped")
	}
}

func TestAPeersAckDelayCannotShrinkTheRoundTrip(t *testing.T) {
	const trip = 60 * ms
	for _, claim := range []time.Duration{10 * ms, 58 * ms, 200 * ms} {
		rtt := newRoundTrip()
		for i := range 300 {
			held, elapsed := claim, trip+ms
			if i == 0 {
				held, elapsed = 0, trip
			}
			rtt.measure(time.Second+time.Duration(i)*tick, elapsed, encodeDelay(held), longestAckDelay)
		}
		assert.Equal(t, trip, rtt.least.value())
		assert.GreaterOrEqual(t, rtt.smoothed, trip)

		// A peer that claims it from the start is believed only as far as acks may wait.
		rtt = newRoundTrip()
		rtt.measure(time.Second, trip, encodeDelay(claim), longestAckDelay)
		assert.Equal(t, trip, rtt.least.value())
		assert.GreaterOrEqual(t, rtt.smoothed, trip-longestAckDelay)
	}
}
