package session

import (
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/seam"
	"github.com/stepwire/stepwire/udp"
)

// A MeshSignal is what one client's carrier has to tell another's. It may be
// lost. Addresses stand apart from the rest, so that the server can vet them.
type MeshSignal struct {
	Other      MeshID // the receiver as it leaves, and the sender as it arrives
	Data       []byte
	Candidates []netip.AddrPort // at most [MaxMeshCandidates]
}

// viaCarrier stands for the carrier where a link needs an address. Its port of
// zero keeps it from being a real candidate.
var viaCarrier = netip.AddrPortFrom(netip.IPv6Unspecified(), 0)

func (m *Mesh) carrier() (Path, seam.MeshCarrier) {
	for _, c := range m.conn.p.e.opts.Carriers {
		if carrier, ok := c.(seam.MeshCarrier); ok {
			return c.Path(), carrier
		}
	}
	return "", nil
}

// Carrier returns the path of the client's carrier that can also join two
// clients, as package webrtc's can, or the empty one. It also reports whether the
// connection itself depends on that carrier, as a browser's does.
func (m *Mesh) Carrier() (path Path, needed bool) {
	path, _ = m.carrier()
	return path, path == m.conn.p.want
}

// PollSignals hands over the latest unread signal for each other client, for the
// application to keep, and to bring to that client's [Mesh.Signal].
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

// Signal takes in a signal from another client, and does not keep its memory.
func (m *Mesh) Signal(s MeshSignal) {
	m.conn.view(func() {
		if l := m.link(s.Other); l != nil && l.carried != nil && len(s.Candidates) <= MaxMeshCandidates {
			l.carried.conn.Signal(s.Data, s.Candidates)
		}
	})
}

// A carriedLink is the [seam.MeshLink] of a link that has a carrier.
type carriedLink struct {
	l *meshLink

	// Guarded by the connection's lock.
	conn      seam.MeshConn
	candidate candidate
	unsent    *MeshSignal
}

func (l *meshLink) openCarrier() {
	if _, c := l.mesh.carrier(); c != nil {
		l.carried = &carriedLink{l: l, candidate: l.newCandidate(viaCarrier)}
		l.carried.conn = c.OpenMesh(l.carried)
	}
}

func (l *meshLink) closeCarrier() {
	if l.carried != nil {
		l.carried.conn.Close()
		l.carried = nil
	}
}

func (k *carriedLink) Side() auth.Side { return k.l.side() }

func (k *carriedLink) STUNServer() (server string) {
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

func (k *carriedLink) Candidates() []netip.AddrPort { return k.l.mesh.Candidates() }

func (k *carriedLink) Signal(data []byte, candidates []netip.AddrPort) {
	k.l.mesh.conn.view(func() {
		k.unsent = &MeshSignal{Other: k.l.other, Data: data, Candidates: candidates[:min(len(candidates), MaxMeshCandidates)]}
	})
}

func (k *carriedLink) Deliver(datagram []byte) {
	k.l.mesh.conn.p.group.Do(func(now time.Time) {
		if h, ok := parseMeshHeader(datagram); ok && k.l.carried == k {
			k.l.receive(now, h, udp.Packet{Data: datagram, Remote: viaCarrier})
		}
	})
}
