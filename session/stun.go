package session

import (
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/udp"
)

// The part of STUN (RFC 8489) that tells a client its public address.
const (
	stunHeaderSize = 20
	stunCookie     = 0x2112A442

	stunBindingRequest = 0x0001
	stunBindingSuccess = 0x0101

	stunXORMappedAddress = 0x0020
	stunFirstOptional    = 0x8000 // attributes below it must be understood

	// stunPerSecond caps a server's answers, since nothing proves a request's
	// source. It is two for each mesh of a server at its default limit.
	stunPerSecond = 20_000
)

type stunID [12]byte

// A stunMessage has had its header checked, and that its attributes fill it.
type stunMessage []byte

func parseSTUN(datagram []byte, typ uint16) (stunMessage, bool) {
	be := binary.BigEndian
	if len(datagram) < stunHeaderSize || be.Uint16(datagram) != typ || be.Uint32(datagram[4:]) != stunCookie ||
		int(be.Uint16(datagram[2:])) != len(datagram)-stunHeaderSize {
		return nil, false
	}
	m := stunMessage(datagram)
	return m, m.walk(func(uint16, []byte) bool { return true })
}

func (m stunMessage) id() stunID { return stunID(m[8:stunHeaderSize]) }

// walk reports whether every attribute is well formed and accepted.
func (m stunMessage) walk(accept func(typ uint16, value []byte) bool) bool {
	for rest := m[stunHeaderSize:]; len(rest) > 0; {
		if len(rest) < 4 {
			return false
		}
		size := int(binary.BigEndian.Uint16(rest[2:]))
		next := 4 + (size+3)&^3
		if len(rest) < next || !accept(binary.BigEndian.Uint16(rest), rest[4:][:size]) {
			return false
		}
		rest = rest[next:]
	}
	return true
}

// mask hides or reveals a port and the address after it.
func (m stunMessage) mask(portAndAddr []byte) {
	for i := range portAndAddr {
		if i < 2 {
			portAndAddr[i] ^= m[4+i]
		} else {
			portAndAddr[i] ^= m[4+i-2]
		}
	}
}

func appendSTUNHeader(dst []byte, typ uint16, id stunID, size int) []byte {
	be := binary.BigEndian
	return append(be.AppendUint32(be.AppendUint16(be.AppendUint16(dst, typ), uint16(size)), stunCookie), id[:]...)
}

// stunSuccess writes, to the start of buffer, the answer that names an address.
func stunSuccess(buffer []byte, id stunID, mapped netip.AddrPort) []byte {
	be, bytes := binary.BigEndian, mapped.Addr().As16()
	family, addr := uint16(2), bytes[:]
	if mapped.Addr().Is4() {
		family, addr = 1, bytes[12:]
	}
	m := appendSTUNHeader(buffer[:0], stunBindingSuccess, id, 8+len(addr))
	for _, field := range [...]uint16{stunXORMappedAddress, uint16(4 + len(addr)), family, mapped.Port()} {
		m = be.AppendUint16(m, field)
	}
	m = append(m, addr...)
	stunMessage(m).mask(m[stunHeaderSize+6:])
	return m
}

// mapped returns the address that an answer names, or the zero one.
func (m stunMessage) mapped() (mapped netip.AddrPort) {
	m.walk(func(typ uint16, value []byte) bool {
		if typ == stunXORMappedAddress && (len(value) == 4+4 || len(value) == 4+16) {
			plain := append([]byte(nil), value[2:]...)
			m.mask(plain)
			addr, _ := netip.AddrFromSlice(plain[2:])
			mapped = netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(plain))
		}
		return !mapped.IsValid()
	})
	return mapped
}

// answerSTUN answers a plain binding request, and reports whether the packet was
// one. A request with credentials is ICE's, and needs more than an address.
func (e *Endpoint) answerSTUN(t *turn, now time.Time, packet udp.Packet) bool {
	m, ok := parseSTUN(packet.Data, stunBindingRequest)
	if !ok || !m.walk(func(typ uint16, _ []byte) bool { return typ >= stunFirstOptional }) {
		return false
	}
	if e.stunAnswers.AllowN(now, 1) {
		t.send(stunSuccess(t.buffer(), m.id(), packet.Remote), address{packet.Remote, packet.Local})
	} else {
		e.counters.drop(dropLimited)
	}
	return true
}
