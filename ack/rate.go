package ack

import (
	"math"
	"time"
)

const (
	initialWindow = 6000
	minWindow     = MinPayload + packetOverhead
	maxWindow     = 4 << 20

	// Bulk gives way at a queue of sharedQueue while urgent traffic has been sent
	// within sharedFor, and else at soloQueue.
	sharedQueue = 4 * time.Millisecond
	soloQueue   = 25 * time.Millisecond
	sharedFor   = time.Second
	// overshoot is the queue that growth may add in the round trip it takes to see it.
	overshoot = 15 * time.Millisecond
	minGain   = 0.125
	// packetTime is how long one bulk packet may hold the link ahead of urgent ones.
	packetTime = 12 * time.Millisecond

	// lossSample is how many packets make one reading of bulk's loss rate.
	lossSample = 48
	// maxUsualLoss is the most loss that is ever put down to chance.
	maxUsualLoss = 0.4
)

// A rate paces bulk data, within a window that follows queueing delay. Loss
// shrinks the window only if shrinking it helps, so random loss costs little.
type rate struct {
	window   float64 // bytes on the wire
	inFlight int
	nextAt   instant // when the pacer allows a packet
	filledAt instant // when the window was last well used
	cutAt    instant // zero before the first cut
	sharedTo instant

	sampled, lost int // packets in the current reading
	usualLoss     float64
	lossCuts      int // in a row
}

func newRate() rate { return rate{window: initialWindow} }

// perSecond is the pacing rate: a little ahead of the window, so that it is the
// window that binds.
func (r *rate) perSecond(rtt *roundTrip) float64 {
	return 1.1 * r.window / max(rtt.smoothed, timerSlack).Seconds()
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
	if now >= r.sharedTo {
		return limit
	}
	return int(min(max(r.perSecond(rtt)*packetTime.Seconds(), MinPayload), float64(limit)))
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

// acked adjusts the window for a bulk packet that has arrived.
func (r *rate) acked(now instant, rtt *roundTrip, s *sending) {
	if s.at <= r.cutAt && r.cutAt > 0 {
		return // it tells of the window before the cut
	}
	target, gain := sharedQueue, min(max(float64(overshoot)/float64(rtt.smoothed), minGain), 1)
	if now >= r.sharedTo {
		if target = soloQueue; r.cutAt == 0 {
			gain = 1
		}
	}
	// A large packet is slower than the small one that set the base, queue or none.
	target += min(r.timeFor(rtt, s.size), soloQueue)
	if queue := rtt.queue(); queue > target {
		r.cut(now, 0.92*(1-float64(queue)/float64(rtt.standing())))
	} else if r.filledAt >= s.at {
		r.window = min(r.window+gain*float64(s.size), maxWindow)
	}
}

// judged takes the fate of each bulk packet. It finds bottlenecks that drop
// without queueing first.
func (r *rate) judged(now instant, s *sending) {
	if s.at <= r.cutAt && r.cutAt > 0 {
		return
	}
	if r.sampled++; s.lost {
		r.lost++
	}
	if r.sampled < lossSample {
		return
	}
	loss := float64(r.lost) / lossSample
	r.sampled, r.lost = 0, 0
	chance := 0.1 + 2*math.Sqrt(r.usualLoss*(1-r.usualLoss)/lossSample)
	if loss <= r.usualLoss+chance {
		r.usualLoss += min(loss-r.usualLoss, 0) / 16
		r.lossCuts = 0
		return
	}
	if r.lossCuts++; r.lossCuts > 1 {
		r.usualLoss = min((r.usualLoss+loss)/2, maxUsualLoss) // the last cut did not cure it
	}
	r.cut(now, 1-loss+r.usualLoss)
}

func (r *rate) cut(now instant, factor float64) {
	r.window = max(r.window*max(factor, 0.5), minWindow)
	r.cutAt, r.sampled, r.lost = now, 0, 0
}
