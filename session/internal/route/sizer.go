package route

import (
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	sizeInterval = 150 * time.Millisecond // between large probes that go unanswered
	sizeMisses   = 10                     // in a row, while small packets get through
	sizeTrust    = 3 * time.Second        // how long an answer holds
	sizeRetry    = 10 * time.Second       // between tries to grow again
)

type sizeState uint8

const (
	// sizeUnused has sent nothing large since the last answer, and does not probe.
	sizeUnused sizeState = iota
	// sizeChecking probes until an answer comes, or sizeMisses go unanswered.
	sizeChecking
	// sizeShrunk keeps to small datagrams, and probes now and then.
	sizeShrunk
)

// A Sizer notices a path that drops large datagrams and passes small ones, which
// would otherwise look healthy and hang. It probes only while large packets are
// being sent, so a game's steady traffic pays nothing.
type Sizer struct {
	full   int
	state  sizeState
	probed time.Time // zero if no probe is unanswered
	next   time.Time
	misses int
}

// NewSizer returns a sizer for the datagram size that was agreed at login.
func NewSizer(full int) Sizer { return Sizer{full: full} }

// Full returns the agreed size, which is also that of a probe.
func (s *Sizer) Full() int { return s.full }

// Size returns the size of the largest datagram to send now.
func (s *Sizer) Size() int {
	if s.state == sizeShrunk {
		return wire.MinDatagram
	}
	return s.full
}

// SentLarge takes note of a datagram over wire.MinDatagram. It reports whether
// that began a check, in which case Advance has work to do.
func (s *Sizer) SentLarge() (began bool) {
	if s.state != sizeUnused {
		return false
	}
	s.state = sizeChecking
	return true
}

// Confirmed takes the reply to a probe, and reports whether Size grew.
func (s *Sizer) Confirmed(now time.Time) (grew bool) {
	grew = s.state == sizeShrunk
	*s = Sizer{full: s.full, state: sizeUnused, next: now.Add(sizeTrust)}
	return grew
}

// Advance reports whether the caller must send a probe, and whether Size shrank.
func (s *Sizer) Advance(a *timing.Agenda, small *Prober) (probe, shrank bool) {
	if s.state == sizeUnused || small.health != Healthy || !a.Await(s.next) {
		return false, false
	}
	// A miss counts only if small packets were answered meanwhile.
	if s.state == sizeChecking && !s.probed.IsZero() && small.answered.After(s.probed) {
		shrank = s.missed()
	}
	wait := max(sizeInterval, small.rtt/2)
	if s.state == sizeShrunk {
		wait = sizeRetry
	}
	s.probed = a.Now
	s.next = a.Now.Add(wait)
	a.WakeAt(s.next)
	return true, shrank
}

func (s *Sizer) missed() (shrank bool) {
	s.misses++
	if s.misses < sizeMisses {
		return false
	}
	s.state = sizeShrunk
	return true
}
