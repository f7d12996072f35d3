package session

import (
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/udp"
)

// A MeshCarrier is a [Carrier] that can also join two clients, for those such as
// browsers that have no UDP socket. The mesh's own sealed packets travel inside.
type MeshCarrier interface {
	Carrier
	// OpenMesh starts to join this client to another. The rules for a
	// [CarrierConn]'s methods apply to it, and to those of its result.
	OpenMesh(link *MeshLink) MeshConn
}

// A MeshConn carries one link of a mesh.
type MeshConn interface {
	// Send sends a datagram, or drops it.
	Send(datagram []byte)
	// Signal handles what the other end gave to [MeshLink.Signal], less any
	// candidates that the server did not believe.
	Signal(data []byte, candidates []netip.AddrPort)
	// Close starts to release everything.
	Close()
}

// A MeshSignal is what one client's [MeshCarrier] has to tell another's. It may
// be lost. Addresses stand apart from the rest, so that the server can vet them.
type MeshSignal struct {
	Other      MeshID // the receiver as it leaves, and the sender as it arrives
	Data       []byte
	Candidates []netip.AddrPort // at most [MaxCandidates]
}

// viaCarrier stands for the carrier where a link needs an address. Its port of
// zero keeps it from being a real candidate.
var viaCarrier = netip.AddrPortFrom(netip.IPv6Unspecified(), 0)

func (m *Mesh) carrier() MeshCarrier {
	for _, c := range m.conn.p.e.opts.Carriers {
		if carrier, ok := c.(MeshCarrier); ok {
			return carrier
		}
	}
	return nil
}

// Carrier returns the path of the client's [MeshCarrier], if it has one, and
// whether the connection itself depends on it, as a browser's does.
func (m *Mesh) Carrier() (path Path, needed bool) {
	if c := m.carrier(); c != nil {
		return c.Path(), c.Path() == m.conn.p.want
	}
	return "", false
}

// PollSignals hands over the latest unread signal for each other client, for the
// application to bring to that client's [Mesh.Signal].
func (m *Mesh) PollSignals(handle func(MeshSignal)) {
	var signals []MeshSignal
	m.conn.view(func() {
		for _, l := range m.links {
			if l.carried != nil && l.carried.unsent != nil {
				signals, l.carried.unsent = append(signals, *l.carried.unsent), nil
			}
		}
	})
	for _, s := range signals {
		handle(s)
	}
}

// Signal takes in a signal from another client.
func (m *Mesh) Signal(s MeshSignal) {
	m.conn.view(func() {
		if l := m.link(s.Other); l != nil && l.carried != nil && len(s.Candidates) <= MaxCandidates {
			l.carried.conn.Signal(s.Data, s.Candidates)
		}
	})
}

// A MeshLink is a carrier's way into one link of a mesh. Its methods take the
// connection's lock, and do nothing once the link has ended.
type MeshLink struct {
	l *meshLink

	// Guarded by the connection's lock.
	conn      MeshConn
	candidate candidate
	unsent    *MeshSignal
}

func (l *meshLink) openCarrier() {
	if c := l.mesh.carrier(); c != nil {
		l.carried = &MeshLink{l: l, candidate: l.newCandidate(viaCarrier)}
		l.carried.conn = c.OpenMesh(l.carried)
	}
}

func (l *meshLink) closeCarrier() {
	if l.carried != nil {
		l.carried.conn.Close()
		l.carried = nil
	}
}

// Side returns auth.Client at one end, which should go first, and auth.Server at
// the other. It takes no lock.
func (k *MeshLink) Side() auth.Side { return k.l.side() }

// STUNServer returns the host and port at which the server answers STUN.
func (k *MeshLink) STUNServer() (server string) {
	p := k.l.mesh.conn.p
	k.l.mesh.conn.view(func() {
		server = p.dialer.url.Host
		if remote := p.addresses.current.remote; remote.IsValid() {
			server = remote.String()
		} else if host, _, err := net.SplitHostPort(server); err == nil && p.dialer.udpPort != 0 {
			server = net.JoinHostPort(host, strconv.Itoa(int(p.dialer.udpPort)))
		}
	})
	return server
}

// Candidates returns [Mesh.Candidates], whose IP addresses are the only ones of
// the machine that a carrier should reveal.
func (k *MeshLink) Candidates() []netip.AddrPort { return k.l.mesh.Candidates() }

// Signal queues a signal in place of any unread one, and keeps its arguments.
func (k *MeshLink) Signal(data []byte, candidates []netip.AddrPort) {
	k.l.mesh.conn.view(func() {
		k.unsent = &MeshSignal{Other: k.l.other, Data: data, Candidates: candidates[:min(len(candidates), MaxCandidates)]}
	})
}

// Deliver hands over, and overwrites, a datagram that the other end sent.
func (k *MeshLink) Deliver(datagram []byte) {
	k.l.mesh.conn.p.group.Do(func(now time.Time) {
		if h, ok := parseMeshHeader(datagram); ok && k.l.carried == k {
			k.l.receive(now, h, udp.Packet{Data: datagram, Remote: viaCarrier})
		}
	})
}
