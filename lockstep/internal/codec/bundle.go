package codec

import (
	"bytes"
	"math/bits"
)

const (
	// MaxInputSize is the largest input that the codec carries.
	MaxInputSize = 64
	// MaxBundle is the most inputs in one bundle.
	MaxBundle = 255
	// MinBundle is the lowest byte limit that has room for any one input.
	MinBundle = bundleHeader + 1 + MaxInputSize/8 + MaxInputSize

	bundleHeader = 6 + 1 // the longest index, and the count
)

var neutral [MaxInputSize]byte

// AppendDelta appends input as its difference from base, or from zeros if base
// is nil: for each eight bytes, a mask of those that differ, then their values.
func AppendDelta(dst, base, input []byte) []byte {
	if base == nil {
		base = neutral[:]
	}
	mask := 0
	for i, b := range input {
		if i%8 == 0 {
			mask = len(dst)
			dst = append(dst, 0)
		}
		if b != base[i] {
			dst[mask] |= 1 << (i % 8)
			dst = append(dst, b)
		}
	}
	return dst
}

// ReadDelta applies a difference written by AppendDelta to input.
func ReadDelta(r *Reader, input []byte) {
	for ; len(input) > 0; input = input[min(8, len(input)):] {
		mask := r.Byte()
		if bits.Len8(mask) > len(input) {
			r.Fail()
		}
		for _, value := range r.Take(bits.OnesCount8(mask)) {
			input[bits.TrailingZeros8(mask)] = value
			mask &= mask - 1
		}
	}
}

// AppendBundle appends the unbroken run of inputs that l holds from index
// from, or as much of it as fits in limit bytes, and returns the first index
// that it left out. The limit must be at least MinBundle.
//
// A bundle is its first index and its count; then, for each eight inputs, a
// mask of those that differ from the one before, and their deltas.
func AppendBundle[I ~int64](dst []byte, l *InputLog[I], from I, limit int) (out []byte, next I) {
	limit += len(dst)
	dst = append(AppendInt(dst, from), 0)
	count, mask := len(dst)-1, 0
	last := neutral[:l.size]
	for n := range MaxBundle {
		input, ok := l.Get(from + I(n))
		if !ok {
			break
		}
		before := len(dst)
		if n%8 == 0 {
			mask = len(dst)
			dst = append(dst, 0)
		}
		changed := !bytes.Equal(input, last)
		if changed {
			dst = AppendDelta(dst, last, input)
		}
		if len(dst) > limit {
			dst = dst[:before]
			break
		}
		if changed {
			dst[mask] |= 1 << (n % 8)
		}
		dst[count]++
		last = input
	}
	return dst, from + I(dst[count])
}

// Tail returns an index, from or later, whose bundle is sure to reach End
// within limit bytes, and to start as early as a worst-case first input allows.
func (l *InputLog[I]) Tail(from I, limit int) I {
	masks := (l.size + 7) / 8
	room := limit - bundleHeader - 1 - masks - l.size
	start := l.end - 1
	for n := 1; start > from && n < MaxBundle; n++ {
		input, _ := l.Get(start)
		before, ok := l.Get(start - 1)
		if !ok {
			break
		}
		if n%8 == 0 {
			room--
		}
		if changed := differing(before, input); changed > 0 {
			room -= masks + changed
		}
		if room < 0 {
			break
		}
		start--
	}
	return max(start, from)
}

func differing(a, b []byte) (n int) {
	for i := range a {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}

// A BundleReader holds the buffer that bundles are decoded in, so that reading
// does not allocate. The zero value is ready.
type BundleReader[I ~int64] struct{ input [MaxInputSize]byte }

// Read reads one bundle of inputs of the given size and calls each for them in
// order; the input is valid during the call. If the bundle is malformed, r
// fails and each is never called. A nil each only skips the bundle.
func (b *BundleReader[I]) Read(r *Reader, size int, each func(i I, input []byte)) {
	again := *r
	walkBundle[I](r, b.input[:size], nil)
	if !r.failed && each != nil {
		walkBundle(&again, b.input[:size], each)
	}
}

func walkBundle[I ~int64](r *Reader, input []byte, each func(i I, input []byte)) {
	clear(input)
	first, count := I(r.Index()), int(r.Byte())
	var mask byte
	for n := range count {
		if n%8 == 0 {
			mask = r.Byte()
		}
		if mask&(1<<(n%8)) != 0 {
			ReadDelta(r, input)
		}
		if each != nil {
			each(first+I(n), input)
		}
	}
}
