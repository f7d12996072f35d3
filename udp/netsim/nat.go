package netsim

import (
	"maps"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"time"
)

// A NATKind says how a NAT maps and filters datagrams (RFC 4787).
type NATKind uint8

const (
	// FullCone gives a socket one public port, which anybody can reach.
	FullCone NATKind = iota
	// PortRestricted gives a socket one public port, and lets in only the
	// addresses and ports that the socket has sent to.
	PortRestricted
	// Symmetric gives a socket an unpredictable public port for each
	// destination, and lets in only that destination.
	Symmetric
)

// String returns the kind's usual name.
func (k NATKind) String() string {
	switch k {
	case FullCone:
		return "full-cone"
	case PortRestricted:
		return "port-restricted"
	case Symmetric:
		return "symmetric"
	}
	return "NATKind(" + strconv.Itoa(int(k)) + ")"
}

const (
	// mappingLifetime is how long a UDP mapping outlives its last outgoing
	// datagram. It is at the short end of what home routers allow.
	mappingLifetime = 30 * time.Second
	maxMappings     = 1 << 15
)

// A NAT hides hosts behind one public address. They reach each other directly
// by their private addresses, without crossing their links, but not by the
// public one. The other address family does not get out.
type NAT struct {
	net     *Network
	kind    NATKind
	addr    netip.Addr
	private realm
	chance  *rand.Rand
	byKey   map[mappingKey]*mapping
	byPort  map[uint16]*mapping
}

type mappingKey struct {
	inside, remote netip.AddrPort // remote is zero when one mapping serves all
	datagrams      bool
}

type mapping struct {
	mappingKey
	host    *Host
	port    uint16
	used    time.Duration
	allowed map[netip.AddrPort]bool
}

// NewNAT adds a NAT with a public address; the zero address picks a fresh IPv4
// one. It panics if the address is taken.
func (n *Network) NewNAT(kind NATKind, public netip.Addr) *NAT {
	public = public.Unmap()
	if !public.IsValid() {
		public = n.public.fresh()
	}
	n.public.claim(public, nil)
	nat := &NAT{
		net: n, kind: kind, addr: public, private: newRealm("192.168.0.2"), chance: newRand(n.nextSeed(), 0),
		byKey: map[mappingKey]*mapping{}, byPort: map[uint16]*mapping{},
	}
	n.nats[public] = nat
	return nat
}

// NewHost is [Network.NewHost] behind the NAT. Different NATs can use the same
// private addresses, and by default they do.
func (t *NAT) NewHost(name string, addrs ...netip.Addr) *Host { return newHost(t.net, t, name, addrs) }

// Addr returns the NAT's public address.
func (t *NAT) Addr() netip.Addr { return t.addr }

// Rebind forgets every UDP mapping, so each socket gets a new public port when
// it next sends. Streams carry on.
func (t *NAT) Rebind() { t.forget(func(m *mapping) bool { return m.datagrams }) }

func (t *NAT) forget(gone func(*mapping) bool) {
	maps.DeleteFunc(t.byKey, func(_ mappingKey, m *mapping) bool { return gone(m) })
	maps.DeleteFunc(t.byPort, func(_ uint16, m *mapping) bool { return gone(m) })
}

func (t *NAT) expired(m *mapping) bool {
	if m.datagrams {
		return t.net.now-m.used > mappingLifetime
	}
	return m.host.streams[flow{m.inside, m.remote}] == nil
}

// outbound gives a packet its public source, or no destination if it cannot
// get out.
func (t *NAT) outbound(src *Host, p *packet) {
	var m *mapping
	if to := p.To.Addr(); to.Is4() == t.addr.Is4() && to != t.addr {
		key := mappingKey{inside: p.From, datagrams: p.isDatagram()}
		if t.kind == Symmetric || !key.datagrams {
			key.remote = p.To
		}
		m = t.mapping(key, src)
	}
	if m == nil {
		p.To = netip.AddrPort{}
		return
	}
	m.used, m.allowed[p.To] = t.net.now, true
	p.From = netip.AddrPortFrom(t.addr, m.port)
}

// mapping finds or makes a mapping. It returns nil when the table is full.
func (t *NAT) mapping(key mappingKey, h *Host) *mapping {
	// A stream's last packets leave after the stream itself has gone.
	if m := t.byKey[key]; m != nil && (!key.datagrams || !t.expired(m)) {
		return m
	}
	if t.byKey[key] != nil || len(t.byPort) == maxMappings {
		t.forget(t.expired)
	}
	if len(t.byPort) == maxMappings {
		return nil
	}
	m := &mapping{mappingKey: key, host: h, allowed: map[netip.AddrPort]bool{}}
	for m.port < 1024 || t.byPort[m.port] != nil {
		m.port = uint16(t.chance.Uint32())
	}
	t.byKey[key], t.byPort[m.port] = m, m
	return m
}

// holder returns the host whose public port a packet is for.
func (t *NAT) holder(p *packet) *Host {
	if m := t.byPort[p.To.Port()]; m != nil {
		return m.host
	}
	return nil
}

// inbound filters an arriving packet and gives it its private destination.
func (t *NAT) inbound(p *packet) bool {
	m := t.byPort[p.To.Port()]
	if m == nil || m.datagrams != p.isDatagram() || m.datagrams && t.expired(m) {
		return false
	}
	p.To = m.inside
	return m.allowed[p.From] || m.datagrams && t.kind == FullCone
}
