// Package mesh joins a client directly to other clients of the same server, as
// docs/direct-protocol.md describes.
//
// A [Mesh] learns its own addresses by STUN, and has a [Link] for each client to
// which it has been introduced. It reaches the world only through its [Host].
// Nothing here is safe for concurrent use.
package mesh

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

// Limits.
const (
	MaxLinks      = 15
	MaxCandidates = 4 // in one introduction or signal

	// However many introductions come, a mesh probes no faster than this, after a
	// burst that lets it meet a full room.
	probesPerSecond = 20
	probeBurst      = 240
)

// Why a packet was dropped, besides the errors of package auth.
var (
	ErrUnknownSender = errors.New("mesh: no link has that id")
	ErrInboxFull     = errors.New("mesh: too many messages are unread")
)

// An ID names a client among those that one server introduces to each other.
type ID uint32

// A Host is the connection whose socket a mesh shares.
type Host interface {
	// Buffer returns room for one datagram, good until the next call.
	Buffer() []byte
	// Send sends a datagram that lies in the latest buffer.
	Send(datagram []byte, to netip.AddrPort)
	// LocalAddr returns the address from which datagrams to remote leave, or the zero one.
	LocalAddr(remote netip.Addr) netip.AddrPort
	// ServerRTT returns the round trip to the server.
	ServerRTT() time.Duration
	// NewSecret returns random bytes.
	NewSecret() auth.Secret
	// OpenCarrier starts a carrier for a link, or returns nil if the client has none.
	OpenCarrier(l *Link) Carrier
	// RequestAdvance asks for a call of [Mesh.Advance] at once.
	RequestAdvance()
}

// A NATOpener sends a datagram that passes the nearest NAT and goes no farther.
type NATOpener interface{ OpenNAT(packet udp.Packet) }

// An Introduction lets this client talk to another. Its fields are those of
// session.MeshIntroduction.
type Introduction struct {
	Self, Other ID
	Secret      auth.Secret
	Generation  auth.Generation
	Lifetime    time.Duration
	Candidates  []netip.AddrPort
	Carrier     bool
}

// A Mesh is one client's links to others.
type Mesh struct {
	host Host
	nat  NATOpener // nil if the host has none

	bindings bindings
	links    []*Link
	number   uint64 // of the next packet, on any link, so that no nonce can repeat
	probes   *rate.Limiter
	inbox    inbox
}

// New returns a mesh without links. nat may be nil.
func New(host Host, nat NATOpener) *Mesh {
	return &Mesh{host: host, nat: nat, probes: rate.NewLimiter(probesPerSecond, probeBurst)}
}

// Link returns the link to another client, or nil.
func (m *Mesh) Link(other ID) *Link {
	for _, l := range m.links {
		if l.other == other {
			return l
		}
	}
	return nil
}

// Introduce starts to look for another client, or renews a link's secret. It
// reports false if there is no room for another link.
func (m *Mesh) Introduce(now time.Time, in Introduction) bool {
	l := m.Link(in.Other)
	if l == nil {
		if len(m.links) == MaxLinks {
			return false
		}
		l = newLink(m, in.Self, in.Other)
		m.links = append(m.links, l)
	}
	l.introduce(now, in)
	m.host.RequestAdvance()
	return true
}

// Forget ends the link to another client.
func (m *Mesh) Forget(other ID) { m.removeLinks(func(l *Link) bool { return l.other == other }) }

// Close ends every link.
func (m *Mesh) Close() { m.removeLinks(func(*Link) bool { return true }) }

func (m *Mesh) removeLinks(remove func(*Link) bool) {
	m.links = slices.DeleteFunc(m.links, func(l *Link) bool {
		if !remove(l) {
			return false
		}
		l.closeCarrier()
		return true
	})
}

// Reaches reports whether another client has answered lately.
func (m *Mesh) Reaches(now time.Time, other ID) bool {
	l := m.Link(other)
	return l != nil && l.usable(now)
}

// Send sends msg, which must fit a datagram, to every client that the mesh reaches.
func (m *Mesh) Send(now time.Time, msg []byte) {
	for _, l := range m.links {
		if l.usable(now) {
			l.send(now, wire.MeshMessage{Type: wire.MeshData, Data: msg}, l.current.addr)
		}
	}
}

// Receive handles a packet from another client, and overwrites it. An error says
// why it was dropped.
func (m *Mesh) Receive(now time.Time, h wire.Header, packet []byte, from netip.AddrPort) error {
	l := m.Link(ID(h.ID))
	if l == nil {
		return ErrUnknownSender
	}
	return l.receive(now, h, packet, from)
}

// TakeMessages returns the messages that have arrived. They are valid until the next call.
func (m *Mesh) TakeMessages() Messages {
	for _, l := range m.links {
		l.unread = 0
	}
	return m.inbox.take()
}

// Candidates returns the addresses at which other clients may reach this one.
func (m *Mesh) Candidates() []netip.AddrPort { return m.bindings.candidates() }

// ReceiveSTUN handles an answer that came from that address.
func (m *Mesh) ReceiveSTUN(now time.Time, from netip.AddrPort, answer wire.STUNAnswer) {
	m.bindings.receive(now, from, answer)
}

// Advance sends the requests and pings that are due, and ends the links whose
// secrets have expired. The server is in use at one address, and has others.
func (m *Mesh) Advance(a *timing.Agenda, server netip.AddrPort, others []netip.AddrPort) {
	m.bindings.advance(a, m.host, server, others)
	m.removeLinks(func(l *Link) bool { return a.Await(l.expires) })
	for _, l := range m.links {
		l.advance(a)
	}
}
