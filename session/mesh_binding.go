package session

import (
	"net/netip"
	"slices"
	"time"
)

const (
	bindingInterval = 2 * time.Second // also keeps a NAT's mapping alive
	bindingRetry    = 200 * time.Millisecond
	bindingRetries  = 10 // in a row, before falling back to the interval
)

// A binding is what a mesh knows of its own socket in one IP version. It never
// lists the machine's interfaces: the address that leads to the server is the
// one on the player's real network, and the others are nobody's business.
type binding struct {
	local, public netip.AddrPort

	server netip.AddrPort
	id     stunID // of the unanswered request
	misses int
	next   time.Time
}

// Candidates returns the addresses at which other clients may reach this one:
// its own on the way to the server, and those that the server saw. They appear
// within a round trip of the login, and change when the network does.
func (m *Mesh) Candidates() (addrs []netip.AddrPort) {
	m.conn.view(func() {
		for _, b := range m.bindings {
			for _, addr := range [...]netip.AddrPort{b.local, b.public} {
				if addr.IsValid() && !slices.Contains(addrs, addr) {
					addrs = append(addrs, addr)
				}
			}
		}
	})
	return addrs
}

// crossesNAT reports whether packets to an address may be translated on their way out.
func (m *Mesh) crossesNAT(to netip.Addr) bool {
	v4 := &m.bindings[0]
	return to.Is4() && !to.IsPrivate() && !to.IsLoopback() && v4.public != v4.local
}

func (m *Mesh) tendBindings(a *agenda) {
	known := &m.conn.p.addresses
	for i := range m.bindings {
		inVersion := func(addr netip.AddrPort) bool { return addr.IsValid() && addr.Addr().Is6() == (i == 1) }
		server := known.current.remote
		if j := slices.IndexFunc(known.candidates, inVersion); j >= 0 && !inVersion(server) {
			server = known.candidates[j]
		}
		if b := &m.bindings[i]; inVersion(server) && a.due(b.next) {
			b.ask(m.conn.p, a.now, server)
			a.add(b.next)
		}
	}
}

func (b *binding) ask(p *Peer, now time.Time, server netip.AddrPort) {
	if local := p.e.driver.LocalAddr(server.Addr()); local != b.local {
		*b = binding{local: local}
	}
	if !b.local.IsValid() {
		b.next = now.Add(bindingInterval)
		return
	}
	if b.misses == 0 {
		secret := p.e.newSecret()
		b.id = stunID(secret[:])
	}
	b.server, b.next = server, now.Add(bindingRetry)
	if b.misses++; b.misses > bindingRetries {
		b.next = now.Add(bindingInterval)
	}
	t := p.group.turn
	t.send(appendSTUNHeader(t.buffer()[:0], stunBindingRequest, b.id, 0), address{remote: server})
}

// bound takes in a STUN answer.
func (m *Mesh) bound(now time.Time, from netip.AddrPort, answer stunMessage) {
	for i := range m.bindings {
		if b := &m.bindings[i]; b.misses > 0 && from == b.server && answer.id() == b.id {
			b.public, b.misses, b.next = answer.mapped(), 0, now.Add(bindingInterval)
		}
	}
}
