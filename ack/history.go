package ack

import (
	"sort"
	"time"
)

const (
	// maxAckDelay is longer than a 60 Hz tick, so that such traffic carries the acks.
	maxAckDelay = 25 * time.Millisecond
	// promptAckDelay is how long a packet that asks for a prompt ack waits for another.
	promptAckDelay = 2 * time.Millisecond
	// ackEvery is the most packets with messages that go by without an ack.
	ackEvery = 32
	// maxGaps is how many runs of missing packets can still be filled.
	maxGaps = 256
)

// A bitRing has a bit for each of the last maxTracked packet numbers.
type bitRing [maxTracked / 64]uint64

func (r *bitRing) has(n uint64) bool { return r[n%maxTracked/64]>>(n%64)&1 != 0 }
func (r *bitRing) set(n uint64)      { r[n%maxTracked/64] |= 1 << (n % 64) }

// unset clears the bits from lo up to hi, a word at a time.
func (r *bitRing) unset(lo, hi uint64) {
	for lo = max(lo, hi-min(hi, maxTracked)); lo < hi; {
		count := min(64-lo%64, hi-lo)
		r[lo%maxTracked/64] &^= (1<<count - 1) << (lo % 64)
		lo += count
	}
}

// A servedRing marks the packets whose unreliable messages have been delivered: from
// the packet, an echo or a record. A record can be ahead of every packet so far.
type servedRing struct {
	bitRing
	end uint64
}

// landmarks are what a packet's truncated numbers are read against.
type landmarks struct {
	idEnd   uint64 // one more than the highest message id in any packet
	largest uint64 // the highest of our packets that was acked
}

// A gap is a run of packets that were overtaken. Their sender knew nothing of
// later packets, so they are read against the landmarks from before those.
type gap struct {
	span
	landmarks
}

// A history is the packets that have arrived, and the acks that are owed for them.
type history struct {
	end       uint64  // one more than the highest packet number
	arrivedAt instant // of that packet
	seen      bitRing
	served    servedRing
	landmarks landmarks
	gaps      deque[gap]
	loss      average

	news            bool // something has arrived since the last ack
	due             instant
	waiting, prompt int    // packets since the last ack that want one, and want it soon
	confirmed       uint64 // the peer has seen an ack up to this, without it
	floor           uint64 // packets below need no more acks
	floorFrom       uint64 // our first packet whose ack can raise floor
}

// admit records packet n and returns its landmarks. It refuses a duplicate, and
// a packet too late to be read safely, which its sender then treats as lost.
func (h *history) admit(now instant, n, ourNext uint64) (landmarks, bool) {
	if n >= h.end {
		h.advance(now, n)
		return h.landmarks, true
	}
	i := sort.Search(h.gaps.len(), func(i int) bool { return h.gaps.at(i).hi > n })
	if h.end-n > maxTracked || h.seen.has(n) || i == h.gaps.len() || h.gaps.at(i).lo > n {
		return landmarks{}, false
	}
	h.seen.set(n)
	h.loss.retract()
	h.news, h.floor, h.floorFrom = true, min(h.floor, n), ourNext
	return h.gaps.at(i).landmarks, true
}

// advance takes the same time however far the peer has made n jump.
func (h *history) advance(now instant, n uint64) {
	if n > h.end {
		if h.gaps.len() == maxGaps {
			h.gaps.pop()
		}
		h.gaps.push(gap{span{h.end, n}, h.landmarks})
		h.loss.addHits(float64(n-h.end), lossMemory)
	}
	h.seen.unset(h.end, n)
	h.seen.set(n)
	h.loss.add(false, lossMemory)
	h.end, h.arrivedAt, h.news = n+1, now, true
}

// serve reports whether the unreliable messages of packet n are yet to be
// delivered, and notes that they now are.
func (h *history) serve(n uint64) bool {
	r := &h.served
	if n >= r.end {
		r.unset(r.end, n+1)
		r.end = n + 1
	}
	if r.end-n > maxTracked || r.has(n) {
		return false
	}
	r.set(n)
	return true
}

// owe schedules an ack for a packet that wants one.
func (h *history) owe(now instant, prompt bool) {
	delay := maxAckDelay
	if h.waiting++; prompt {
		h.prompt++
		delay = promptAckDelay
	}
	if h.prompt >= 2 || h.waiting >= ackEvery {
		delay = 0
	}
	h.due = min(h.due, now+delay)
}

// confirm notes that the peer has our packet n, which acked up to ackEnd.
func (h *history) confirm(n, ackEnd uint64) {
	h.confirmed = max(h.confirmed, ackEnd)
	if n >= h.floorFrom {
		h.floor = max(h.floor, ackEnd)
	}
}
