// Package timing has the arithmetic on times that the parts of a connection share.
//
// No part sets a timer. Each has an Advance method that takes an [Agenda], does
// what is due, and leaves its next deadline there.
package timing

import "time"

// An Agenda tells which of several deadlines have come, and remembers the first
// of the others.
type Agenda struct {
	Now  time.Time
	Next time.Time // zero if nothing is waited for
}

// Await reports whether t has come. If it has not, the agenda will wake for it.
func (a *Agenda) Await(t time.Time) bool {
	if !t.After(a.Now) {
		return true
	}
	a.WakeAt(t)
	return false
}

// WakeAt asks for another call at t. The zero time asks for nothing.
func (a *Agenda) WakeAt(t time.Time) { a.Next = Earliest(a.Next, t) }

// Earliest returns the earlier time, and takes the zero time for never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Latest returns the later time.
func Latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Smooth folds a sample into a moving average, which starts at the first sample.
func Smooth(average, sample time.Duration) time.Duration {
	if average == 0 {
		return sample
	}
	return average + (sample-average)/4
}
