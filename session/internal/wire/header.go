// Package wire writes and parses every message of the session protocol, which
// docs/protocol.md specifies. It keeps no state and does no cryptography.
//
// A datagram is a packet, which starts with a [Header], or else STUN. A message
// on the control channel starts with its [Type]: see [Split]. What a Parse
// function returns may point into its argument, except for the JSON messages.
package wire

import (
	"encoding/binary"
	"math"

	"github.com/stepwire/stepwire/auth"
)

// Sizes, in bytes.
const (
	MaxDatagram = 1200 // fits IPv6's smallest packet, with room for a tunnel
	MinDatagram = 548  // fits IPv4's smallest packet

	MaxHeader = fixedHeader + 8
	// MaxOverhead is the most that a header and a tag add to a payload.
	MaxOverhead = MaxHeader + auth.TagSize

	fixedHeader = 5
)

// A ConnID names a connection in its packets. The server draws it at random.
type ConnID uint32

// SteeringOffset is where a packet has the [ConnID.SteeringByte] of its id. In DTLS
// that byte is constant, so a carrier's packets stay in order too.
const SteeringOffset = 1

// SteeringByte returns the part of the id by which a server shares packets out among its cores.
func (id ConnID) SteeringByte() byte { return byte(id >> 24) }

// A Kind is a sort of packet. Each has its own keys and packet numbers.
type Kind uint8

// The kinds of packet.
const (
	KindData   Kind = iota // package ack's payload
	KindProbe              // a [Probe] or a [Close]
	KindTunnel             // a carrier's packet
	KindMesh               // a [MeshMessage], which belongs to no connection

	// ConnKinds is the number of kinds that a connection has.
	ConnKinds = KindMesh
)

// A Header starts every packet. It is in the clear, but covered by the tag:
//
//	1 0 k k k p s s | connection id (4) | packet number (2, 3, 4 or 8)
//
// k is the kind, p the key phase and s the size of the number. The leading
// bits tell our packets from STUN and DTLS on the same port (RFC 9443).
type Header struct {
	Kind       Kind
	Phase      auth.Phase
	ID         ConnID
	Number     uint64 // only its low NumberSize bytes are sent
	NumberSize int
}

const (
	headerMark = 0x80
	headerMask = 0xC0
)

var numberSizes = [4]int{2, 3, 4, 8}

// Size returns the header's length.
func (h Header) Size() int { return fixedHeader + h.NumberSize }

// Put writes the header to the first h.Size() bytes of dst.
func (h Header) Put(dst []byte) {
	dst[0] = headerMark | byte(h.Kind)<<3 | byte(h.Phase)<<2 | byte(min(h.NumberSize-2, 3))
	binary.BigEndian.PutUint32(dst[1:], uint32(h.ID))
	for i := range h.NumberSize {
		dst[h.Size()-1-i] = byte(h.Number >> (8 * i))
	}
}

// IsPacket reports whether a datagram claims to be one of our packets.
func IsPacket(datagram []byte) bool {
	return len(datagram) > 0 && datagram[0]&headerMask == headerMark
}

// ParseConnHeader reads the header of a connection's packet.
func ParseConnHeader(packet []byte) (Header, bool) {
	h, ok := parseHeader(packet)
	return h, ok && h.Kind < ConnKinds
}

// ParseMeshHeader reads the header of a packet from another client.
func ParseMeshHeader(packet []byte) (Header, bool) {
	h, ok := parseHeader(packet)
	return h, ok && h.Kind == KindMesh
}

// parseHeader fails if the packet is too long, or too short to have a tag.
func parseHeader(packet []byte) (Header, bool) {
	if !IsPacket(packet) {
		return Header{}, false
	}
	h := Header{Kind: Kind(packet[0] >> 3 & 7), Phase: auth.Phase(packet[0] >> 2 & 1), NumberSize: numberSizes[packet[0]&3]}
	if len(packet) < h.Size()+auth.TagSize || len(packet) > MaxDatagram {
		return Header{}, false
	}
	h.ID = ConnID(binary.BigEndian.Uint32(packet[1:]))
	for _, b := range packet[fixedHeader:h.Size()] {
		h.Number = h.Number<<8 | uint64(b)
	}
	return h, true
}

// WholeSize returns the smallest NumberSize that holds all of number. Only data
// packets may cut theirs short, because acks show what the other end has seen.
func WholeSize(number uint64) int {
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
