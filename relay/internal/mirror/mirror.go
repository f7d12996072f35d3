// Package mirror decides what a room's owner writes to the store next.
//
// A whole record holds a snapshot, and may be large. A store that is failing,
// full or evicting must not be sent it again and again, so a failed append is
// repeated rather than replaced, and rewrites are spaced out. In between, the
// store holds an outline of the room: its lease and head, without the log. That
// keeps the name, and the players can rebuild the match from what they hold.
package mirror

import (
	"time"

	"github.com/stepwire/stepwire/relay/store"
)

const (
	// A store's restart costs a rewrite, so the first few come without a wait.
	freeRewrites = 2
	firstWait    = time.Second
	longestWait  = 32 * time.Second
	// forgetAfter is how long a record must last for the waits to start over.
	forgetAfter = time.Minute
	// maxRepeated is the most bytes that are repeated more than once.
	maxRepeated = 64 << 10
)

// A Step is a kind of update.
type Step uint8

const (
	// Rewrite replaces the record with the head and the whole log.
	Rewrite Step = iota
	// Append sends what is new. The log may ask to be replaced.
	Append
	// Repeat sends [Progress.Pending] again.
	Repeat
	// Outline replaces the record with the head alone.
	Outline
	// Renew renews an outline's lease and head.
	Renew
)

// A state is what the store is known to hold.
type state uint8

const (
	unknown  state = iota // nothing that an update can follow
	outlined              // the lease and the head
	current               // every update so far
	doubtful              // every update but perhaps the last
)

// Progress is how far the store has followed one room. The zero value has written
// nothing. It is not safe for concurrent use.
type Progress struct {
	state   state
	pending store.Update // while doubtful
	failing bool

	losses    int // of the record, lately
	rewriteAt time.Time
}

// Next returns the step that is due.
func (p *Progress) Next(now time.Time) Step {
	switch {
	case p.state == current:
		return Append
	case p.state == doubtful:
		return Repeat
	case !now.Before(p.rewriteAt):
		return Rewrite
	case p.state == outlined:
		return Renew
	}
	return Outline
}

// Last returns the step for the owner's last update, which cannot wait for another.
func (p *Progress) Last() Step {
	if p.state == current {
		return Append
	}
	return Rewrite
}

// Pending returns the update for a [Repeat].
func (p *Progress) Pending() store.Update { return p.pending }

// Failing reports whether even a small update has failed, so that the fault is the
// store's rather than this room's size.
func (p *Progress) Failing() bool { return p.failing }

// Done takes the outcome of a step's update.
func (p *Progress) Done(now time.Time, step Step, u store.Update, outcome store.Outcome) {
	p.pending = store.Update{}
	if outcome == store.Failed {
		p.failed(now, step, u)
		return
	}
	p.failing = false
	switch {
	case outcome == store.Stored && (step == Outline || step == Renew):
		p.state = outlined
	case outcome == store.Stored:
		p.state = current
	case outcome == store.Gap && step == Repeat:
		p.state = current // if the first try arrived, as the next append will show
	case step == Outline || step == Renew:
		p.state = unknown
	default:
		p.lost(now)
	}
}

func (p *Progress) failed(now time.Time, step Step, u store.Update) {
	large := Size(u) > maxRepeated
	if !large && step != Append {
		p.failing = true
	}
	switch {
	case step == Outline || step == Renew:
		p.state = unknown
	case u.Reset || step == Repeat && large:
		p.lost(now)
	default:
		p.state = doubtful
		p.pending = u
	}
}

// lost leads to unknown, and sets the time of the rewrite.
func (p *Progress) lost(now time.Time) {
	if now.Sub(p.rewriteAt) > forgetAfter {
		p.losses = 0
	}
	p.state = unknown
	p.losses++
	p.rewriteAt = now
	if extra := p.losses - freeRewrites; extra > 0 {
		p.rewriteAt = now.Add(min(firstWait<<min(extra-1, 16), longestWait))
	}
}

// Size returns the bytes in an update's log entries.
func Size(u store.Update) (size int) {
	for _, entry := range u.Entries {
		size += len(entry)
	}
	return size
}
