package ack

import "time"

const (
	// initialRTT stands in until the first sample.
	initialRTT = 100 * time.Millisecond
	// baseMemory is how long the lowest round trip is trusted: once to twice this.
	baseMemory = 8 * time.Second
	// standingSamples is how many samples in a row must be high to show a queue.
	standingSamples = 4
	// timerSlack is how late timers are expected to fire.
	timerSlack = time.Millisecond
)

// A roundTrip estimates a lane's delay (RFC 9002, section 5), and how much of it
// is spent in a queue.
type roundTrip struct {
	samples  uint64
	smoothed time.Duration
	variance time.Duration
	jitter   time.Duration // the mean change from one sample to the next
	recent   [standingSamples]time.Duration
	// The lowest samples of this period of baseMemory, and of the one before.
	lowest, lowestBefore time.Duration
	periodEnd            instant
}

func newRoundTrip() roundTrip {
	return roundTrip{smoothed: initialRTT, variance: initialRTT / 2, lowest: initialRTT, lowestBefore: initialRTT}
}

// measure takes a sample: an ack came after elapsed, having been held for delay.
func (r *roundTrip) measure(now instant, elapsed time.Duration, delay byte) {
	if delay == unknownDelay {
		return
	}
	sample := max(elapsed-decodeDelay(delay), time.Microsecond)
	if r.samples == 0 {
		*r = roundTrip{smoothed: sample, variance: sample / 2, lowest: sample, periodEnd: now}
		for i := range r.recent {
			r.recent[i] = sample
		}
	}
	if now >= r.periodEnd {
		r.lowestBefore, r.lowest, r.periodEnd = r.lowest, sample, now+baseMemory
	}
	r.lowest = min(r.lowest, sample)
	r.variance += ((r.smoothed - sample).Abs() - r.variance) / 4
	r.smoothed += (sample - r.smoothed) / 8
	change := (sample - r.recent[r.samples%standingSamples]).Abs()
	r.jitter += (change - r.jitter) / time.Duration(min(max(r.samples, 1), 32))
	r.samples++
	r.recent[r.samples%standingSamples] = sample
}

// base is the round trip with empty queues.
func (r *roundTrip) base() time.Duration { return min(r.lowest, r.lowestBefore) }

// standing is the lowest of the last few samples.
func (r *roundTrip) standing() time.Duration {
	return min(r.recent[0], r.recent[1], r.recent[2], r.recent[3])
}

// queue is the delay above base that jitter does not explain.
func (r *roundTrip) queue() time.Duration {
	return max(r.standing()-r.base()-2*r.jitter, 0)
}

// timeout is how long an ack may take (RFC 9002, section 6.2.1).
func (r *roundTrip) timeout() time.Duration {
	return r.smoothed + max(4*r.variance, 2*timerSlack) + maxAckDelay
}
