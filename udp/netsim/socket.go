package netsim

import (
	"maps"
	"net/netip"
	"slices"
)

// A Socket sends and receives datagrams on one port of all its host's addresses.
type Socket struct {
	host    *Host
	port    uint16
	receive func(Datagram)
}

// Bind opens a socket on a port, or on a free one if port is 0. receive may
// change a datagram's Data, but not keep it; nil discards what arrives.
func (h *Host) Bind(port uint16, receive func(Datagram)) (*Socket, error) {
	port, err := h.pickPort(port, h.bound)
	if err != nil {
		return nil, err
	}
	s := &Socket{host: h, port: port, receive: receive}
	h.sockets[port] = s
	return s, nil
}

func (h *Host) bound(port uint16) bool { return h.sockets[port] != nil }

// Rebind moves each of the host's sockets to a new port without telling its
// owner. To everybody else, this looks like a NAT that lost its mappings.
func (h *Host) Rebind() {
	for _, old := range slices.Sorted(maps.Keys(h.sockets)) {
		if port, err := h.pickPort(0, h.bound); err == nil {
			s := h.sockets[old]
			delete(h.sockets, old)
			s.port, h.sockets[port] = port, s
		}
	}
}

// Port returns the socket's port.
func (s *Socket) Port() uint16 { return s.port }

// Source returns the address from which Send reaches remote, or the zero one if
// the host has none of that family.
func (s *Socket) Source(remote netip.Addr) netip.AddrPort {
	if local := s.host.source(remote); local.IsValid() {
		return netip.AddrPortFrom(local, s.port)
	}
	return netip.AddrPort{}
}

// Send sends a copy of data from the host's first address of the right family.
// A datagram that cannot be sent is lost without a word.
func (s *Socket) Send(to netip.AddrPort, data []byte) { s.SendFrom(netip.Addr{}, to, data) }

// SendFrom is Send from one of the host's addresses; the zero address chooses
// as Send does.
func (s *Socket) SendFrom(local netip.Addr, to netip.AddrPort, data []byte) {
	h := s.host
	if !local.IsValid() {
		local = h.source(to.Addr())
	}
	if !s.open() || !local.IsValid() || local.Unmap().Is4() != to.Addr().Unmap().Is4() {
		return
	}
	p := h.net.newPacket(Datagram{From: netip.AddrPortFrom(local, s.port), To: to, Data: data})
	if h.net.tap != nil {
		h.net.tap(p.Datagram)
	}
	h.transmit(p)
}

// Close frees the socket's port.
func (s *Socket) Close() {
	if s.open() {
		delete(s.host.sockets, s.port)
	}
}

func (s *Socket) open() bool { return s.host.sockets[s.port] == s }
