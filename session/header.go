package session

import (
	"encoding/binary"
	"math"

	"github.com/stepwire/stepwire/auth"
)

// A connID names a connection in its packets. The server draws it at random.
type connID uint32

// A kind is a sort of packet. Each has its own keys and packet numbers.
type kind uint8

const (
	kindData   kind = iota // package ack's payload
	kindProbe              // our own small signals
	kindTunnel             // a carrier's packet
	kinds

	kindMesh kind = 3 // between two clients, and so of no connection
)

var kindNames = [kinds]string{"data", "probe", "tunnel"}

// A header starts every packet, in the clear but covered by the tag:
//
//	1 0 k k k p s s | connection id (4) | packet number (2, 3, 4 or 8)
//
// k is the kind, p the key phase and s the size of the number. The leading
// bits tell our packets from STUN and DTLS on the same port (RFC 9443).
type header struct {
	kind       kind
	phase      auth.Phase
	id         connID
	number     uint64 // on the wire, its low numberSize bytes
	numberSize int
}

const (
	headerMark = 0x80
	headerMask = 0xC0
	fixedSize  = 5
	maxHeader  = fixedSize + 8
	// maxSeal is the most that a header and a tag add to a payload.
	maxSeal = maxHeader + auth.TagSize
)

var numberSizes = [4]int{2, 3, 4, 8}

func (h header) size() int { return fixedSize + h.numberSize }

// put writes the header to the first h.size() bytes of dst.
func (h header) put(dst []byte) {
	dst[0] = headerMark | byte(h.kind)<<3 | byte(h.phase)<<2 | byte(min(h.numberSize-2, 3))
	binary.BigEndian.PutUint32(dst[1:], uint32(h.id))
	for i := range h.numberSize {
		dst[h.size()-1-i] = byte(h.number >> (8 * i))
	}
}

// ours reports whether a datagram claims to be one of our packets.
func ours(datagram []byte) bool {
	return len(datagram) > 0 && datagram[0]&headerMask == headerMark
}

// parseHeader reads the header of a connection's packet.
func parseHeader(packet []byte) (header, bool) {
	h, ok := readHeader(packet)
	return h, ok && h.kind < kinds
}

// readHeader reads the header of any packet that is long enough to have a tag.
func readHeader(packet []byte) (header, bool) {
	if !ours(packet) {
		return header{}, false
	}
	h := header{kind: kind(packet[0] >> 3 & 7), phase: auth.Phase(packet[0] >> 2 & 1), numberSize: numberSizes[packet[0]&3]}
	if len(packet) < h.size()+auth.TagSize {
		return header{}, false
	}
	h.id = connID(binary.BigEndian.Uint32(packet[1:]))
	for _, b := range packet[fixedSize:h.size()] {
		h.number = h.number<<8 | uint64(b)
	}
	return h, true
}

// wholeSize returns the smallest size that holds all of number. Only data
// packets, whose acks show what the other end has seen, may cut theirs short.
func wholeSize(number uint64) int {
	switch {
	case number <= math.MaxUint16:
		return 2
	case number < 1<<24:
		return 3
	case number <= math.MaxUint32:
		return 4
	}
	return 8
}
