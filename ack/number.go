package ack

import "encoding/binary"

// A PacketNumber counts the datagrams of one direction, from zero. None is ever
// used twice, so it can serve as a nonce.
type PacketNumber uint64

// maxNumber bounds every counter read from the wire, so that sums cannot wrap.
const maxNumber = 1 << 62

// NumberSize returns how many low bytes of pn the peer needs to recover it:
// 2, 3, 4 or 8.
func (c *Conn) NumberSize(pn PacketNumber) int {
	ahead := uint64(pn) - min(uint64(pn), c.flight.ackedEnd)
	for size := 2; size <= 4; size++ {
		if ahead < 1<<(8*size-2) {
			return size
		}
	}
	return 8
}

// ExpandNumber recovers a received packet's number from its size low bytes. It
// changes nothing, so it may be called before the packet is authenticated.
func (c *Conn) ExpandNumber(truncated uint64, size int) PacketNumber {
	if size < 1 || size >= 8 {
		return PacketNumber(truncated)
	}
	return PacketNumber(nearest(c.history.end, truncated, size))
}

// nearest returns the number closest to expected that ends in the given bytes
// (RFC 9000, appendix A.3).
func nearest(expected, truncated uint64, size int) uint64 {
	half := uint64(1) << (8*size - 1)
	return atLeast(expected-min(expected, half), truncated, size)
}

// atLeast returns the first number from floor on that ends in the given bytes.
func atLeast(floor, truncated uint64, size int) uint64 {
	mask := uint64(1)<<(8*size) - 1
	return floor + (truncated-floor)&mask
}

// appendLow appends the size low bytes of v, most significant first.
func appendLow(b []byte, v uint64, size int) []byte {
	for size--; size >= 0; size-- {
		b = append(b, byte(v>>(8*size)))
	}
	return b
}

// A cursor reads a payload. Reading past its end, or a number out of range,
// yields zeros and sets bad, so callers check once.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) fail() { c.rest, c.bad = nil, true }

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		c.fail()
		return nil
	}
	b := c.rest[:n:n]
	c.rest = c.rest[n:]
	return b
}

func (c *cursor) byte() byte { return byte(c.low(1)) }

func (c *cursor) low(size int) (v uint64) {
	for _, b := range c.take(size) {
		v = v<<8 | uint64(b)
	}
	return v
}

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(c.rest)
	if n <= 0 || v >= maxNumber {
		c.fail()
		return 0
	}
	c.rest = c.rest[n:]
	return v
}

// size reads a length or an offset.
func (c *cursor) size() int {
	v := c.uvarint()
	if v > largestMessage {
		c.fail()
		return 0
	}
	return int(v)
}
