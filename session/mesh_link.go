package session

import (
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/udp"
)

// A meshType is the first byte of a mesh packet's payload.
type meshType byte

const (
	meshData meshType = iota
	meshPing          // followed by a token, which the pong repeats
	meshPong
)

const (
	// An address that never answers gets probesPerCandidate pings for each
	// introduction. The wait doubles after every second one, so they span 6 s.
	probesPerCandidate = 12
	firstProbeWait     = 50 * time.Millisecond
	// However many introductions come, a mesh probes no faster than this, after a
	// burst that lets it meet a full room.
	probesPerSecond = 20
	probeBurst      = 240

	// openingWait, plus two round trips to the server, is how long the other client
	// may take to hear of this one and open its own NAT.
	openingWait = 200 * time.Millisecond

	meshKeepalive  = 200 * time.Millisecond
	meshDoubtAfter = 700 * time.Millisecond  // without a pong, another address may take over
	meshDownAfter  = 2500 * time.Millisecond // without a pong, messages stop
)

// A candidate is an address at which the other client may be. Only somebody who
// both receives there and holds the secret can return its token.
type candidate struct {
	addr   netip.AddrPort
	token  [8]byte
	probes int
	next   time.Time
	opened bool // the NAT, if any, has been opened towards it
}

// A meshLink is the way to one other client. Both ends ping each other's
// candidates at about the same time, which opens each one's NAT to the other.
// The first address to answer is used, since it is likely to be the nearest.
type meshLink struct {
	mesh        *Mesh
	self, other MeshID
	ring        *auth.Keyring
	generation  auth.Generation
	expires     time.Time
	unread      int

	candidates []candidate // being probed; the oldest first
	current    candidate   // the last to answer, until it is given up
	answered   time.Time
	carried    *carriedLink // nil without a carrier
}

func newMeshLink(m *Mesh, self, other MeshID) *meshLink {
	l := &meshLink{mesh: m, self: self, other: other}
	l.ring = auth.NewKeyring(l.side(), "mesh")
	return l
}

func (l *meshLink) side() auth.Side {
	if l.self < l.other {
		return auth.Client
	}
	return auth.Server
}

func (l *meshLink) introduce(now time.Time, in MeshIntroduction) {
	if in.Generation > l.generation || l.expires.IsZero() {
		l.generation, l.expires = in.Generation, now.Add(in.Lifetime)
		l.ring.Install(in.Generation, in.Secret, l.expires)
	}
	if in.Carrier && l.carried == nil {
		l.openCarrier()
	}
	// They are kept even while the link works, since they may be the news that it
	// is about to stop.
	l.candidates = nil
	for _, addr := range in.Candidates {
		l.consider(now, netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port()))
	}
}

// consider starts an address's round of probes, or hurries the one under way.
func (l *meshLink) consider(now time.Time, addr netip.AddrPort) {
	ip := addr.Addr()
	if addr == l.current.addr || addr.Port() == 0 || !ip.IsGlobalUnicast() && !ip.IsLoopback() {
		return
	}
	if i := slices.IndexFunc(l.candidates, func(c candidate) bool { return c.addr == addr }); i >= 0 {
		l.candidates[i].next = now
		return
	}
	if len(l.candidates) == 2*MaxMeshCandidates {
		l.candidates = slices.Delete(l.candidates, 0, 1)
	}
	l.candidates = append(l.candidates, l.newCandidate(addr))
}

func (l *meshLink) newCandidate(addr netip.AddrPort) candidate {
	token := l.mesh.conn.p.e.newSecret()
	return candidate{addr: addr, token: [8]byte(token[:])}
}

func (l *meshLink) up(now time.Time) bool {
	return now.Before(l.expires) && now.Sub(l.answered) < meshDownAfter
}

func (l *meshLink) tend(a *agenda) {
	if lost := l.current.addr; lost.IsValid() && a.due(l.answered.Add(meshDownAfter)) {
		l.current = candidate{}
		l.consider(a.now, lost)
	}
	l.keepAlive(a, &l.current)
	// A carrier has its own proof of consent, so it is pinged without limit.
	if l.carried != nil && l.current.addr != viaCarrier {
		l.keepAlive(a, &l.carried.candidate)
	}
	if a.due(l.answered.Add(meshDoubtAfter)) {
		l.probe(a)
	}
}

func (l *meshLink) keepAlive(a *agenda, c *candidate) {
	if c.addr.IsValid() && a.due(c.next) {
		l.send(a.now, meshPing, c.token[:], c.addr)
		c.next = a.now.Add(meshKeepalive)
		a.add(c.next)
	}
}

func (l *meshLink) probe(a *agenda) {
	l.candidates = slices.DeleteFunc(l.candidates, func(c candidate) bool {
		return c.probes == probesPerCandidate && a.due(c.next)
	})
	for i := range l.candidates {
		c := &l.candidates[i]
		if !a.due(c.next) {
			continue
		}
		switch c.next = a.now.Add(firstProbeWait << (c.probes / 2)); {
		case !l.mesh.probes.AllowN(a.now, 1):
		case !c.opened && l.mesh.crossesNAT(c.addr.Addr()):
			l.openNAT(a.now, c)
		default:
			c.probes++
			l.send(a.now, meshPing, c.token[:], c.addr)
		}
		a.add(c.next)
	}
}

// openNAT makes this end's mapping before a ping can arrive from the other, and
// holds back its own pings while the other does likewise. A Linux router that
// accepts an early ping for itself gives the port away, and then neither end
// knows the port that replaces it.
func (l *meshLink) openNAT(now time.Time, c *candidate) {
	p := l.mesh.conn.p
	if driver, ok := p.e.driver.(natOpener); ok {
		if packet := l.seal(now, meshPing, c.token[:]); packet != nil {
			driver.OpenNAT(udp.Packet{Data: packet, Remote: c.addr})
		}
	}
	c.opened, c.next = true, now.Add(openingWait+2*min(p.Stats().RTT, time.Second))
}

func (l *meshLink) send(now time.Time, typ meshType, body []byte, to netip.AddrPort) {
	switch packet := l.seal(now, typ, body); {
	case packet == nil:
	case to != viaCarrier:
		l.mesh.conn.p.group.turn.send(packet, address{remote: to})
	case l.carried != nil:
		l.carried.conn.Send(packet)
	}
}

// seal returns a packet in the turn's latest buffer, or nil if no key is live.
func (l *meshLink) seal(now time.Time, typ meshType, body []byte) []byte {
	m := l.mesh
	phase, live := l.ring.Phase(now)
	if !live {
		return nil
	}
	h := header{kind: kindMesh, phase: phase, id: connID(l.self), number: m.number, numberSize: wholeSize(m.number)}
	m.number++
	packet := append(append(m.conn.p.group.turn.buffer()[:h.size()], byte(typ)), body...)
	h.put(packet)
	return l.ring.Seal(phase, h.number, packet, h.size())
}

func parseMeshHeader(packet []byte) (header, bool) {
	h, ok := readHeader(packet)
	return h, ok && h.kind == kindMesh && len(packet) <= maxDatagram
}

func (l *meshLink) receive(now time.Time, h header, packet udp.Packet) {
	p := l.mesh.conn.p
	payload, err := l.ring.Open(now, h.phase, h.number, packet.Data, h.size())
	if err != nil {
		p.e.counters.drop(rejection(err))
		return
	}
	switch doubtful := now.Sub(l.answered) >= meshDoubtAfter; {
	case len(payload) > 0 && meshType(payload[0]) == meshData:
		l.mesh.deliver(l, payload[1:])
	case len(payload) != probeLength:
	case meshType(payload[0]) == meshPing:
		l.send(now, meshPong, payload[1:], packet.Remote)
		// Behind a symmetric NAT, this is an address that nobody could announce.
		if doubtful {
			l.consider(now, packet.Remote)
			p.review()
		}
	case meshType(payload[0]) == meshPong:
		l.ponged(now, [8]byte(payload[1:]), doubtful)
	}
}

// ponged needs no source address: the token shows where the ping arrived.
func (l *meshLink) ponged(now time.Time, token [8]byte, doubtful bool) {
	switch i := slices.IndexFunc(l.candidates, func(c candidate) bool { return c.token == token }); {
	case l.current.addr.IsValid() && token == l.current.token:
		l.answered = now
		return
	case doubtful && i >= 0:
		l.current = l.candidates[i]
		l.candidates = slices.Delete(l.candidates, i, i+1)
	case doubtful && l.carried != nil && token == l.carried.candidate.token:
		l.current = l.carried.candidate
	default:
		return
	}
	l.answered = now
	l.mesh.conn.p.review()
}
