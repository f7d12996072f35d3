package session

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/session/internal/mesh"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// Limits of a [Mesh].
const (
	// MaxMeshLinks is the most other clients that a mesh knows at once: 15.
	MaxMeshLinks = mesh.MaxLinks
	// MaxMeshCandidates is the most addresses that a client has, or is tried at: 4.
	MaxMeshCandidates = mesh.MaxCandidates
)

// A MeshID names a client among those that one server introduces to each other.
type MeshID uint32

// A MeshIntroduction is a server's permission for two clients to talk. Both need one,
// with the same Secret. It travels however the application likes, but privately.
type MeshIntroduction struct {
	// Self and Other must differ. A client needs a new id for each Mesh.
	Self, Other MeshID
	// Secret is for this pair alone. One of a later Generation replaces it, and
	// must come before the Lifetime is over.
	Secret     auth.Secret
	Generation auth.Generation
	Lifetime   time.Duration
	// Candidates are the addresses at which to look for the other client.
	Candidates []netip.AddrPort
	// Carrier also joins the two through [Mesh.Carrier]. The application
	// must then pass their signals on: see [Mesh.PollSignals].
	Carrier bool
}

// A MeshSignal is what one client's carrier has to tell another's. It may be
// lost. Addresses stand apart from the rest, so that the server can vet them.
type MeshSignal struct {
	Other      MeshID // the receiver as it leaves, and the sender as it arrives
	Data       []byte
	Candidates []netip.AddrPort // at most [MaxMeshCandidates]
}

// A Mesh exchanges unreliable messages with other clients of the same server,
// straight from the connection's own UDP socket. It finds its way through NATs
// where it can, and is silent where it cannot. It ends with its connection, and
// is safe for concurrent use.
type Mesh struct {
	conn *Conn
	core *mesh.Mesh // guarded by the connection's lock
}

// Mesh returns a client's mesh. The first call starts it, and with it a STUN
// request to the server every few seconds.
func (c *Conn) Mesh() (*Mesh, error) {
	e := c.p.e
	if e.side != auth.Client {
		return nil, fmt.Errorf("session: only the dialling end has a mesh: %w", errors.ErrUnsupported)
	}
	if e.mesh.Load() == nil {
		nat, _ := e.driver.(mesh.NATOpener) // not every driver is one
		e.mesh.CompareAndSwap(nil, &Mesh{conn: c, core: mesh.New((*meshHost)(c.p), nat)})
		c.p.group.Do(func(time.Time) { c.p.requestTimers() })
	}
	return e.mesh.Load(), nil
}

// Introduce starts to look for another client, or renews a link's secret. The
// mesh sends a few small probes to each candidate, and nothing else until one
// has answered under the secret.
func (m *Mesh) Introduce(in MeshIntroduction) (err error) {
	if in.Self == in.Other || in.Lifetime <= 0 || len(in.Candidates) > MaxMeshCandidates {
		return fmt.Errorf("session: an introduction needs two ids, a lifetime and at most %d candidates", MaxMeshCandidates)
	}
	introduction := mesh.Introduction{
		Self: mesh.ID(in.Self), Other: mesh.ID(in.Other), Secret: in.Secret, Generation: in.Generation,
		Lifetime: in.Lifetime, Candidates: in.Candidates, Carrier: in.Carrier,
	}
	m.conn.p.group.Do(func(now time.Time) {
		err = m.conn.p.cause
		if err == nil && !m.core.Introduce(now, introduction) {
			err = fmt.Errorf("session: a mesh has at most %d links: %w", MaxMeshLinks, ErrLimit)
		}
	})
	return err
}

// Forget ends the link to another client.
func (m *Mesh) Forget(other MeshID) {
	m.conn.view(func() { m.core.Forget(mesh.ID(other)) })
}

// Candidates returns the addresses at which other clients may reach this one:
// its own on the way to the server, and those that the server saw. They appear
// within a round trip of the login, and change when the network does.
func (m *Mesh) Candidates() (addrs []netip.AddrPort) {
	m.conn.view(func() { addrs = m.core.Candidates() })
	return addrs
}

// Reaches reports whether another client has answered lately.
func (m *Mesh) Reaches(other MeshID) (ok bool) {
	m.conn.view(func() { ok = m.core.Reaches(m.conn.p.group.now, mesh.ID(other)) })
	return ok
}

// Send sends a copy of msg at once to every client that the mesh reaches. A message over
// [MaxUnreliable] bytes, or too large for one datagram, is dropped.
func (m *Mesh) Send(msg []byte) {
	p := m.conn.p
	if len(msg) > min(MaxUnreliable, p.e.opts.MaxDatagram-wire.MaxMeshOverhead) {
		return
	}
	p.group.Do(func(now time.Time) { m.core.Send(now, msg) })
}

// Poll hands over the messages that have arrived, without blocking. Each msg is
// valid only during its call. Only one goroutine may Poll at a time.
func (m *Mesh) Poll(handle func(from MeshID, msg []byte)) {
	var messages mesh.Messages
	m.conn.view(func() { messages = m.core.TakeMessages() })
	messages.Each(func(from mesh.ID, msg []byte) { handle(MeshID(from), msg) })
}

// Carrier returns the path of the client's carrier that can also join two
// clients, as package webrtc's can, or the empty one. It also reports whether the
// connection itself depends on that carrier, as a browser's does.
func (m *Mesh) Carrier() (path Path, needed bool) {
	path, _ = m.carrier()
	return path, path == m.conn.p.want
}

func (m *Mesh) carrier() (Path, extension.MeshCarrier) {
	for _, c := range m.conn.p.e.opts.Carriers {
		if carrier, ok := c.(extension.MeshCarrier); ok {
			return c.Path(), carrier
		}
	}
	return "", nil
}

// PollSignals hands over the latest unread signal for each other client, for the
// application to keep, and to bring to that client's [Mesh.Signal].
func (m *Mesh) PollSignals(handle func(MeshSignal)) {
	var signals []mesh.Signal
	m.conn.view(func() { signals = m.core.TakeSignals() })
	for _, s := range signals {
		handle(MeshSignal{Other: MeshID(s.Other), Data: s.Data, Candidates: s.Candidates})
	}
}

// Signal takes in a signal from another client, and does not keep its memory.
func (m *Mesh) Signal(s MeshSignal) {
	m.conn.view(func() { m.core.Signal(mesh.Signal{Other: mesh.ID(s.Other), Data: s.Data, Candidates: s.Candidates}) })
}
