// Package pace says when things are due. A Schedule places turns on the
// Sequencer's clock. In a Session, a Clock estimates that clock, a Pacer follows
// it, a Sampler makes an input for each turn, and a Sender repeats the inputs.
//
// Times are durations since their owner began. Nothing is safe for concurrent use.
package pace

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	clockSamples = 16
	// trustedSamples is how many samples a Session needs before it plays.
	trustedSamples = 3
	// maxSampleAge discards a sample that sat out an outage in some queue.
	maxSampleAge = 3 * time.Second

	lossGain = 1.0 / 64

	pingEager   = 15 * time.Millisecond // until half the samples are in
	pingRunning = 100 * time.Millisecond
	pingIdle    = 500 * time.Millisecond
)

// A Clock estimates what the Sequencer's clock will read when a message sent
// now arrives. That needs no guess at how a round trip splits, and no sample
// depends on how the Session has paced itself, so the estimate cannot oscillate.
// The zero value has no samples.
type Clock struct {
	offsets, trips [clockSamples]time.Duration
	samples        int
	pingedAt       time.Duration

	offset time.Duration // upper quartile: most inputs arrive when they are due
	rtt    time.Duration // median
	loss   float64       // the share of recent pings that got no answer
}

func stamp(now time.Duration) uint32 { return uint32(now.Microseconds()) }

// Trusted reports whether there are enough samples to play by.
func (c *Clock) Trusted() bool { return c.samples >= trustedSamples }

// RTT returns the round trip.
func (c *Clock) RTT() time.Duration { return c.rtt }

// Arrival returns the Sequencer's time at the arrival of a message sent now.
func (c *Clock) Arrival(now time.Duration) time.Duration { return now + c.offset }

// Spare returns how many ticks early inputs should be sent, up to one, so that
// one more copy of each beats its deadline on a lossy link.
func (c *Clock) Spare() float64 { return max(0, min((c.loss-2*lossGain)*5, 1)) }

// NextPing returns when the next ping is due.
func (c *Clock) NextPing(running bool) time.Duration {
	switch {
	case c.samples < clockSamples/2:
		return c.pingedAt + pingEager
	case running:
		return c.pingedAt + pingRunning
	}
	return c.pingedAt + pingIdle
}

// Ping returns the stamp for a ping, which counts as lost until it is answered.
func (c *Clock) Ping(now time.Duration) uint32 {
	c.pingedAt = now
	c.loss += (1 - c.loss) * lossGain
	return stamp(now)
}

// Observe takes a sample from a pong.
func (c *Clock) Observe(now time.Duration, p wire.Pong) {
	c.loss = max(c.loss-lossGain, 0)
	age := time.Duration(stamp(now)-p.Stamp) * time.Microsecond
	if age > maxSampleAge && c.Trusted() {
		return
	}
	c.offsets[c.samples%clockSamples] = p.Arrived - (now - age)
	c.trips[c.samples%clockSamples] = max(age-p.Held, 0)
	c.samples++

	n := min(c.samples, clockSamples)
	offsets, trips := c.offsets, c.trips
	slices.Sort(offsets[:n])
	slices.Sort(trips[:n])
	c.offset = offsets[(n-1)*3/4]
	c.rtt = trips[(n-1)/2]
}
