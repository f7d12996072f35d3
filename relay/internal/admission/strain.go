package admission

import (
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/session"
)

const (
	// mostBusy leaves time for bursts, for logins and for the garbage collector.
	mostBusy = 0.75
	// A busy relay stays so until its strain has been under calmStrain for calmTime.
	calmStrain = 0.85
	calmTime   = 3 * time.Second
	// With fewer members than this, it is not they who make a relay late, and a refusal
	// would help nobody.
	fewMembers = 32
	// rampTime is how long it takes for a new room's match to show in the load.
	rampTime = 1500 * time.Millisecond
	// mostPromised is the most members that one new room is expected to bring at once.
	mostPromised = 8
)

// A Strain follows how short of time a relay is. It is safe for concurrent use.
type Strain struct {
	maxLateness time.Duration

	mu        sync.Mutex
	members   int
	busyUntil time.Time
	promises  []promise // oldest first
	promised  int       // their sum
}

// A promise is a room that has been admitted, and may not show in the load yet.
type promise struct {
	at      time.Time
	members int
}

// NewStrain returns a Strain that allows that much lateness. With a negative time, the
// relay is never busy.
func NewStrain(maxLateness time.Duration) *Strain { return &Strain{maxLateness: maxLateness} }

// AddMembers counts connections that have begun, or with a negative number ended.
func (s *Strain) AddMembers(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.members += n
}

// of returns a load as a part of what the relay can bear.
func (s *Strain) of(load session.Load) float64 {
	if s.maxLateness < 0 {
		return 0
	}
	return max(load.Busy/mostBusy, float64(load.Lateness)/float64(s.maxLateness))
}

// Busy takes in the present load, and reports whether the relay is short of time.
func (s *Strain) Busy(now time.Time, load session.Load) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	strain, busy := s.of(load), now.Before(s.busyUntil)
	if s.members >= fewMembers && (strain >= 1 || busy && strain >= calmStrain) {
		s.busyUntil = now.Add(calmTime)
	}
	return now.Before(s.busyUntil)
}

// Promise notes a new room of that many seats. It reports false, and notes nothing, if
// the rooms that have just opened may prove to be all that the relay can bear. Without
// that, a crowd would be let in before the first of it had begun to play.
func (s *Strain) Promise(now time.Time, load session.Load, seats int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.promises) > 0 && now.Sub(s.promises[0].at) >= rampTime {
		s.promised -= s.promises[0].members
		s.promises = slices.Delete(s.promises, 0, 1)
	}
	seats = min(seats, mostPromised)
	settled := max(s.members-s.promised, 0)
	expected := settled + s.promised + seats
	if s.promised > 0 && expected > fewMembers && s.of(load)*float64(expected)/float64(max(settled, fewMembers)) > 1 {
		return false
	}
	s.promises = append(s.promises, promise{now, seats})
	s.promised += seats
	return true
}
