package ack

import "time"

// A packet's first byte says what precedes its entries.
const (
	flagChunks   = 0x07 // the number of ack chunks; all ones: a byte with it follows
	flagAckMask  = 0x18 // an index into ackSizes
	flagAckShift = 3
	flagPrompt   = 0x20 // the sender is waiting for the ack
	flagEcho     = 0x40 // the unreliable messages are copies from an earlier packet
	flagCredit   = 0x80
)

// ackSizes are the sizes of an ack's largest packet number. Zero means no ack.
var ackSizes = [...]int{0, 1, 2, 8}

// Each chunk of an ack describes the next packets downwards from the largest.
const (
	chunkBitmap = 0x80 // its other bits are seven packets; else a run that arrived
	bitmapSpan  = 7
	longestRun  = 128
	maxChunks   = 64
)

// An ack delay takes one byte: fine steps, then coarse ones, then "too long to say".
const (
	fineDelay    = 250 * time.Microsecond
	coarseDelay  = 2 * time.Millisecond
	fineDelays   = 128
	unknownDelay = 255
)

func encodeDelay(d time.Duration) byte {
	if d < fineDelays*fineDelay {
		return byte(d / fineDelay)
	}
	return byte(min(fineDelays+(d-fineDelays*fineDelay)/coarseDelay, unknownDelay))
}

func decodeDelay(b byte) time.Duration {
	fine := min(b, fineDelays)
	return time.Duration(fine)*fineDelay + time.Duration(b-fine)*coarseDelay
}

// appendAck adds an ack to a header that so far is its flags.
func (h *history) appendAck(now instant, b []byte) []byte {
	largest, form := h.end-1, 3
	if ahead := h.end - h.confirmed; ahead < 1<<8 {
		form = 1
	} else if ahead < 1<<16 {
		form = 2
	}
	b = append(appendLow(b, largest, ackSizes[form]), encodeDelay(now-h.arrivedAt), byte(h.arrivedAt/stampUnit))

	var space [maxChunks]byte
	chunks := h.appendChunks(space[:0])
	b[0] |= byte(form<<flagAckShift | min(len(chunks), flagChunks))
	if len(chunks) >= flagChunks {
		b = append(b, byte(len(chunks)))
	}
	h.news, h.due, h.waiting, h.prompt = false, never, 0, 0
	return append(b, chunks...)
}

// appendChunks describes the packets below the largest, down to those that the
// peer is known to have heard about.
func (h *history) appendChunks(b []byte) []byte {
	floor := max(h.floor, h.end-min(h.end, maxTracked))
	useful := 0
	for top := h.end - 1; top > floor && len(b) < maxChunks; {
		left, run := top-floor, uint64(0)
		for run < min(left, longestRun) && h.seen.has(top-1-run) {
			run++
		}
		chunk, covered := byte(run-1), run
		if run < min(left, bitmapSpan) {
			chunk, covered = chunkBitmap, min(left, bitmapSpan)
			for i := range covered {
				if h.seen.has(top - 1 - i) {
					chunk |= 1 << i
				}
			}
		}
		b, top = append(b, chunk), top-covered
		if chunk != chunkBitmap {
			useful = len(b)
		}
	}
	return b[:useful]
}

// An acknowledgement is an ack as it was read.
type acknowledgement struct {
	largest uint64
	delay   byte
	stamp   byte
	chunks  []byte
}

// readAck reads the ack that flags announce. No ack is lower than the one before
// it, which was floor.
func readAck(in *cursor, flags byte, floor uint64) (a acknowledgement) {
	size := ackSizes[flags&flagAckMask>>flagAckShift]
	a.largest, a.delay, a.stamp = atLeast(floor, in.low(size), size), in.byte(), in.byte()
	count := int(flags & flagChunks)
	if count == flagChunks {
		count = int(in.byte())
	}
	if a.chunks = in.take(count); count > maxChunks {
		in.fail()
	}
	return a
}

// each calls f for every packet from oldest on that a acks, highest first.
func (a *acknowledgement) each(oldest uint64, f func(n uint64)) {
	if a.largest < oldest {
		return
	}
	top := a.largest
	f(top)
	for _, chunk := range a.chunks {
		run, count := chunk&chunkBitmap == 0, uint64(bitmapSpan)
		if run {
			count = uint64(chunk) + 1
		}
		for i := range min(count, top-oldest) {
			if top--; run || chunk>>i&1 != 0 {
				f(top)
			}
		}
	}
}
