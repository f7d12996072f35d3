package ack

import "time"

// The path is stalled when a packet is unacked for stallAfter beyond the usual
// round trip: it is dark, or its queue is long, and nothing says which. Copies and
// bulk then stop, and urgent messages trickle out, several to a packet.
const (
	stallAfter = 200 * time.Millisecond
	firstStall = time.Second // before any round trip is known
	// With less than stallLoad bytes in flight, there is nothing to relieve.
	stallLoad = 1000
	// The trickle is a packet every eighth of the wait, or every maxTrickle if that
	// is sooner, and at most trickleRate bytes a second.
	maxTrickle  = 100 * time.Millisecond
	trickleRate = 8000
)

// A stallWatch knows the round trip against which a stall is judged. That does
// not age like the base, or a sender that kept a queue would get used to it.
type stallWatch struct {
	usual time.Duration // zero before the first sample
	// In a stall, the round trip of a packet that trickled out at markedAt.
	stalled  bool
	mark     time.Duration
	markedAt instant
}

// measure takes the round trip of a packet sent at sentAt. A long one becomes the
// usual one only if trickling for foreignTime has not shortened it.
func (w *stallWatch) measure(sentAt instant, trip time.Duration) {
	if w.usual == 0 || trip < w.usual {
		w.usual = trip
	}
	if !w.stalled || sentAt < w.markedAt+foreignTime {
		return
	}
	if w.mark > 0 && trip > w.mark-stallAfter/2 {
		w.usual = min(trip, w.mark)
	}
	w.mark, w.markedAt = trip, sentAt
}

// stall returns how long the oldest packet has been in flight if the path is
// stalled, and else zero.
func (f *flight) stall(now instant) time.Duration {
	var wait time.Duration
	if f.inFlight >= stallLoad {
		for f.oldest = max(f.oldest, f.first); !f.at(f.oldest).flying; {
			f.oldest++
		}
		wait = now - f.at(f.oldest).at
	}
	limit := firstStall
	if f.watch.usual > 0 {
		limit = f.watch.usual + min(4*f.rtt.jitter, stallAfter) + stallAfter
	}
	if w := &f.watch; w.stalled != (wait > limit) {
		w.stalled, w.mark, w.markedAt = wait > limit, 0, now-foreignTime
	}
	if wait <= limit {
		return 0
	}
	return wait
}

func trickleGap(stall time.Duration) time.Duration { return min(stall/8, maxTrickle) }

// trickleAt returns when the next urgent packet may leave during a stall.
func (f *flight) trickleAt(stall time.Duration) instant {
	return f.sentAt + max(trickleGap(stall), time.Duration(f.sentSize)*time.Second/trickleRate)
}

// ackAt returns when an ack may next leave alone. Those trickle too.
func (f *flight) ackAt(stall time.Duration) instant {
	if stall == 0 {
		return 0
	}
	return f.at(f.end()-1).at + trickleGap(stall)
}
