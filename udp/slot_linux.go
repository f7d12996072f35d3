package udp

import (
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A slot is the memory that one message header points to.
type slot struct {
	data    unix.Iovec
	name    unix.RawSockaddrInet6 // or the shorter RawSockaddrInet4
	control packetInfo
}

func (s *slot) setData(b []byte) {
	s.data.Base = unsafe.SliceData(b)
	s.data.SetLen(len(b))
}

func (s *slot) name4() *unix.RawSockaddrInet4 {
	return (*unix.RawSockaddrInet4)(unsafe.Pointer(&s.name))
}

// port is at the same place, in network order, for both families.
func (s *slot) port() []byte { return (*[2]byte)(unsafe.Pointer(&s.name.Port))[:] }

func (s *slot) remote() netip.AddrPort {
	port := binary.BigEndian.Uint16(s.port())
	if s.name.Family == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4(s.name4().Addr), port)
	}
	return netip.AddrPortFrom(withZone(netip.AddrFrom16(s.name.Addr).Unmap(), s.name.Scope_id), port)
}

// setRemote returns the length of the address. Linux takes an IPv4 one on a
// dual-stack socket too.
func (s *slot) setRemote(to netip.AddrPort) uint32 {
	a, size := to.Addr().Unmap(), uint32(unix.SizeofSockaddrInet6)
	if a.Is4() {
		*s.name4(), size = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: a.As4()}, unix.SizeofSockaddrInet4
	} else {
		s.name = unix.RawSockaddrInet6{Family: unix.AF_INET6, Addr: a.As16(), Scope_id: zoneIndex(a)}
	}
	binary.BigEndian.PutUint16(s.port(), to.Port())
	return size
}

// packetInfo is the only control message that a socket sends or asks for. The
// header's size is a multiple of the alignment, so the body follows it at once.
type packetInfo struct {
	unix.Cmsghdr
	v6 unix.Inet6Pktinfo // or the shorter Inet4Pktinfo
}

func (p *packetInfo) v4() *unix.Inet4Pktinfo { return (*unix.Inet4Pktinfo)(unsafe.Pointer(&p.v6)) }

// local returns the address that a packet reached, given the size of the
// control message that came with it.
func (p *packetInfo) local(size int) netip.Addr {
	switch {
	case size == 0:
		return netip.Addr{}
	case p.Level == unix.IPPROTO_IP && p.Type == unix.IP_PKTINFO:
		return netip.AddrFrom4(p.v4().Spec_dst)
	case p.Level == unix.IPPROTO_IPV6 && p.Type == unix.IPV6_PKTINFO:
		return withZone(netip.AddrFrom16(p.v6.Addr).Unmap(), p.v6.Ifindex)
	}
	return netip.Addr{}
}

// setLocal chooses a packet's source and returns the control message's size.
func (p *packetInfo) setLocal(a netip.Addr) int {
	size := unix.CmsgLen(unix.SizeofInet6Pktinfo)
	a = a.Unmap()
	if a.Is4() {
		size = unix.CmsgLen(unix.SizeofInet4Pktinfo)
		p.Level, p.Type, *p.v4() = unix.IPPROTO_IP, unix.IP_PKTINFO, unix.Inet4Pktinfo{Spec_dst: a.As4()}
	} else {
		p.Level, p.Type, p.v6 = unix.IPPROTO_IPV6, unix.IPV6_PKTINFO, unix.Inet6Pktinfo{Addr: a.As16(), Ifindex: zoneIndex(a)}
	}
	p.SetLen(size)
	return size
}
