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
	if f.usual > 0 {
		limit = f.usual + min(4*f.rtt.jitter, stallAfter) + stallAfter
	}
	if wait <= limit {
		return 0
	}
	return wait
}

func trickleGap(stall time.Duration) time.Duration { return min(stall/8, maxTrickle) }

// trickleAt returns when the next urgent packet may leave, as far as a stall goes.
func (f *flight) trickleAt(stall time.Duration) instant {
	if stall == 0 {
		return 0
	}
	return f.sentAt + max(trickleGap(stall), time.Duration(f.sentSize)*time.Second/trickleRate)
}

// ackAt returns when an ack may next leave alone. Those trickle too.
func (f *flight) ackAt(stall time.Duration) instant {
	if stall == 0 {
		return 0
	}
	return f.at(f.end()-1).at + trickleGap(stall)
}
