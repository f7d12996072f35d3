package ack

import "time"

const (
	// initialRTT stands in until the first sample.
	initialRTT = 100 * time.Millisecond
	// baseMemory is how long a lowest delay is trusted: once to twice this.
	baseMemory = 8 * time.Second
	// timerSlack is how late timers are expected to fire.
	timerSlack = time.Millisecond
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
	base             recentLow
}

func newRoundTrip() roundTrip { return roundTrip{smoothed: initialRTT, variance: initialRTT / 2} }

// measure takes a sample, if delay allows one: an ack came after elapsed, having
// been held for delay.
func (r *roundTrip) measure(now instant, elapsed time.Duration, delay byte) bool {
	if delay == unknownDelay {
		return false
	}
	sample := max(elapsed-decodeDelay(delay), time.Microsecond)
	if r.samples == 0 {
		r.smoothed, r.variance = sample, sample/2
	} else {
		r.variance += ((r.smoothed - sample).Abs() - r.variance) / 4
		r.smoothed += (sample - r.smoothed) / 8
		r.jitter += ((sample - r.latest).Abs() - r.jitter) / time.Duration(min(r.samples, 16))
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
