package session

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/udp"
)

// Limits of a [Mesh].
const (
	// MaxMeshLinks is the most other clients that a mesh knows at once.
	MaxMeshLinks = 15
	// MaxMeshCandidates is the most addresses that a client has, or is tried at.
	MaxMeshCandidates = 4
)

// A MeshID names a client among those that one server introduces to each other.
type MeshID uint32

// A MeshIntroduction is a server's word that two clients may talk. Both need one,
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

// A Mesh exchanges unreliable messages with other clients of the same server,
// straight from the connection's own UDP socket. It finds its way through NATs
// where it can, and is silent where it cannot. It ends with its connection, and
// is safe for concurrent use.
type Mesh struct {
	conn *Conn

	// Guarded by the connection's lock.
	links    []*meshLink
	bindings [2]binding // by IP version
	number   uint64     // of the next packet, on any link, so that no nonce can repeat
	probes   *rate.Limiter
	inbox    []byte // each message after its sender's id and its length
	spare    []byte // the inbox before this one
}

// Mesh returns a client's mesh. The first call starts it, and with it a STUN
// request to the server every few seconds.
func (c *Conn) Mesh() (*Mesh, error) {
	e := c.p.e
	if e.side != auth.Client {
		return nil, fmt.Errorf("session: only the dialling end has a mesh: %w", errors.ErrUnsupported)
	}
	if e.mesh.Load() == nil {
		e.mesh.CompareAndSwap(nil, &Mesh{conn: c, probes: rate.NewLimiter(probesPerSecond, probeBurst)})
		c.p.group.Do(func(time.Time) { c.p.review() })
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
	m.conn.p.group.Do(func(now time.Time) {
		l := m.link(in.Other)
		if err = m.conn.p.cause; l == nil && len(m.links) == MaxMeshLinks {
			err = fmt.Errorf("session: a mesh has at most %d links: %w", MaxMeshLinks, ErrLimit)
		}
		if err != nil {
			return
		}
		if l == nil {
			l = newMeshLink(m, in.Self, in.Other)
			m.links = append(m.links, l)
		}
		l.introduce(now, in)
		m.conn.p.review()
	})
	return err
}

// Forget ends the link to another client.
func (m *Mesh) Forget(other MeshID) {
	m.conn.view(func() { m.drop(func(l *meshLink) bool { return l.other == other }) })
}

func (m *Mesh) drop(gone func(*meshLink) bool) {
	m.links = slices.DeleteFunc(m.links, func(l *meshLink) bool {
		if !gone(l) {
			return false
		}
		l.closeCarrier()
		return true
	})
}

// close is called when the connection ends.
func (m *Mesh) close() { m.drop(func(*meshLink) bool { return true }) }

// Reaches reports whether another client has answered lately.
func (m *Mesh) Reaches(other MeshID) (ok bool) {
	m.conn.view(func() {
		l := m.link(other)
		ok = l != nil && l.up(m.conn.p.group.now)
	})
	return ok
}

// Send sends a copy of msg at once to every client that the mesh reaches. A message over
// [MaxUnreliable] bytes, or too large for one datagram, is dropped.
func (m *Mesh) Send(msg []byte) {
	p := m.conn.p
	if len(msg) > min(MaxUnreliable, p.e.opts.MaxDatagram-maxSeal-1) {
		return
	}
	p.group.Do(func(now time.Time) {
		for _, l := range m.links {
			if l.up(now) {
				l.send(now, meshData, msg, l.current.addr)
			}
		}
	})
}

// Poll hands over the messages that have arrived, without blocking. Each msg is
// valid only during its call. Only one goroutine may Poll at a time.
func (m *Mesh) Poll(handle func(from MeshID, msg []byte)) {
	var batch []byte
	m.conn.view(func() {
		batch = m.inbox
		m.inbox, m.spare = m.spare[:0], batch
		for _, l := range m.links {
			l.unread = 0
		}
	})
	for len(batch) > 0 {
		end := 6 + int(binary.BigEndian.Uint16(batch[4:]))
		handle(MeshID(binary.BigEndian.Uint32(batch)), batch[6:end:end])
		batch = batch[end:]
	}
}

// maxMeshUnread is how many bytes of one link's messages may wait for Poll. Later
// ones are dropped, and those of other links are not affected.
const maxMeshUnread = 16 << 10

func (m *Mesh) deliver(l *meshLink, msg []byte) {
	size := 6 + len(msg)
	if l.unread+size > maxMeshUnread || len(m.inbox)+size > MaxMeshLinks*maxMeshUnread {
		m.conn.p.e.counters.drop(dropLimited)
		return
	}
	l.unread += size
	m.inbox = binary.BigEndian.AppendUint32(m.inbox, uint32(l.other))
	m.inbox = append(binary.BigEndian.AppendUint16(m.inbox, uint16(len(msg))), msg...)
}

func (m *Mesh) link(other MeshID) *meshLink {
	for _, l := range m.links {
		if l.other == other {
			return l
		}
	}
	return nil
}

func (m *Mesh) tend(a *agenda) {
	m.tendBindings(a)
	m.drop(func(l *meshLink) bool { return a.due(l.expires) })
	for _, l := range m.links {
		l.tend(a)
	}
}

// divert handles the packets that are for no connection, but serve direct paths:
// STUN, and what other clients send. It reports whether the packet was one.
func (e *Endpoint) divert(t *turn, now time.Time, packet udp.Packet) bool {
	if e.side == auth.Server {
		return !ours(packet.Data) && e.answerSTUN(t, now, packet)
	}
	m := e.mesh.Load()
	if m == nil {
		return false
	}
	if answer, ok := parseSTUN(packet.Data, stunBindingSuccess); ok {
		t.visit(now, m.conn.p.group, func(now time.Time) { m.bound(now, packet.Remote, answer) })
		return true
	}
	h, ok := parseMeshHeader(packet.Data)
	if !ok {
		return false
	}
	t.visit(now, m.conn.p.group, func(now time.Time) {
		if l := m.link(MeshID(h.id)); l != nil {
			l.receive(now, h, packet)
		} else {
			e.counters.drop(dropUnknown)
		}
	})
	return true
}
