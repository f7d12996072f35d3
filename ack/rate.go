package ack

import (
	"math"
	"time"
)

const (
	// Bulk starts at initialRate bytes a second, with a window between these two.
	initialRate  = 120_000
	leastInitial = 4000
	mostInitial  = 12_000 // ten packets, as in RFC 9002

	minWindow = MinPayload + packetOverhead
	maxWindow = 4 << 20

	// Bulk tolerates no queue for sharedFor after urgent traffic, and else soloQueue.
	sharedFor = time.Second
	soloQueue = 25 * time.Millisecond
	// overshoot is the queue that growth may add in the round trip it takes to see
	// it, though on a long path the window still grows by minGain a round trip.
	overshoot = 7 * time.Millisecond
	minGain   = 0.07
	// A cut leaves drainShare of the window that fits the path. Growth is then
	// slower by nearGain, until the window is pastFit times that, and at any sign
	// of a queue.
	drainShare = 0.92
	nearGain   = 1.0 / 3
	pastFit    = 1.1
	// deepestCut is the least of the window that one cut leaves.
	deepestCut = 0.25
	// packetTime is how long one bulk packet may hold the link ahead of urgent ones.
	packetTime = 10 * time.Millisecond
	// pacingGain keeps the pace a little ahead of the window, so that the window binds.
	pacingGain = 1.1

	// A reading of bulk's loss covers a round trip, and at least lossSample packets.
	lossSample = 32
	// maxUsualLoss is the most loss that is ever put down to chance.
	maxUsualLoss = 0.45
)

// A rate paces bulk data, within a window that follows queueing delay. Loss
// shrinks the window only if shrinking it helps, so random loss costs little.
type rate struct {
	window   float64 // bytes on the wire
	fits     float64 // the window that filled the path, at the last cut for delay
	inFlight int
	nextAt   instant // when the pacer allows a packet; zero before the first
	filledAt instant // when the window was last well used
	cutAt    instant // zero before the first cut
	sharedTo instant

	reading   reading
	usualLoss float64
	// After a cut for loss, growth waits for the next reading. If that is no
	// better than trialLoss, the loss is random and trialWindow comes back.
	trialLoss, trialWindow float64
}

// A reading is the fate of consecutive bulk packets.
type reading struct {
	from          instant
	packets, lost int
	bytes         int
}

func newRate() rate { return rate{window: mostInitial} }

// prepare suits the window to the round trip, until bulk is first sent.
func (r *rate) prepare(rtt *roundTrip) {
	if r.nextAt == 0 {
		r.window = min(max(initialRate*rtt.smoothed.Seconds(), leastInitial), mostInitial)
	}
}

func (r *rate) perSecond(rtt *roundTrip) float64 {
	return pacingGain * r.window / rtt.smoothed.Seconds()
}

// sendAt returns when a packet may next be sent: never, if that takes an ack.
func (r *rate) sendAt() instant {
	if float64(r.inFlight) >= r.window {
		return never
	}
	return r.nextAt
}

// payload returns the size for a bulk packet, given the path's limit.
func (r *rate) payload(now instant, rtt *roundTrip, limit int) int {
	size := r.window / 2
	if now < r.sharedTo {
		size = min(size, r.perSecond(rtt)*packetTime.Seconds())
	}
	return int(min(max(size, MinPayload), float64(limit)))
}

func (r *rate) sent(now instant, rtt *roundTrip, size int) {
	if r.inFlight += size; float64(r.inFlight) >= r.window/2 {
		r.filledAt = now
	}
	r.nextAt = max(r.nextAt, now-2*timerSlack) + r.timeFor(rtt, size)
}

func (r *rate) timeFor(rtt *roundTrip, size int) time.Duration {
	return time.Duration(float64(size) / r.perSecond(rtt) * float64(time.Second))
}

// current reports whether s tells of the window since the last cut.
func (r *rate) current(s *sending) bool { return r.cutAt == 0 || s.at > r.cutAt }

// acked adjusts the window for a bulk packet that has arrived.
func (r *rate) acked(now instant, rtt *roundTrip, queue time.Duration, s *sending) {
	if !r.current(s) {
		return
	}
	// A large packet is slower than the small one that set the base, queue or none.
	target, solo := min(r.timeFor(rtt, s.size), soloQueue), now >= r.sharedTo
	if solo {
		target += soloQueue
	}
	if queue > target {
		r.fits = r.window * max(1-float64(queue)/float64(rtt.latest), deepestCut)
		r.cut(now, r.fits*drainShare)
	} else if r.filledAt >= s.at && r.trialWindow == 0 {
		r.window = min(r.window+r.gain(rtt, queue, solo)*float64(s.size), maxWindow)
	}
}

// gain is the share by which the window grows in a round trip.
func (r *rate) gain(rtt *roundTrip, queue time.Duration, solo bool) float64 {
	gain := min(max(float64(overshoot)/float64(rtt.smoothed), minGain), 1)
	switch {
	case solo && r.cutAt == 0:
		return 1
	case r.window < r.fits*pastFit, queue > 0:
		return gain * nearGain
	}
	return gain
}

// judged takes the fate of each bulk packet. It finds the bottlenecks that drop
// without queueing first.
func (r *rate) judged(now instant, rtt *roundTrip, s *sending) {
	if !r.current(s) {
		return
	}
	read := &r.reading
	if read.packets == 0 {
		read.from = s.at
	}
	if read.packets++; s.lost {
		read.lost++
	}
	if read.bytes += s.size; read.packets >= lossSample && s.at-read.from >= rtt.smoothed {
		sentPerTrip := float64(read.bytes) * float64(rtt.smoothed) / float64(s.at-read.from)
		r.weigh(now, float64(read.lost)/float64(read.packets), sentPerTrip)
		r.reading = reading{}
	}
}

// weigh acts on a finished reading.
func (r *rate) weigh(now instant, loss, sentPerTrip float64) {
	// Chance explains three standard deviations, and a little for a rate not yet known.
	usual := max(r.usualLoss, 0.08)
	chance := 0.04 + 3*math.Sqrt(usual*(1-usual)/float64(r.reading.packets))
	trial := r.trialWindow
	r.trialWindow = 0
	switch excess := loss - r.usualLoss; {
	case trial > 0 && excess > (r.trialLoss-r.usualLoss)/2 && loss < maxUsualLoss:
		r.usualLoss, r.window = min(loss, r.trialLoss), trial
	case excess > chance:
		// Go a little below what got through.
		r.trialLoss, trial = loss, r.window
		r.cut(now, max(0.85*min(sentPerTrip, r.window)*(1-loss)/(1-r.usualLoss), r.window*deepestCut))
		r.trialWindow = trial
	case excess > 0:
		r.usualLoss = min(r.usualLoss+excess/16, maxUsualLoss)
	default:
		r.usualLoss += excess / 12
	}
}

func (r *rate) cut(now instant, window float64) {
	r.window, r.cutAt, r.reading, r.trialWindow = max(window, minWindow), now, reading{}, 0
}
