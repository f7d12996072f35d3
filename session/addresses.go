package session

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"
)

const (
	maxClaims         = 4 // addresses that a server challenges at once
	challengeInterval = 50 * time.Millisecond
	amplification     = 3 // bytes sent to an unproven address for each that came from it

	maxCandidates = 8                      // of a server's addresses, that a client tries
	candidateTime = 400 * time.Millisecond // on each
	reopenAfter   = 5 * time.Second        // of silence, a client replaces its socket
	maxReopenWait = time.Minute
)

// An address is the far end of a datagram, and ours, so that a reply leaves from
// the address that was reached.
type address struct {
	remote netip.AddrPort
	local  netip.Addr
}

// addresses is where a connection's datagrams go. A server follows its client
// to a new address once that has answered a challenge. A client tries the
// server's addresses in turn until one answers.
type addresses struct {
	current address
	control netip.AddrPort

	claims []claim // on a server; the newest last

	candidates []netip.AddrPort // on a client
	chosen     time.Time
	reopened   time.Time
}

// A claim is an unproven address from which an authentic packet came. Anybody
// who can see a packet can send a copy from elsewhere.
type claim struct {
	address
	token      uint64
	credit     int
	challenged time.Time
}

func (s *addresses) claim(remote netip.AddrPort) *claim {
	for i := range s.claims {
		if s.claims[i].remote == remote {
			return &s.claims[i]
		}
	}
	return nil
}

// sendTo sends a datagram, by default to the best address known.
func (p *Peer) sendTo(datagram []byte, to address) {
	s := &p.addresses
	if !to.remote.IsValid() {
		if to = s.current; !to.remote.IsValid() && len(s.claims) > 0 {
			to = s.claims[len(s.claims)-1].address
		}
	}
	switch c := s.claim(to.remote); {
	case !to.remote.IsValid():
		return
	case to.remote == s.current.remote || slices.Contains(s.candidates, to.remote):
	case c != nil && c.credit >= len(datagram):
		c.credit -= len(datagram)
	default:
		return
	}
	p.group.turn.send(datagram, to)
}

// notice is told, on a server, where each authentic packet came from.
func (p *Peer) notice(now time.Time, from address, size int) {
	s := &p.addresses
	if from.remote == s.current.remote {
		s.current.local = from.local
		return
	}
	c := s.claim(from.remote)
	if c == nil {
		if len(s.claims) == maxClaims {
			s.claims = slices.Delete(s.claims, 0, 1)
		}
		token := p.e.newSecret()
		s.claims = append(s.claims, claim{address: from, token: binary.BigEndian.Uint64(token[:])})
		c = &s.claims[len(s.claims)-1]
	}
	c.credit = min(c.credit+amplification*size, amplification*maxDatagram)
	if now.Sub(c.challenged) >= challengeInterval {
		c.challenged = now
		p.sendProbe(now, probeChallenge, c.token, probeLength, from)
	}
}

// verify moves the connection to an address that has answered its challenge.
func (p *Peer) verify(now time.Time, from address, token uint64) {
	c := p.addresses.claim(from.remote)
	if c == nil || c.token != token {
		return
	}
	p.addresses.claims = nil
	p.moveTo(now, from)
	if p.carrier == nil {
		p.prober.answered(now)
	}
}

func (p *Peer) moveTo(now time.Time, to address) {
	from := p.addresses.current.remote
	p.addresses.current = to
	p.review()
	if !from.IsValid() || from == to.remote || p.prober.changed.IsZero() {
		return
	}
	// A new port is a NAT's doing, on the same path as before.
	if from.Addr() != to.remote.Addr() {
		p.ack.PathChanged(now)
	}
	p.report(Moved, "the other end moved from "+from.String()+" to "+to.remote.String())
}

// aimAt gives a client the server's addresses. It keeps to one that works.
func (p *Peer) aimAt(now time.Time, addrs []netip.AddrPort, port uint16) {
	s := &p.addresses
	s.candidates = nil
	for _, addr := range addrs[:min(len(addrs), maxCandidates)] {
		if port != 0 {
			addr = netip.AddrPortFrom(addr.Addr(), port)
		}
		s.candidates = append(s.candidates, addr)
	}
	if len(addrs) > 0 {
		s.control = addrs[0]
		if !p.prober.healthy {
			s.current, s.chosen = address{remote: s.candidates[0]}, now
		}
	}
}

// prefer settles a client that is still searching on an address that answered.
func (p *Peer) prefer(now time.Time, from address) {
	s := &p.addresses
	if !p.prober.healthy && slices.Contains(s.candidates, from.remote) {
		s.chosen = now
		p.moveTo(now, address{remote: from.remote})
	}
}

// tendAddresses looks for another way through while a client gets no answers:
// one IP version may be broken, or the local network may have changed.
func (p *Peer) tendAddresses(a *agenda) {
	s := &p.addresses
	if p.prober.healthy {
		return
	}
	silent := latest(p.prober.proof, p.prober.began)
	if len(s.candidates) > 1 && a.due(latest(s.chosen, silent).Add(candidateTime+p.prober.rtt)) {
		next := (slices.Index(s.candidates, s.current.remote) + 1) % len(s.candidates)
		s.current, s.chosen = address{remote: s.candidates[next]}, a.now
	}
	last := latest(s.reopened, silent)
	if a.due(last.Add(min(reopenAfter+last.Sub(silent), maxReopenWait))) {
		p.reopen(a.now)
	}
}

func (p *Peer) reopen(now time.Time) {
	p.addresses.reopened = now
	p.e.driver.Reopen()
}
