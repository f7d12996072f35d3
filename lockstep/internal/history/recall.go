package history

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// A holder is given up after recallPatience without an answer, or when it is
	// slower than leastRecallRate bytes a second. A recall with no holder waits as long.
	recallPatience  = 4 * time.Second
	leastRecallRate = 4 << 10
	// recallPause is how long turns that nobody could supply are not asked for again.
	recallPause = 15 * time.Second
)

// A Recall extends a Log backwards from members' Archives, for a member whose game
// cannot load a snapshot. The zero value is idle.
type Recall struct {
	active   bool
	found    shelf         // from the first turn that is needed
	deadline time.Duration // for the present holder, or for finding one

	failed   wire.Turn // where the last recall that failed began
	resumeAt time.Duration
}

// Active reports whether a recall is under way.
func (r *Recall) Active() bool { return r.active }

// Memory returns how many bytes the recall holds.
func (r *Recall) Memory() int { return r.found.Memory() }

// Begin starts to recall the turns from one on, unless that has just failed.
func (r *Recall) Begin(now time.Duration, from wire.Turn) {
	if now < r.resumeAt && from <= r.failed {
		return
	}
	r.active = true
	r.found = shelf{start: from}
	r.Restart(now)
}

// Restart gives the whole patience to a new holder, or to the search for one.
func (r *Recall) Restart(now time.Duration) { r.deadline = now + recallPatience }

// Deadline returns when to give up on the holder, or on finding one.
func (r *Recall) Deadline() time.Duration { return r.deadline }

// Fail ends a recall that no member can complete.
func (r *Recall) Fail(now time.Duration) {
	*r = Recall{failed: r.found.start, resumeAt: now + recallPause}
}

// Question returns what to ask a holder for next.
func (r *Recall) Question(log *Log) wire.Recall {
	return wire.Recall{From: r.found.Next(), To: log.Start()}
}

// Add takes in a holder's answer, and reports whether it is of use: that is, it
// has the next records, and they are genuine. If they reach the log, they join it
// and the recall is over. It fails if the log would then be too large.
func (r *Recall) Add(now time.Duration, log *Log, run wire.Run) (useful bool) {
	if run.First != r.found.Next() || len(run.Records) == 0 {
		return false
	}
	c, scratch := log.charter, wire.NewRecord(&log.charter.Rules)
	useful = run.Each(&scratch, &c.Rules, func(turn wire.Turn, sealed wire.Sealed) bool {
		epoch, genuine := log.sealer.author(c, turn, sealed)
		if !genuine || !admits(c, epoch, turn) || turn >= log.Start() {
			return false
		}
		r.found.add(sealed)
		return true
	})
	earned := time.Duration(len(run.Records)) * time.Second / leastRecallRate
	r.deadline = min(r.deadline+earned, now+recallPatience)

	switch {
	case r.found.Bytes()+log.Bytes() > log.maxBytes:
		r.Fail(now)
	case r.found.Next() == log.Start():
		log.prepend(r.found)
		*r = Recall{}
	}
	return useful
}
