package seats

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// maxMisses is how many turns running a seat is forced before it is lagging.
const maxMisses = 3

// A probation says when a lagging seat is waited for again: once its inputs have
// been punctual for a time. That time doubles with each relapse, which is to lag
// again soon after recovering.
type probation struct {
	punctual    time.Duration
	relapseTime time.Duration
	maxRelapses int
}

var (
	// Under the deadline policy, a seat that begins to lag costs the others only the
	// grace of three turns, while a lagging seat has no grace and loses inputs on a
	// healthy link. So one punctual input will do, unless the seat keeps failing.
	deadlineProbation = probation{punctual: 25 * time.Millisecond, relapseTime: 500 * time.Millisecond, maxRelapses: 8}
	// Under the wait policy, it costs everybody the whole timeout.
	waitProbation = probation{punctual: 250 * time.Millisecond, relapseTime: 30 * time.Second, maxRelapses: 5}
)

func probationUnder(rules *wire.Rules) probation {
	if rules.Wait {
		return waitProbation
	}
	return deadlineProbation
}

// lag says whether the match waits for a seat.
type lag struct {
	lagging      bool
	misses       int           // turns running that were forced
	punctual     wire.Turn     // turns running that came in time, while lagging
	relapses     int           // running, each soon after the last
	since        time.Duration // when it last began to lag, or 0
	relapseUntil time.Duration // to lag again before then is a relapse
}

// begin stops waiting for the seat, and reports whether that is a change.
func (l *lag) begin(now time.Duration, p probation) bool {
	if l.lagging {
		return false
	}
	relapses := 0
	if now < l.relapseUntil {
		relapses = min(l.relapses+1, p.maxRelapses)
	}
	*l = lag{lagging: true, relapses: relapses, since: now, relapseUntil: now + p.relapseTime}
	return true
}

// end waits for the seat again.
func (l *lag) end() {
	l.lagging = false
	l.misses = 0
}

// arrived counts a lagging seat's new turns, and reports whether it has recovered.
func (l *lag) arrived(now time.Duration, turns wire.Turn, inTime bool, p probation, base wire.Timebase) bool {
	if !inTime {
		l.punctual = 0
		return false
	}
	l.punctual += turns
	if l.punctual < base.Turns(p.punctual<<l.relapses) {
		return false
	}
	l.end()
	l.relapseUntil = now + p.relapseTime
	return true
}

// StopWaiting makes seats lagging, and returns those that were not already.
func (t *Table) StopWaiting(now time.Duration, seats wire.Seats) (changed wire.Seats) {
	for i := range seats.All() {
		if t.seats[i].lag.begin(now, probationUnder(t.rules)) {
			changed |= 1 << i
		}
	}
	return changed
}

// Lagging reports whether the match has stopped waiting for a seat, and since when.
func (t *Table) Lagging(seat int) (lagging bool, since time.Duration) {
	return t.seats[seat].lag.lagging, t.seats[seat].lag.since
}
