// Package codec holds the encodings that lockstep, replays and authority mode
// share: a reader of fields, a log of inputs, and the bundles that carry them.
//
// Nothing in it is safe for concurrent use.
package codec

import (
	"encoding/binary"
	"errors"
)

// MaxIndex bounds every tick and turn read from the wire, so that arithmetic
// on them cannot overflow. It is over a century at 240 ticks a second.
const MaxIndex = 1 << 40

// ErrMalformed reports bytes that are cut short or out of range.
var ErrMalformed = errors.New("malformed message")

// A Reader takes fields from the front of a message. After the first failure
// every method returns zero, so a parser checks once, at its end. The slices
// that it returns point into the message.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of msg.
func NewReader(msg []byte) Reader { return Reader{rest: msg} }

// Fail marks the message as malformed.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Err returns ErrMalformed once a read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Done reports whether the whole message was read without a failure.
func (r *Reader) Done() bool { return !r.failed && len(r.rest) == 0 }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Unread returns the unread bytes and leaves them unread.
func (r *Reader) Unread() []byte { return r.rest }

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Take(len(r.rest)) }

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.Fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.Take(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads a byte that must be 0 or 1.
func (r *Reader) Bool() bool { return r.Int(1) == 1 }

// Uint32 reads four bytes, big-endian.
func (r *Reader) Uint32() uint32 {
	if b := r.Take(4); b != nil {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

// Uint64 reads eight bytes, big-endian.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); b != nil {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// Uvarint reads an unsigned LEB128 number.
func (r *Reader) Uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Varint reads a zigzag-coded signed number.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Int reads a number from 0 to limit.
func (r *Reader) Int(limit int) int { return int(r.upTo(uint64(limit))) }

// Index reads a number from 0 to MaxIndex.
func (r *Reader) Index() int64 { return int64(r.upTo(MaxIndex)) }

// Bytes reads a length of at most limit, then that many bytes.
func (r *Reader) Bytes(limit int) []byte { return r.Take(r.Int(limit)) }

func (r *Reader) upTo(limit uint64) uint64 {
	v := r.Uvarint()
	if v > limit {
		r.Fail()
		return 0
	}
	return v
}

// AppendInt appends v, which must not be negative, for Int or Index to read.
func AppendInt[T ~int | ~int64](dst []byte, v T) []byte {
	return binary.AppendUvarint(dst, uint64(v))
}

// AppendBool appends v for Bool to read.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBytes appends b and its length for Bytes to read.
func AppendBytes(dst, b []byte) []byte {
	return append(AppendInt(dst, len(b)), b...)
}
