package route

import (
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	maxUnproven       = 4 // addresses that a server challenges at once
	challengeInterval = 50 * time.Millisecond
	amplification     = 3 // bytes sent to an unproven address for each that came from it

	maxCandidates = 8                      // of a server's addresses, that a client tries
	candidateTime = 400 * time.Millisecond // on each
	reopenAfter   = 5 * time.Second        // of silence, a client replaces its socket
	maxReopenWait = time.Minute
)

// An Address is the far end of a datagram, and ours, so that a reply leaves from
// the address that was reached. The zero Address means the usual way.
type Address struct {
	Remote netip.AddrPort
	Local  netip.Addr
}

// IsValid reports whether a names a far end.
func (a Address) IsValid() bool { return a.Remote.IsValid() }

// Addresses knows where a connection's datagrams go. A server follows its client
// to a new address once that has answered a challenge: see Seen and Verify. A
// client tries the server's addresses in turn: see Aim, Search and Prefer.
type Addresses struct {
	current Address

	// On a server.
	unproven []unproven // the newest last

	// On a client.
	candidates []netip.AddrPort
	chosen     time.Time // when current was
	reopened   time.Time
}

// An unproven address has sent an authentic packet. That proves little, since
// anybody who can see a packet can send a copy from elsewhere.
type unproven struct {
	Address
	token      uint64
	credit     int // bytes that may still be sent there
	challenged time.Time
}

// Current returns the far end that datagrams go to, or the zero one.
func (s *Addresses) Current() netip.AddrPort { return s.current.Remote }

// Candidates returns the server's addresses, on a client. The caller must not change them.
func (s *Addresses) Candidates() []netip.AddrPort { return s.candidates }

// Destination returns where to send a datagram that is meant for to, and whether
// it may be sent. It charges an unproven address's credit.
func (s *Addresses) Destination(to Address, size int) (Address, bool) {
	if !to.IsValid() {
		to = s.best()
	}
	if !to.IsValid() {
		return Address{}, false
	}
	if to.Remote == s.current.Remote || slices.Contains(s.candidates, to.Remote) {
		return to, true
	}
	u := s.find(to.Remote)
	if u == nil || u.credit < size {
		return Address{}, false
	}
	u.credit -= size
	return to, true
}

func (s *Addresses) best() Address {
	if !s.current.IsValid() && len(s.unproven) > 0 {
		return s.unproven[len(s.unproven)-1].Address
	}
	return s.current
}

func (s *Addresses) find(remote netip.AddrPort) *unproven {
	for i := range s.unproven {
		if s.unproven[i].Remote == remote {
			return &s.unproven[i]
		}
	}
	return nil
}

// Seen tells a server where an authentic packet came from. It returns the token
// of a challenge to send there, if one is due. newToken must be unpredictable.
func (s *Addresses) Seen(now time.Time, from Address, size int, newToken func() uint64) (token uint64, due bool) {
	if from.Remote == s.current.Remote {
		s.current.Local = from.Local
		return 0, false
	}
	u := s.find(from.Remote)
	if u == nil {
		if len(s.unproven) == maxUnproven {
			s.unproven = slices.Delete(s.unproven, 0, 1)
		}
		s.unproven = append(s.unproven, unproven{Address: from, token: newToken()})
		u = &s.unproven[len(s.unproven)-1]
	}
	u.credit = min(u.credit+amplification*size, amplification*wire.MaxDatagram)
	if now.Sub(u.challenged) < challengeInterval {
		return 0, false
	}
	u.challenged = now
	return u.token, true
}

// Verify takes the response to a challenge, and reports whether it made from the
// current address.
func (s *Addresses) Verify(from Address, token uint64) bool {
	u := s.find(from.Remote)
	if u == nil || u.token != token {
		return false
	}
	s.unproven = nil
	s.current = from
	return true
}

// Reachable returns those of a server's hosts that a client will try, with the port.
func Reachable(hosts []netip.Addr, port uint16) (addrs []netip.AddrPort) {
	for _, host := range hosts[:min(len(hosts), maxCandidates)] {
		host = host.Unmap()
		if port != 0 && host.Zone() == "" && (host.IsGlobalUnicast() || host.IsLoopback()) {
			addrs = append(addrs, netip.AddrPortFrom(host, port))
		}
	}
	return addrs
}

// Aim gives a client the server's addresses, and its UDP port if that is another.
// The client starts on the first address, unless it has one that works.
func (s *Addresses) Aim(now time.Time, addrs []netip.AddrPort, port uint16, health Health) {
	s.candidates = nil
	for _, addr := range addrs[:min(len(addrs), maxCandidates)] {
		if port != 0 {
			addr = netip.AddrPortFrom(addr.Addr(), port)
		}
		s.candidates = append(s.candidates, addr)
	}
	if len(addrs) > 0 && health != Healthy {
		s.choose(now, s.candidates[0])
	}
}

// Prefer settles a client that is still searching on an address that answered.
// It reports whether it made from the current address.
func (s *Addresses) Prefer(now time.Time, from netip.AddrPort, health Health) bool {
	if health == Healthy || !slices.Contains(s.candidates, from) {
		return false
	}
	s.choose(now, from)
	return true
}

// Search looks for another way through while a client gets no answers. One IP
// version may be broken, so it tries each candidate. The local network may have
// changed, so it reports when the caller should replace its socket.
func (s *Addresses) Search(a *timing.Agenda, p *Prober) (reopen bool) {
	if p.health == Healthy {
		return false
	}
	silent := p.silentSince()
	if len(s.candidates) > 1 && a.Await(timing.Latest(s.chosen, silent).Add(candidateTime+p.rtt)) {
		next := (slices.Index(s.candidates, s.current.Remote) + 1) % len(s.candidates)
		s.choose(a.Now, s.candidates[next])
	}
	last := timing.Latest(s.reopened, silent)
	return a.Await(last.Add(min(reopenAfter+last.Sub(silent), maxReopenWait)))
}

// Reopened tells a client that its socket has been replaced.
func (s *Addresses) Reopened(now time.Time) { s.reopened = now }

func (s *Addresses) choose(now time.Time, remote netip.AddrPort) {
	s.current = Address{Remote: remote}
	s.chosen = now
}
