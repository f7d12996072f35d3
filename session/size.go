package session

import (
	"fmt"
	"time"
)

const (
	sizeInterval = 150 * time.Millisecond // between large probes that go unanswered
	sizeMisses   = 10                     // so many, while small packets get through, are no accident
	sizeTrust    = 3 * time.Second        // how long an answer holds
	sizeRetry    = 10 * time.Second       // between tries to grow again
)

// A sizer notices a path that drops large datagrams and passes small ones, which
// would otherwise look healthy and hang. It probes only while large packets are
// being sent, so a game's steady traffic pays nothing.
type sizer struct {
	full   int // the size agreed at login
	shrunk bool
	wanted bool // a large packet has been sent since the last answer
	probed time.Time
	next   time.Time
	misses int
}

func (s *sizer) size() int {
	if s.shrunk {
		return minDatagram
	}
	return s.full
}

func (p *Peer) tendSize(a *agenda) {
	s := &p.sizer
	if !s.wanted && !s.shrunk || !p.prober.healthy || !a.due(s.next) {
		return
	}
	// A miss counts only if small packets were answered meanwhile.
	if !s.shrunk && !s.probed.IsZero() && p.prober.proof.After(s.probed) {
		if s.misses++; s.misses >= sizeMisses {
			s.shrunk = true
			p.ack.PathChanged(a.now)
			p.report(Resized, fmt.Sprintf("the path drops datagrams of %d bytes; using %d", s.full, minDatagram))
		}
	}
	p.sendProbe(a.now, probeSize, 0, p.packetLimit(s.full)-maxSeal, address{})
	s.probed, s.next = a.now, a.now.Add(max(sizeInterval, p.prober.rtt/2))
	if s.shrunk {
		s.next = a.now.Add(sizeRetry)
	}
	a.add(s.next)
}

func (p *Peer) sizeConfirmed(now time.Time) {
	if p.sizer.shrunk {
		p.report(Resized, fmt.Sprintf("the path takes datagrams of %d bytes again", p.sizer.full))
	}
	p.sizer = sizer{full: p.sizer.full, next: now.Add(sizeTrust)}
}
