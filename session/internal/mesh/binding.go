package mesh

import (
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	bindingInterval = 2 * time.Second // also keeps a NAT's mapping alive
	bindingRetry    = 200 * time.Millisecond
	bindingRetries  = 10 // in a row, before falling back to the interval
)

// A binding is what a mesh knows of its own socket in one IP version. It never
// lists the machine's interfaces: the address that leads to the server is the
// one on the player's real network, and the others should stay private.
type binding struct {
	local, public netip.AddrPort

	server netip.AddrPort
	id     wire.STUNID // of the unanswered request
	misses int         // requests since the last answer
	next   time.Time
}

// bindings has a binding for IPv4, and then one for IPv6.
type bindings [2]binding

func (bs *bindings) candidates() (addrs []netip.AddrPort) {
	for _, b := range bs {
		for _, addr := range [...]netip.AddrPort{b.local, b.public} {
			if addr.IsValid() && !slices.Contains(addrs, addr) {
				addrs = append(addrs, addr)
			}
		}
	}
	return addrs
}

// crossesNAT reports whether packets to an address may be translated on their way out.
func (bs *bindings) crossesNAT(to netip.Addr) bool {
	v4 := &bs[0]
	return to.Is4() && !to.IsPrivate() && !to.IsLoopback() && v4.public != v4.local
}

func (bs *bindings) advance(a *timing.Agenda, host Host, inUse netip.AddrPort, others []netip.AddrPort) {
	for i := range bs {
		inVersion := func(addr netip.AddrPort) bool { return addr.IsValid() && addr.Addr().Is6() == (i == 1) }
		server := inUse
		if j := slices.IndexFunc(others, inVersion); j >= 0 && !inVersion(server) {
			server = others[j]
		}
		if b := &bs[i]; inVersion(server) && a.Await(b.next) {
			b.ask(a.Now, host, server)
			a.WakeAt(b.next)
		}
	}
}

func (b *binding) ask(now time.Time, host Host, server netip.AddrPort) {
	if local := host.LocalAddr(server.Addr()); local != b.local {
		*b = binding{local: local}
	}
	b.next = now.Add(bindingInterval)
	if !b.local.IsValid() {
		return
	}
	if b.misses == 0 {
		random := host.NewSecret()
		b.id = wire.STUNID(random[:])
	}
	b.server = server
	b.misses++
	if b.misses <= bindingRetries {
		b.next = now.Add(bindingRetry)
	}
	host.Send(wire.STUNRequest{ID: b.id}.Append(host.Buffer()[:0]), server)
}

func (bs *bindings) receive(now time.Time, from netip.AddrPort, answer wire.STUNAnswer) {
	for i := range bs {
		if b := &bs[i]; b.misses > 0 && from == b.server && answer.ID == b.id {
			b.public = answer.Mapped
			b.misses = 0
			b.next = now.Add(bindingInterval)
		}
	}
}
