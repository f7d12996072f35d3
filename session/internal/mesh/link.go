package mesh

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

const (
	// An address that never answers gets probesPerCandidate pings for each
	// introduction. The wait doubles after every second one, so they span 6 s.
	probesPerCandidate = 12
	firstProbeWait     = 50 * time.Millisecond

	// openingWait, plus two round trips to the server, is how long the other client
	// may take to hear of this one and open its own NAT.
	openingWait = 200 * time.Millisecond

	keepalive    = 200 * time.Millisecond
	suspectAfter = 700 * time.Millisecond
	downAfter    = 2500 * time.Millisecond
)

// A linkState follows from the time since the link's last pong.
type linkState uint8

const (
	// linkDown has had no pong for downAfter, or none ever. It probes its
	// candidates, and sends no messages.
	linkDown linkState = iota
	// linkSuspect has had none for suspectAfter. It still sends messages, but
	// probes too, and moves to the first candidate that answers.
	linkSuspect
	// linkUp keeps to its address, and pings only that.
	linkUp
)

// A candidate is an address at which the other client may be. Only somebody who
// both receives there and holds the secret can return its token.
type candidate struct {
	addr      netip.AddrPort
	token     uint64
	probes    int
	next      time.Time // of its next ping
	natOpened bool
}

// A Link is the way to one other client. Both ends ping each other's candidates
// at about the same time, which opens each one's NAT to the other. The first
// address to answer is used, since it is likely to be the nearest.
type Link struct {
	mesh        *Mesh
	self, other ID
	ring        *auth.Keyring
	generation  auth.Generation
	expires     time.Time
	unread      int // bytes in the inbox

	candidates []candidate // being probed; the oldest first
	current    candidate   // the last to answer; zero once the link is down
	answered   time.Time
	carried    *carried // nil without a carrier
}

func newLink(m *Mesh, self, other ID) *Link {
	l := &Link{mesh: m, self: self, other: other}
	l.ring = auth.NewKeyring(l.Side(), "mesh")
	return l
}

// Side returns auth.Client at the end with the lower id. It never changes.
func (l *Link) Side() auth.Side {
	if l.self < l.other {
		return auth.Client
	}
	return auth.Server
}

func (l *Link) state(now time.Time) linkState {
	switch silence := now.Sub(l.answered); {
	case silence < suspectAfter:
		return linkUp
	case silence < downAfter:
		return linkSuspect
	}
	return linkDown
}

func (l *Link) usable(now time.Time) bool { return now.Before(l.expires) && l.state(now) != linkDown }

func (l *Link) introduce(now time.Time, in Introduction) {
	// Repeating a secret must not lengthen its life.
	if in.Generation > l.generation || l.expires.IsZero() {
		l.generation = in.Generation
		l.expires = now.Add(in.Lifetime)
		l.ring.Install(in.Generation, in.Secret, l.expires)
	}
	if in.Carrier && l.carried == nil {
		l.openCarrier()
	}
	// A link that is up keeps the candidates too, since the other client may be
	// about to move to one of them.
	l.candidates = nil
	for _, addr := range in.Candidates {
		l.addCandidate(now, netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()))
	}
}

// addCandidate starts an address's round of probes, or hurries the one under way.
func (l *Link) addCandidate(now time.Time, addr netip.AddrPort) {
	ip := addr.Addr()
	if addr == l.current.addr || addr.Port() == 0 || !ip.IsGlobalUnicast() && !ip.IsLoopback() {
		return
	}
	if i := slices.IndexFunc(l.candidates, func(c candidate) bool { return c.addr == addr }); i >= 0 {
		l.candidates[i].next = now
		return
	}
	if len(l.candidates) == 2*MaxCandidates {
		l.candidates = slices.Delete(l.candidates, 0, 1)
	}
	l.candidates = append(l.candidates, l.newCandidate(addr))
}

func (l *Link) newCandidate(addr netip.AddrPort) candidate {
	random := l.mesh.host.NewSecret()
	return candidate{addr: addr, token: binary.BigEndian.Uint64(random[:])}
}

func (l *Link) advance(a *timing.Agenda) {
	if l.current.addr.IsValid() && a.Await(l.answered.Add(downAfter)) {
		l.goDown(a.Now)
	}
	l.keepAlive(a, &l.current)
	// A carrier has its own proof of consent, so it is pinged without limit.
	if l.carried != nil && l.current.addr != viaCarrier {
		l.keepAlive(a, &l.carried.candidate)
	}
	if a.Await(l.answered.Add(suspectAfter)) {
		l.probe(a)
	}
}

// goDown gives up the current address, which gets one more round of probes.
func (l *Link) goDown(now time.Time) {
	lost := l.current.addr
	l.current = candidate{}
	l.addCandidate(now, lost)
}

// goUp moves the link to a candidate that has answered.
func (l *Link) goUp(now time.Time, c candidate) {
	l.current = c
	l.answered = now
	l.mesh.host.RequestAdvance()
}

func (l *Link) keepAlive(a *timing.Agenda, c *candidate) {
	if c.addr.IsValid() && a.Await(c.next) {
		l.send(a.Now, c.ping(), c.addr)
		c.next = a.Now.Add(keepalive)
		a.WakeAt(c.next)
	}
}

func (c *candidate) ping() wire.MeshMessage {
	return wire.MeshMessage{Type: wire.MeshPing, Token: c.token}
}

func (l *Link) probe(a *timing.Agenda) {
	l.candidates = slices.DeleteFunc(l.candidates, func(c candidate) bool {
		return c.probes == probesPerCandidate && a.Await(c.next)
	})
	for i := range l.candidates {
		if c := &l.candidates[i]; a.Await(c.next) {
			l.probeCandidate(a.Now, c)
			a.WakeAt(c.next)
		}
	}
}

func (l *Link) probeCandidate(now time.Time, c *candidate) {
	c.next = now.Add(firstProbeWait << (c.probes / 2))
	if !l.mesh.probes.AllowN(now, 1) {
		return
	}
	if !c.natOpened && l.mesh.bindings.crossesNAT(c.addr.Addr()) {
		l.openNAT(now, c)
		return
	}
	c.probes++
	l.send(now, c.ping(), c.addr)
}

// openNAT makes this end's mapping before a ping can arrive from the other, and
// holds back its own pings while the other does likewise. A Linux router that
// accepts an early ping for itself gives the port away, and then neither end
// knows the port that replaces it.
func (l *Link) openNAT(now time.Time, c *candidate) {
	if nat := l.mesh.nat; nat != nil {
		if packet := l.seal(now, c.ping()); packet != nil {
			nat.OpenNAT(udp.Packet{Data: packet, Remote: c.addr})
		}
	}
	c.natOpened = true
	c.next = now.Add(openingWait + 2*min(l.mesh.host.ServerRTT(), time.Second))
}

func (l *Link) send(now time.Time, msg wire.MeshMessage, to netip.AddrPort) {
	packet := l.seal(now, msg)
	if packet == nil {
		return
	}
	if to != viaCarrier {
		l.mesh.host.Send(packet, to)
	} else if l.carried != nil {
		l.carried.carrier.Send(packet)
	}
}

// seal returns a packet in the host's latest buffer, or nil if no key is live.
func (l *Link) seal(now time.Time, msg wire.MeshMessage) []byte {
	phase, live := l.ring.Phase(now)
	if !live {
		return nil
	}
	m := l.mesh
	h := wire.Header{Kind: wire.KindMesh, Phase: phase, ID: wire.ConnID(l.self), Number: m.number, NumberSize: wire.WholeSize(m.number)}
	m.number++
	packet := msg.Append(m.host.Buffer()[:h.Size()])
	h.Put(packet)
	return l.ring.Seal(phase, h.Number, packet, h.Size())
}

func (l *Link) receive(now time.Time, h wire.Header, packet []byte, from netip.AddrPort) error {
	payload, err := l.ring.Open(now, h.Phase, h.Number, packet, h.Size())
	if err != nil {
		return err
	}
	msg, ok := wire.ParseMeshMessage(payload)
	if !ok {
		return nil // it may be a later version's
	}
	switch msg.Type {
	case wire.MeshData:
		return l.mesh.inbox.add(l, msg.Data)
	case wire.MeshPing:
		l.pinged(now, msg.Token, from)
	case wire.MeshPong:
		l.ponged(now, msg.Token)
	}
	return nil
}

func (l *Link) pinged(now time.Time, token uint64, from netip.AddrPort) {
	l.send(now, wire.MeshMessage{Type: wire.MeshPong, Token: token}, from)
	if l.state(now) != linkUp {
		// Behind a symmetric NAT, this is an address that nobody could announce.
		l.addCandidate(now, from)
		l.mesh.host.RequestAdvance()
	}
}

// ponged needs no source address: the token shows where the ping arrived.
func (l *Link) ponged(now time.Time, token uint64) {
	if l.current.addr.IsValid() && token == l.current.token {
		l.answered = now
		return
	}
	if l.state(now) == linkUp {
		return
	}
	if i := slices.IndexFunc(l.candidates, func(c candidate) bool { return c.token == token }); i >= 0 {
		l.goUp(now, l.candidates[i])
		l.candidates = slices.Delete(l.candidates, i, i+1)
	} else if l.carried != nil && token == l.carried.candidate.token {
		l.goUp(now, l.carried.candidate)
	}
}
