package lockstep

import (
	"math"
	"slices"
	"time"
)

const (
	clockSamples = 16
	// clockTrust is how many samples a Session needs to say that it has loaded.
	clockTrust = 3
	// maxSampleAge discards a sample that sat out an outage in some queue.
	maxSampleAge = 3 * time.Second

	lossGain = 1.0 / 64

	pingEager   = 15 * time.Millisecond // until half the samples are in
	pingRunning = 100 * time.Millisecond
	pingIdle    = 500 * time.Millisecond

	// An error in the pace is closed over about slewTime, by running at most
	// maxSlew faster or slower. One over maxDrift is closed at once.
	slewTime = 300 * time.Millisecond
	maxSlew  = 0.05
	maxDrift = 60 * time.Millisecond
	// delaySlew is how much the simulation's rate changes to reach a new delay.
	delaySlew = 0.1
	// delayHysteresis, in ticks, keeps an adaptive delay from wavering.
	delayHysteresis = 0.75
)

// A clock estimates what the Sequencer's clock will read when a message sent
// now arrives. That needs no guess at how a round trip splits, and no sample
// depends on how the Session has paced itself, so the estimate cannot oscillate.
type clock struct {
	offsets, trips [clockSamples]time.Duration
	samples        int
	pinged         time.Duration

	offset time.Duration // upper quartile: most inputs arrive when they are due
	rtt    time.Duration // median
	loss   float64       // the share of recent pings that got no answer
}

func stamp(now time.Duration) uint32 { return uint32(now.Microseconds()) }

// ping returns the stamp for a ping, which counts as lost until it is answered.
func (c *clock) ping(now time.Duration) uint32 {
	c.pinged = now
	c.loss += (1 - c.loss) * lossGain
	return stamp(now)
}

// spare returns how many ticks early inputs should be sent, up to one, so that
// one more copy of each beats its deadline on a lossy link.
func (c *clock) spare() float64 { return max(0, min((c.loss-2*lossGain)*5, 1)) }

func (c *clock) observe(now time.Duration, p pong) {
	c.loss = max(c.loss-lossGain, 0)
	age := time.Duration(stamp(now)-p.stamp) * time.Microsecond
	if age > maxSampleAge && c.samples >= clockTrust {
		return
	}
	c.offsets[c.samples%clockSamples] = p.arrived - (now - age)
	c.trips[c.samples%clockSamples] = max(age-p.held, 0)
	c.samples++

	n := min(c.samples, clockSamples)
	offsets, trips := c.offsets, c.trips
	slices.Sort(offsets[:n])
	slices.Sort(trips[:n])
	c.offset, c.rtt = offsets[(n-1)*3/4], trips[(n-1)/2]
}

// overdue returns how long ago the next ping fell due.
func (c *clock) overdue(now time.Duration, running bool) time.Duration {
	switch {
	case c.samples < clockSamples/2:
		return now - c.pinged - pingEager
	case running:
		return now - c.pinged - pingRunning
	}
	return now - c.pinged - pingIdle
}

// A pacer keeps two positions in the match, in ticks. The input position
// follows the Sequencer's clock, so that each input arrives as it falls due.
// The simulation runs the input delay behind it. A change of delay therefore
// bends the simulation's pace, and never skips or doubles an input.
type pacer struct {
	base   timebase
	locked bool // input follows the clock; otherwise the next move sets it
	input  float64
	delay  float64
	aim    float64 // the whole number of ticks that delay is moving to

	interval float64 // between updates, smoothed
	caution  float64 // extra lead, after inputs were forced
}

// move advances by elapsed. An input sent now arrives at matchTime, and should
// be spare ticks early.
func (p *pacer) move(elapsed, matchTime time.Duration, spare, delay float64) {
	passed := p.base.ticks(elapsed)
	p.interval += (min(elapsed.Seconds(), 0.05)*float64(p.base.rate) - p.interval) / 16
	p.caution = max(p.caution-passed/2048, 0)
	// An input waits for the next Update, half an interval on average.
	target := p.base.ticks(matchTime) + p.interval/2 + spare + p.caution
	if !p.locked || math.Abs(delay-p.aim) > delayHysteresis {
		p.aim = math.Round(delay)
	}
	if !p.locked {
		p.locked, p.input, p.delay = true, target, p.aim
		return
	}
	p.delay += clamp(p.aim-p.delay, passed*delaySlew)

	drift := target - (p.input + passed)
	if math.Abs(drift) <= p.base.ticks(maxDrift) {
		drift = clamp(drift*min(float64(elapsed)/float64(slewTime), 1), passed*maxSlew)
	}
	// The position may go back. Inputs and steps never do, so they then wait.
	p.input += passed + drift
}

// forced sends inputs a little earlier for a while, whatever made one late.
func (p *pacer) forced() { p.caution = 0.5 }

// inputTick returns the latest tick whose input should have been sent.
func (p *pacer) inputTick() int64 { return int64(math.Floor(p.input)) }

// target returns how many ticks should have been run, and how far the clock is
// through the last of them.
func (p *pacer) target() (ticks int64, fraction float64) {
	whole := math.Floor(p.input - p.delay)
	return max(int64(whole)+1, 0), p.input - p.delay - whole
}

func clamp(v, limit float64) float64 { return max(-limit, min(v, limit)) }
