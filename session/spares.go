package session

import (
	"net/netip"
	"slices"
	"time"
)

const (
	spareInterval = 750 * time.Millisecond // between the dials of one login
	maxSpares     = 4                      // at once; the oldest makes way
	nudgeInterval = 250 * time.Millisecond
)

// spares are the control channels that a client dials while its first is slow to
// open. TCP doubles its wait after each loss in a handshake, so a few losses in a
// row can use up a login's time, and a fresh channel starts without that debt.
//
// Only the channel that opens first carries the hello, so the server sees one
// login. The first channel is never given up for its age: the link may be slow.
type spares struct {
	hello    []byte // nil once a channel has opened
	channels []*Control
	next     time.Time
}

// dialSpare dials another channel if none has opened and one is due.
func (p *Peer) dialSpare(a *agenda) {
	s := &p.dialer.spares
	if s.hello == nil || !a.due(s.next) {
		return
	}
	if len(s.channels) == maxSpares {
		s.channels[0].pipe.Abort()
		s.channels = slices.Delete(s.channels, 0, 1)
	}
	s.channels = append(s.channels, p.dialControl())
	s.next = a.now.Add(spareInterval)
	a.add(s.next)
}

// connected ends the race when the first of a login's channels has opened.
func (p *Peer) connected(c *Control, addrs []netip.AddrPort) {
	c.addrs = addrs
	s := &p.dialer.spares
	if i := slices.Index(s.channels, c); i >= 0 {
		s.channels[i] = p.stream.control
		p.stream = &stream{control: c}
		c.pipe.Write(s.hello)
	}
	if p.uses(c) && p.stage == stageLogin {
		s.abort()
		p.dialer.nudgeAt = p.group.now.Add(nudgeInterval)
		p.review()
	}
}

// nudge follows an unanswered hello with messages that mean nothing. If the hello
// was lost, their acks tell TCP so. Its timer can take seconds to do that, since
// a loss in the handshake inflates the only round trip that it has measured.
func (p *Peer) nudge(a *agenda) {
	d := p.dialer
	if p.stage != stageLogin || d.nudgeAt.IsZero() || !a.due(d.nudgeAt) {
		return
	}
	p.stream.control.pipe.Write([]byte{byte(msgNudge)})
	d.nudgeAt = a.now.Add(nudgeInterval)
	a.add(d.nudgeAt)
}

func (s *spares) abort() {
	for _, c := range s.channels {
		c.pipe.Abort()
	}
	*s = spares{}
}
