package seats

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// maxMisses is how many turns running a seat is forced before it is lagging.
	maxMisses = 3
	// A lagging seat is waited for again after recoveryTime of punctual inputs.
	// Each relapse within relapseTime doubles that, up to maxRelapses times.
	recoveryTime = 250 * time.Millisecond
	relapseTime  = 30 * time.Second
	maxRelapses  = 5
)

// lag says whether the match waits for a seat.
type lag struct {
	lagging  bool
	misses   int           // turns running that were forced
	punctual wire.Turn     // turns running that came in time, while lagging
	relapses int           // running, each soon after the last
	since    time.Duration // when it last began to lag, or 0
}

// begin stops waiting for the seat, and reports whether that is a change.
func (l *lag) begin(now time.Duration) bool {
	if l.lagging {
		return false
	}
	relapses := 0
	if l.since != 0 && now-l.since < relapseTime {
		relapses = min(l.relapses+1, maxRelapses)
	}
	*l = lag{lagging: true, relapses: relapses, since: now}
	return true
}

// end waits for the seat again.
func (l *lag) end() {
	l.lagging = false
	l.misses = 0
}

// arrived counts a lagging seat's new turns, and reports whether it has recovered.
func (l *lag) arrived(turns wire.Turn, inTime bool, base wire.Timebase) bool {
	if !inTime {
		l.punctual = 0
		return false
	}
	l.punctual += turns
	if l.punctual < base.Turns(recoveryTime<<l.relapses) {
		return false
	}
	l.end()
	return true
}

// StopWaiting makes seats lagging, and returns those that were not already.
func (t *Table) StopWaiting(now time.Duration, seats wire.Seats) (changed wire.Seats) {
	for i := range seats.All() {
		if t.seats[i].lag.begin(now) {
			changed |= 1 << i
		}
	}
	return changed
}

// Lagging reports whether the match has stopped waiting for a seat, and since when.
func (t *Table) Lagging(seat int) (lagging bool, since time.Duration) {
	return t.seats[seat].lag.lagging, t.seats[seat].lag.since
}
