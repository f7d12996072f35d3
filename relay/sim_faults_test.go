package relay_test

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

// unsettle gives some people a wandering delay, and some a clock that drifts by
// up to 1%. It has a generator of its own, so the seed's other choices stand.
func (s *simulation) unsettle(seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for _, p := range s.people {
		switch r.IntN(6) {
		case 0:
			p.link = netsim.MustProfile("wander")
		case 1:
			p.link.Wander = time.Duration(1+r.IntN(100)) * time.Millisecond
		}
		p.host.SetProfile(p.link)
		drift := []float64{0, 0.0005, 0.01}[r.IntN(3)] * (2*r.Float64() - 1)
		p.host.SetDrift(drift)
		s.tell("%s: link %v, drift %.5f", p.host.Name(), p.link, drift)
	}
}

// strike starts one fault, and arranges its end.
func (s *simulation) strike() {
	length := s.upTo(pick(s, 500*time.Millisecond, 2*time.Second, 6*time.Second, 6*time.Second))
	end := s.Elapsed() + length
	s.faultsEnd = max(s.faultsEnd, end)
	if host := s.people[0].process; host != nil && s.oneIn(12) {
		if s.oneIn(2) {
			s.pauseUntil = end
			s.tell("the host pauses for %v: %v", length, host.session.Pause())
		} else {
			s.tell("the host ends the match: %v", host.session.End())
		}
	} else if s.oneIn(3) {
		if n := s.victim(); s.busyUntil[n] <= s.Elapsed() && !s.down[n] {
			s.trouble(n, length, s.strikeRelay(n, length))
		}
	} else if p := pick(s, s.people...); p.sickUntil <= s.Elapsed() && p.process != nil {
		p.sickUntil = end + time.Millisecond
		s.tell("%s %s for %v", p.host.Name(), s.strikePerson(p, length), length)
	}
}

// victim is usually the room's owner.
func (s *simulation) victim() *node {
	if with := s.owners(); len(with) > 0 && !s.oneIn(4) {
		return with[0]
	}
	return pick(s, s.nodes...)
}

// owners leaves alone the relays that could not answer, because asking one
// would run it.
func (s *simulation) owners() (with []*node) {
	for _, n := range s.nodes {
		if !s.down[n] && s.busyUntil[n] <= s.Elapsed() {
			if _, has := n.friday(); has {
				with = append(with, n)
			}
		}
	}
	return with
}

// friday returns the simulation's own room, if the relay has it.
func (n *node) friday() (relay.RoomInfo, bool) {
	for _, room := range n.Rooms() {
		if room.Name == "friday" {
			return room, true
		}
	}
	return relay.RoomInfo{}, false
}

func (s *simulation) strikeRelay(n *node, length time.Duration) string {
	kinds := []string{"crashes", "crashes", "crashes", "freezes", "is cut off", "shuts down"}
	if s.store != nil {
		kinds = append(kinds, "freezes", "loses the store", "sees the store restart")
	}
	kind := pick(s, kinds...)
	switch kind {
	case "shuts down":
		_ = n.Shutdown(expired())
		s.down[n] = true
		s.AfterFunc(length, func() { s.revive(n) })
	case "crashes":
		n.host.Crash()
		s.down[n] = true
		if n == s.nodes[0] || s.oneIn(2) { // the others may stay down, since this one does not
			s.AfterFunc(length, func() { s.revive(n) })
		}
	case "freezes":
		n.host.Freeze(length)
	case "is cut off":
		s.impair(n.host, netsim.Blackout(), length)
	case "loses the store":
		s.cutStore(length, n)
	case "sees the store restart":
		s.wipeStore()
		s.cutStore(length, s.nodes...)
	}
	return kind
}

// splitBrain leaves the room with two owners. The first is cut off from everybody
// until a second has taken over. Then it is the second that falls silent, and the
// players who go looking meet the first, which the store has not yet told.
func (s *simulation) splitBrain() {
	const away, silence = 5 * time.Second, 2500 * time.Millisecond
	with := s.owners()
	if len(with) == 0 {
		return
	}
	old, unaware := with[0], away+pick(s, 0, silence, silence, silence)
	s.trouble(old, unaware, "is cut off from the players and the store")
	s.impair(old.host, netsim.Blackout(), away)
	s.cutStore(unaware, old)
	s.AfterFunc(away, func() {
		if with := s.owners(); len(with) > 0 && unaware > away {
			s.trouble(with[0], silence, "is cut off")
			s.impair(with[0].host, netsim.Blackout(), silence)
		}
	})
}

// trouble notes that a fault of n's has begun.
func (s *simulation) trouble(n *node, length time.Duration, what string) {
	end := s.Elapsed() + length
	s.busyUntil[n], s.relayTrouble, s.faultsEnd = end+time.Millisecond, max(s.relayTrouble, end), max(s.faultsEnd, end)
	s.tell("%s %s for %v", n.host.Name(), what, length)
}

func (s *simulation) revive(n *node) {
	if s.down[n] {
		s.down[n], s.relayTrouble = false, max(s.relayTrouble, s.Elapsed())
		n.restart()
	}
}

func (s *simulation) cutStore(length time.Duration, nodes ...*node) {
	for _, n := range nodes {
		n.storeDown = true
		s.AfterFunc(length, func() { n.storeDown = false })
	}
}

func (s *simulation) impair(host *netsim.Host, faults netsim.Faults, length time.Duration) {
	host.SetFaults(faults)
	s.AfterFunc(length, func() { host.SetFaults(netsim.Faults{}) })
}

func (s *simulation) strikePerson(p *person, length time.Duration) string {
	kinds := []string{"is cut off", "is cut off", "cannot hear", "loses UDP", "loses TCP", "loses packets", "rebinds", "roams", "is slow", "freezes"}
	if p.fragile {
		kinds = append(kinds, "crashes", "crashes", "crashes", "crashes", "leaves")
	}
	kind := pick(s, kinds...)
	switch kind {
	case "is cut off":
		s.impair(p.host, netsim.Blackout(), length)
	case "cannot hear":
		s.impair(p.host, netsim.Faults{BlockUDP: netsim.Down, BlockTCP: netsim.Down}, length)
	case "loses UDP":
		s.impair(p.host, netsim.Faults{BlockUDP: netsim.Both}, length)
	case "loses TCP":
		p.host.CutStreams()
		s.impair(p.host, netsim.Faults{BlockTCP: netsim.Both}, length)
	case "loses packets":
		p.host.SetProfile(netsim.MustProfile(pick(s, "loss20", "outage", "narrow", "delay=150ms,loss=40%")))
		s.AfterFunc(length, func() { p.host.SetProfile(p.link) })
	case "rebinds":
		p.host.Rebind()
	case "roams":
		s.hosts++
		p.host.SetAddrs(netip.AddrFrom4([4]byte{198, 18, 0, byte(s.hosts)}))
	case "is slow":
		slow := p.process
		slow.period = 20 * s.rules.TickDuration()
		s.AfterFunc(length, func() { slow.period = s.rules.TickDuration() })
	case "freezes":
		p.host.Freeze(length)
	case "crashes":
		p.crash(length)
	case "leaves":
		p.process.session.Leave()
		p.process.loop.Stop()
		_ = p.process.Close(expired())
		p.process = nil
		s.AfterFunc(length, p.start)
	}
	return kind
}

// A liar sends well-sealed packets whose messages are false: altered, withheld
// or repeated from earlier. It lies most in its long messages, which are its
// reports to a rebuilt room and its snapshots.
type liar struct {
	lockstep.Transport
	s        *simulation
	scruples int // it falsifies one short message in this many
	past     [][]byte
}

func (l *liar) Send(channel uint8, msg []byte) error {
	return l.Transport.Send(channel, l.distort(msg))
}

func (l *liar) SendUnreliable(channel uint8, msg []byte) error {
	return l.Transport.SendUnreliable(channel, l.distort(msg))
}

func (l *liar) distort(msg []byte) []byte {
	s := l.s
	msg = bytes.Clone(msg)
	l.past = append(l.past, msg)
	if len(msg) > 100 && !s.oneIn(4) {
		// The newest frames of a report come last, and the others may lack them.
		msg[len(msg)-1-s.rand.IntN(100)] ^= 1 << s.rand.IntN(8)
		return msg
	}
	if len(msg) == 0 || !s.oneIn(l.scruples) {
		return msg
	}
	switch at := s.rand.IntN(len(msg)); s.rand.IntN(4) {
	case 0:
		return msg[:at]
	case 1:
		return pick(s, l.past...)
	default:
		msg[at] ^= 1 << s.rand.IntN(8)
		return msg
	}
}
