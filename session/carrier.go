package session

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

// A Carrier supplies a path of unreliable datagrams, such as DTLS or WebRTC.
// Our packets travel inside them, sealed as ever. Reliability stays here, and so
// does the choice of path: a carrier that does not work is one whose probes go
// unanswered, and the connection uses the WebSocket meanwhile.
//
// Its methods are called from many goroutines. Neither it nor [CarrierConn] will
// ever gain a method.
type Carrier interface {
	// Path names the path.
	Path() Path
	// Open starts to carry one connection, under the rules of [CarrierConn].
	Open(link *CarrierLink) (CarrierConn, error)
}

// A CarrierConn carries one connection. Its methods are called under the
// connection's lock: they must not block, keep their arguments' memory, or call
// the [CarrierLink] before they return.
type CarrierConn interface {
	// Send sends a datagram, or drops it.
	Send(datagram []byte)
	// Overhead returns the bytes that Send adds to a datagram, at most 90.
	Overhead() int
	// Signal handles what the other end gave to [CarrierLink.Signal].
	Signal(msg []byte)
	// Close starts to release everything.
	Close()
}

// maxCarrierOverhead leaves package ack the room that it needs in the smallest datagram,
// even inside the tunnel.
const maxCarrierOverhead = wire.MinDatagram - ack.MinPayload - 2*wire.MaxOverhead

// A CarrierLink is a carrier's way into its connection. It is safe for
// concurrent use: its methods take the connection's lock, keep no memory, and do
// nothing once it has ended.
type CarrierLink struct{ p *Peer }

// Side returns which end this is. It takes no lock, so Open may call it.
func (l *CarrierLink) Side() auth.Side { return l.p.e.side }

// ServerAddrs returns, on a client, the server's UDP addresses as far as the
// control channel has revealed them. A browser knows only a literal address.
func (l *CarrierLink) ServerAddrs() (addrs []netip.AddrPort) {
	l.p.group.Do(func(time.Time) { addrs = slices.Clone(l.p.addresses.Candidates()) })
	return addrs
}

// Deliver hands over, and overwrites, a datagram that the other end sent.
func (l *CarrierLink) Deliver(datagram []byte) {
	p := l.p
	h, ok := wire.ParseConnHeader(datagram)
	if !ok || h.ID != p.id || h.Kind == wire.KindTunnel {
		p.e.counters.drop(dropMalformed)
		return
	}
	p.group.Do(func(now time.Time) { p.receivePacket(now, h, datagram, route.Address{}) })
}

// Signal sends up to [MaxHello] bytes over the control channel, and reports
// whether it could. A message is lost if the channel then breaks.
func (l *CarrierLink) Signal(msg []byte) (sent bool) {
	l.p.group.Do(func(time.Time) {
		sent = len(msg) <= MaxHello && l.p.control.write(wire.Signal(msg).Encode())
	})
	return sent
}

func (p *Peer) openCarrier() error {
	if !p.want.needsCarrier() {
		return nil
	}
	carrier, err := p.e.opts.carrier(p.want).Open(&CarrierLink{p})
	if err != nil {
		return fmt.Errorf("opening the %s path: %w", p.want, err)
	}
	p.carrier = carrier
	if n := carrier.Overhead(); n < 0 || n > maxCarrierOverhead {
		return fmt.Errorf("the %s path has an overhead of %d bytes; it must be from 0 to %d", p.want, n, maxCarrierOverhead)
	}
	if tunneler, ok := carrier.(extension.Tunneler); ok {
		p.tunneler = tunneler
		p.tunneler.Attach(p.tunnel)
	}
	return nil
}

// tunnel sends one of the carrier's own packets from our UDP port.
func (p *Peer) tunnel(packet []byte) {
	p.group.Do(func(now time.Time) {
		if p.keys.Live(now) && len(packet) <= wire.MaxDatagram-wire.MaxOverhead {
			buffer := p.group.batch.buffer()
			p.sendDatagram(p.keys.SealNext(now, wire.KindTunnel, buffer, copy(buffer[wire.MaxHeader:], packet)), route.Address{})
		}
	})
}

func (e *Endpoint) invitePortGuests() error {
	write := func(packet udp.Packet) { e.shards[0].write([]udp.Packet{packet}) }
	for _, carrier := range e.opts.Carriers {
		if sharer, ok := carrier.(extension.PortSharer); ok {
			guest, err := sharer.SharePort(e.driver.Addr(), write)
			if err != nil {
				e.release()
				return fmt.Errorf("session: starting the %s path: %w", carrier.Path(), err)
			}
			e.guests = append(e.guests, guest)
		}
	}
	return nil
}

func (e *Endpoint) offerToGuests(packet udp.Packet) bool {
	for _, guest := range e.guests {
		if guest.Offer(packet) {
			return true
		}
	}
	return false
}
