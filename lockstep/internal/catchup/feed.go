package catchup

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// stallTime is how long a member may run no frames before it counts as stalled.
	stallTime = 30 * time.Second
	// keptTime is how long it may run none, and still have the log kept for it.
	keptTime = 5 * time.Second
	// A room's members share roomBytes of frames in their connections' queues, and
	// each may have at least leastBytes.
	roomBytes  = 16 << 20
	leastBytes = 64 << 10
)

// Window returns how many bytes of frames may be unacked for each of that many members.
func Window(members int) int { return max(roomBytes/members, leastBytes) }

// A Feed is the window of frames that one member is sent.
type Feed struct {
	next    wire.Turn // to send
	run     wire.Turn // the member has run the turns below
	movedAt time.Duration
}

// NewFeed returns a Feed that starts with turn.
func NewFeed(now time.Duration, turn wire.Turn) Feed {
	return Feed{next: turn, run: turn, movedAt: now}
}

// Unsent returns the confirmed turns that the member lacks and has room for.
func (f *Feed) Unsent(confirmed wire.Turn) (from, to wire.Turn) {
	return f.next, min(confirmed, f.run+wire.AheadTurns)
}

// Sent notes that the turns below end have been sent.
func (f *Feed) Sent(end wire.Turn) { f.next = end }

// Acknowledge notes that the member says it has run the turns below end.
func (f *Feed) Acknowledge(now time.Duration, end wire.Turn) {
	end = min(end, f.next)
	if end > f.run {
		f.run = end
		f.movedAt = now
	}
}

// CaughtUp reports whether the member has run every confirmed turn.
func (f *Feed) CaughtUp(confirmed wire.Turn) bool { return f.run >= confirmed }

// Excuse notes that the member cannot be expected to run frames before that time.
func (f *Feed) Excuse(until time.Duration) { f.movedAt = max(f.movedAt, until) }

// Needs returns the first turn that the log should keep for a member that is
// getting through its frames. For one that is not, it returns NoTurn.
func (f *Feed) Needs(now time.Duration) wire.Turn {
	if now-f.movedAt > keptTime {
		return wire.NoTurn
	}
	return f.next
}

// StallsAt returns when the member counts as stalled, unless it runs more frames.
func (f *Feed) StallsAt() time.Duration { return f.movedAt + stallTime }
