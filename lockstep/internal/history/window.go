package history

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// windowTime is how long a rebuild waits from the first report, unless every
	// seat returns sooner.
	windowTime = 1500 * time.Millisecond
	// An open window is looked at every windowPoll. A gap of windowPause means
	// that the Sequencer itself was held up.
	windowPoll  = 100 * time.Millisecond
	windowPause = 400 * time.Millisecond
)

// A Window is the time that players have to return for a rebuild. The zero value
// has not opened: until somebody is heard, it may be the Sequencer that is cut off.
type Window struct {
	open      bool
	closeAt   time.Duration
	checkedAt time.Duration
}

// Open starts the window at the end of a report, unless it has started already.
func (w *Window) Open(now time.Duration) {
	if !w.open {
		*w = Window{open: true, closeAt: now + windowTime, checkedAt: now}
	}
}

// Advance reports whether the rebuild is over, and otherwise when to ask again,
// or Never. It is over when every seat has reported, or the window has closed. A
// player that attached in the window gets as long again to finish its report.
//
// reportingSince is the earliest time at which a player attached that has yet to
// finish, or Never.
func (w *Window) Advance(now time.Duration, allAttached bool, reportingSince time.Duration) (over bool, next time.Duration) {
	if !w.open {
		return false, wire.Never
	}
	if gap := now - w.checkedAt; gap >= windowPause {
		w.closeAt += gap // reports may be waiting, unread, in a socket
	}
	w.checkedAt = now

	end := w.closeAt
	if reportingSince <= w.closeAt {
		end += windowTime
	} else if allAttached {
		end = now
	}
	if now >= end {
		return true, wire.Never
	}
	return false, min(now+windowPoll, end)
}
