// Package pace says when things are due. A Schedule places turns on the
// Sequencer's clock. In a Session, a Clock estimates that clock, and a Cadence
// takes the wobble out of the game loop's own. A Pacer follows the two, a Sampler
// makes an input for each turn, and a Sender repeats the inputs.
//
// Times are durations since their owner began. Nothing is safe for concurrent use.
package pace

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	clockSamples = 32
	// trustedSamples is how many samples a Session needs before it plays.
	trustedSamples = 3
	// maxSampleAge discards a sample that sat out an outage in some queue.
	maxSampleAge = 3 * time.Second

	// minSurge is the least rise in delay that two samples are enough to show.
	minSurge = 25 * time.Millisecond

	lossGain = 1.0 / 64

	// The first eagerSamples are gathered quickly, whatever the Session does.
	eagerSamples = 8
	pingEager    = 15 * time.Millisecond
)

// The times between pings.
const (
	// PingPlaying is short, since a rise in delay forces inputs until two pings show it.
	PingPlaying  = 50 * time.Millisecond
	PingWatching = 100 * time.Millisecond
	PingIdle     = 500 * time.Millisecond
)

// A Clock estimates what the Sequencer's clock will read when a message sent
// now arrives. That needs no guess at how a round trip splits, and no sample
// depends on how the Session has paced itself, so the estimate cannot oscillate.
// The zero value has no samples.
type Clock struct {
	offsets, trips [clockSamples]time.Duration
	samples        int
	pingedAt       time.Duration
	before, latest sample // of the last two pings, among those answered

	offset time.Duration // upper quartile, so that most inputs arrive when they are due; or a surge
	rtt    time.Duration // median; or a surge
	loss   float64       // the share of recent pings that got no answer
}

// A sample says that a ping which left at sent arrived offset later, by the
// difference between the two clocks.
type sample struct{ sent, offset, trip time.Duration }

func stamp(now time.Duration) uint32 { return uint32(now.Microseconds()) }

// Trusted reports whether there are enough samples to play by.
func (c *Clock) Trusted() bool { return c.samples >= trustedSamples }

// RTT returns the round trip.
func (c *Clock) RTT() time.Duration { return c.rtt }

// Arrival returns the Sequencer's time at the arrival of a message sent now.
func (c *Clock) Arrival(now time.Duration) time.Duration { return now + c.offset }

// Spare returns how many ticks early inputs should be sent, up to one, so that
// one more copy of each beats its deadline on a lossy link.
func (c *Clock) Spare() float64 { return max(0, min((c.loss-2*lossGain)*10, 1)) }

// AnsweredSince reports whether a ping sent at t or later has been answered.
func (c *Clock) AnsweredSince(t time.Duration) bool { return c.latest.sent >= t-time.Microsecond }

// NextPing returns when the next ping is due, given the usual time between them.
func (c *Clock) NextPing(interval time.Duration) time.Duration {
	if c.samples < eagerSamples {
		interval = pingEager
	}
	return c.pingedAt + interval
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
	s := sample{sent: now - age, offset: p.Arrived - (now - age), trip: max(age-p.Held, 0)}
	if s.sent > c.latest.sent {
		c.before = c.latest
		c.latest = s
	}
	c.offsets[c.samples%clockSamples] = s.offset
	c.trips[c.samples%clockSamples] = s.trip
	c.samples++

	n := min(c.samples, clockSamples)
	offsets, trips := c.offsets, c.trips
	slices.Sort(offsets[:n])
	slices.Sort(trips[:n])
	c.offset = offsets[(n-1)*3/4]
	c.rtt = trips[(n-1)/2]
	if spread := c.offset - offsets[(n-1)/4]; n >= eagerSamples {
		c.followSurge(max(minSurge, spread*3/2))
	}
}

// followSurge believes the last two samples over the others, if both are later
// by more than jitter explains.
func (c *Clock) followSurge(jitter time.Duration) {
	// Pings that a spike has held up arrive together, and then the spike is over.
	heldUp := c.before.offset-c.latest.offset > (c.latest.sent-c.before.sent)/2
	if both := min(c.before.offset, c.latest.offset); both > c.offset+jitter && !heldUp {
		c.offset = both
		c.rtt = max(c.rtt, min(c.before.trip, c.latest.trip))
	}
}
