package wire

import (
	"encoding/binary"
	"net/netip"
)

// This file has the part of STUN (RFC 8489) that tells a client its public address.
const (
	stunHeader = 20
	stunCookie = 0x2112A442

	stunBindingRequest = 0x0001
	stunBindingSuccess = 0x0101

	stunXORMappedAddress = 0x0020
	stunFirstOptional    = 0x8000 // attributes below it must be understood

	stunIPv4, stunIPv6 = 1, 2
)

// A STUNID ties an answer to its request.
type STUNID [12]byte

// A STUNRequest asks a server where the request came from.
type STUNRequest struct{ ID STUNID }

// Append appends the request to dst.
func (r STUNRequest) Append(dst []byte) []byte {
	return appendSTUNHeader(dst, stunBindingRequest, r.ID, 0)
}

// ParseSTUNRequest reads a plain binding request. It refuses one with attributes
// that must be understood: such a request is ICE's, and needs more than an address.
func ParseSTUNRequest(datagram []byte) (STUNRequest, bool) {
	id, ok := parseSTUN(datagram, stunBindingRequest, func(typ uint16, _ []byte) bool { return typ >= stunFirstOptional })
	return STUNRequest{ID: id}, ok
}

// A STUNAnswer names the address that a request came from.
type STUNAnswer struct {
	ID     STUNID
	Mapped netip.AddrPort // zero if the answer names none
}

// Append appends the answer to dst.
func (a STUNAnswer) Append(dst []byte) []byte {
	bytes := a.Mapped.Addr().As16()
	family, addr := uint16(stunIPv6), bytes[:]
	if a.Mapped.Addr().Is4() {
		family = stunIPv4
		addr = bytes[12:]
	}
	start := len(dst)
	dst = appendSTUNHeader(dst, stunBindingSuccess, a.ID, 8+len(addr))
	for _, field := range [...]uint16{stunXORMappedAddress, uint16(4 + len(addr)), family, a.Mapped.Port()} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	dst = append(dst, addr...)
	maskSTUN(dst[start:], dst[start+stunHeader+6:])
	return dst
}

// ParseSTUNAnswer reads a successful answer to a binding request.
func ParseSTUNAnswer(datagram []byte) (STUNAnswer, bool) {
	var mapped netip.AddrPort
	id, ok := parseSTUN(datagram, stunBindingSuccess, func(typ uint16, value []byte) bool {
		if typ == stunXORMappedAddress && !mapped.IsValid() && (len(value) == 4+4 || len(value) == 4+16) {
			portAndAddr := append([]byte(nil), value[2:]...)
			maskSTUN(datagram, portAndAddr)
			addr, _ := netip.AddrFromSlice(portAndAddr[2:]) // its length has been checked
			mapped = netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(portAndAddr))
		}
		return true
	})
	return STUNAnswer{ID: id, Mapped: mapped}, ok
}

func appendSTUNHeader(dst []byte, typ uint16, id STUNID, size int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, typ)
	dst = binary.BigEndian.AppendUint16(dst, uint16(size))
	dst = binary.BigEndian.AppendUint32(dst, stunCookie)
	return append(dst, id[:]...)
}

// parseSTUN reports whether a datagram is a message of that type, and whether
// each of its attributes is well formed and accepted.
func parseSTUN(datagram []byte, typ uint16, accept func(typ uint16, value []byte) bool) (STUNID, bool) {
	be := binary.BigEndian
	if len(datagram) < stunHeader || be.Uint16(datagram) != typ || be.Uint32(datagram[4:]) != stunCookie ||
		int(be.Uint16(datagram[2:])) != len(datagram)-stunHeader {
		return STUNID{}, false
	}
	for rest := datagram[stunHeader:]; len(rest) > 0; {
		if len(rest) < 4 {
			return STUNID{}, false
		}
		size := int(be.Uint16(rest[2:]))
		next := 4 + (size+3)&^3
		if len(rest) < next || !accept(be.Uint16(rest), rest[4:][:size]) {
			return STUNID{}, false
		}
		rest = rest[next:]
	}
	return STUNID(datagram[8:stunHeader]), true
}

// maskSTUN hides or reveals a port and the address after it. Each is XORed with
// the message's cookie and id (RFC 8489, section 14.2).
func maskSTUN(message, portAndAddr []byte) {
	mask := message[4:stunHeader]
	portAndAddr[0] ^= mask[0]
	portAndAddr[1] ^= mask[1]
	for i := range portAndAddr[2:] {
		portAndAddr[2+i] ^= mask[i]
	}
}
