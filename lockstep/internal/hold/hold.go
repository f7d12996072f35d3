// Package hold counts how long each player has held a match up, by pausing it or by
// being waited for.
//
// Nothing is safe for concurrent use.
package hold

import (
	"iter"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// PauseCost is charged for each pause beside its length, since play takes a
	// moment to stop and to start again.
	PauseCost = time.Second
	// Interval is how often a Meter should be read while somebody is being waited for.
	Interval = 100 * time.Millisecond
)

// A Ledger has what each seat has used, as in wire.Memo's Held. Hosts without a seat
// share the entry after the room's last seat.
type Ledger struct {
	Seats int
	Limit time.Duration
	Used  []time.Duration
}

// accounts returns the entries of a member with those seats.
func (l Ledger) accounts(seats wire.Seats) iter.Seq[int] {
	if seats != 0 {
		return seats.All()
	}
	return func(yield func(int) bool) { yield(l.Seats) }
}

func (l Ledger) used(account int) time.Duration {
	if account < len(l.Used) {
		return l.Used[account]
	}
	return 0
}

// Left returns how much longer a member with those seats may hold the match up.
func (l Ledger) Left(seats wire.Seats) time.Duration {
	var most time.Duration
	for account := range l.accounts(seats) {
		most = max(most, l.used(account))
	}
	return max(l.Limit-most, 0)
}

// Spent returns those of the seats that have no time left.
func (l Ledger) Spent(seats wire.Seats) (spent wire.Seats) {
	for seat := range seats.All() {
		if l.used(seat) >= l.Limit {
			spent |= 1 << seat
		}
	}
	return spent
}

// Charge adds to what a member with those seats has used, and returns the new Used.
func (l Ledger) Charge(seats wire.Seats, d time.Duration) []time.Duration {
	for account := range l.accounts(seats) {
		for len(l.Used) <= account {
			l.Used = append(l.Used, 0)
		}
		l.Used[account] += d
		if l.Used[account] >= l.Limit { // a memo keeps whole seconds, and must not round it back
			l.Used[account] = (l.Limit + time.Second - 1).Truncate(time.Second)
		}
	}
	return l.Used
}

// A Meter blames the time that a running match loses on the seats that it was waiting
// for. The zero value blames nobody.
type Meter struct {
	awaited wire.Seats
	origin  time.Duration
}

// Read takes in when tick 0 is now due, and whose inputs are missing. It returns how much
// time has been lost since the last reading, and by whom. More than two intervals were
// lost by the Sequencer, which was not being run.
func (m *Meter) Read(origin time.Duration, missing wire.Seats) (culprits wire.Seats, lost time.Duration) {
	culprits, lost = m.awaited, min(origin-m.origin, 2*Interval)
	*m = Meter{awaited: missing, origin: origin}
	if lost <= 0 {
		return 0, 0
	}
	return culprits, lost
}
