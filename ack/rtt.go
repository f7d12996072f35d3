package ack

import "time"

const (
	// initialRTT stands in until the first sample.
	initialRTT = 100 * time.Millisecond
	// baseMemory is how long a lowest delay is trusted: once to twice this.
	baseMemory = 8 * time.Second
	// timerSlack is how late timers are expected to fire.
	timerSlack = time.Millisecond
	// lateTimer is how late the timer of an honest peer may send an ack.
	lateTimer       = 7 * time.Millisecond
	longestAckDelay = maxAckDelay + lateTimer
)

// A recentLow is the lowest value of the last one or two periods of baseMemory.
type recentLow struct {
	current, before time.Duration
	periodEnd       instant // zero before the first value
}

func (l *recentLow) add(now instant, v time.Duration) {
	if l.periodEnd == 0 {
		l.current = v
	}
	if now >= l.periodEnd {
		l.before, l.current, l.periodEnd = l.current, v, now+baseMemory
	}
	l.current = min(l.current, v)
}

func (l *recentLow) value() time.Duration { return min(l.current, l.before) }

// A roundTrip estimates a lane's delay, as in RFC 9002, section 5.
type roundTrip struct {
	samples          uint64
	latest, smoothed time.Duration
	variance         time.Duration
	jitter           time.Duration // the mean change from one sample to the next
	base             recentLow     // of the samples
	// The lowest round trip by our own clock alone, and how long that ack was held.
	least     recentLow
	leastHeld time.Duration
}

func newRoundTrip() roundTrip { return roundTrip{smoothed: initialRTT, variance: initialRTT / 2} }

// measure takes a sample, if delay allows one: an ack came after elapsed, and its
// sender says that it held it for delay. An ack is due within longestHold.
func (r *roundTrip) measure(now instant, elapsed time.Duration, delay byte, longestHold time.Duration) bool {
	if delay == unknownDelay {
		return false
	}
	held := decodeDelay(delay)
	if held > elapsed {
		held = 0
	}
	r.least.add(now, elapsed)
	if elapsed <= r.least.value() {
		r.leastHeld = 0
		if held <= longestHold {
			r.leastHeld = held
		}
	}
	// No claim takes a sample below the quickest ack (RFC 9002, section 5.3). That one
	// is allowed its own hold, since at a steady tick every ack waits for a ride.
	sample := max(elapsed-held, min(r.least.value()-r.leastHeld, elapsed), time.Microsecond)
	if r.samples == 0 {
		r.smoothed, r.variance = sample, sample/2
	} else {
		r.variance += ((r.smoothed - sample).Abs() - r.variance) / 4
		r.smoothed += (sample - r.smoothed) / 8
		r.jitter += ((sample - r.latest).Abs() - r.jitter) / time.Duration(min(r.samples, 64))
	}
	r.base.add(now, sample)
	r.latest = sample
	r.samples++
	return true
}

// timeout is how long an ack may take (RFC 9002, section 6.2.1).
func (r *roundTrip) timeout() time.Duration {
	return r.smoothed + max(4*r.variance, 2*timerSlack) + maxAckDelay
}
