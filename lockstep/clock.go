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
}

func stamp(now time.Duration) uint32 { return uint32(now.Microseconds()) }

func (c *clock) observe(now time.Duration, p pong) {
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

	interval float64 // between updates, smoothed
	caution  float64 // extra lead, after inputs were forced
}

// move advances by elapsed. An input sent now arrives at matchTime.
func (p *pacer) move(elapsed, matchTime time.Duration, delay float64) {
	passed := p.base.ticks(elapsed)
	p.interval += (min(elapsed.Seconds(), 0.05)*float64(p.base.rate) - p.interval) / 16
	p.caution = max(p.caution-passed/2048, 0)
	// An input waits for the next Update, half an interval on average.
	target := p.base.ticks(matchTime) + p.interval/2 + p.caution
	if !p.locked {
		p.locked, p.input, p.delay = true, target, delay
		return
	}
	p.delay += clamp(delay-p.delay, passed*delaySlew)

	drift, limit := target-(p.input+passed), p.base.ticks(maxDrift)
	switch {
	case drift > limit:
		p.input = target
	case drift < -limit:
		p.input = max(p.input, target+limit/2)
	default:
		p.input += passed + clamp(drift*min(float64(elapsed)/float64(slewTime), 1), passed*maxSlew)
	}
}

// forced sends inputs a little earlier for a while, up to a tick.
func (p *pacer) forced() { p.caution = min(p.caution+0.5, 1) }

// inputTick returns the latest tick whose input should have been sent.
func (p *pacer) inputTick() int64 { return int64(math.Floor(p.input)) }

// target returns how many ticks should have been run, and how far the clock is
// through the last of them.
func (p *pacer) target() (ticks int64, fraction float64) {
	whole := math.Floor(p.input - p.delay)
	return max(int64(whole)+1, 0), p.input - p.delay - whole
}

func clamp(v, limit float64) float64 { return max(-limit, min(v, limit)) }
