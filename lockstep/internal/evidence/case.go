package evidence

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Case is what one session knows of one desync.
type Case struct {
	Tick wire.Tick // the first after which the checksums differ
	Excerpt

	// Ours and Theirs are states of one tick after the desync, the earliest for which
	// both sides' are known. They are nil until then.
	Ours, Theirs *State
}

// Open starts the case of a desync after tick.
func Open(t *Trail, tick wire.Tick) *Case { return &Case{Tick: tick, Excerpt: t.Around(tick)} }

// Update takes in what the trail has gained since, unless it has lost the start of the desync.
func (c *Case) Update(t *Trail) {
	if x := t.Around(c.Tick); x.Before != nil {
		c.Excerpt = x
	}
}

// Compare notes both sides' states before a tick, unless it has earlier ones. It keeps them.
func (c *Case) Compare(tick wire.Tick, ours, theirs []byte) {
	if c.Theirs == nil || tick < c.Theirs.Tick {
		c.Ours, c.Theirs = &State{tick, ours}, &State{tick, theirs}
	}
}

// Offer returns our first bad state for the other side, whole if it fits, or else as a patch
// to an earlier state, on which both sides agreed. If neither fits, the patch is empty.
func (c *Case) Offer() wire.Evidence {
	offer := wire.Evidence{Tick: c.Tick}
	if !c.hasFirstBadState() {
		return offer
	}
	offer.Checksum = rollback.Checksum(c.After.Data)
	if offer.Patch = appendPatch(nil, nil, c.After.Data); len(offer.Patch) > wire.MaxEvidence && c.Before != nil {
		offer.Patch = appendPatch(nil, c.Before.Data, c.After.Data)
		offer.Relative = true
	}
	if len(offer.Patch) > wire.MaxEvidence {
		return wire.Evidence{Tick: c.Tick}
	}
	return offer
}

// Accept takes in the other side's offer, if it comes out as the state that they summed.
func (c *Case) Accept(offer wire.Evidence) {
	if offer.Tick != c.Tick || !c.hasFirstBadState() {
		return
	}
	var base []byte
	if offer.Relative && c.Before != nil {
		base = bytes.Clone(c.Before.Data)
	}
	if theirs, err := applyPatch(base, offer.Patch); err == nil && rollback.Checksum(theirs) == offer.Checksum {
		c.Compare(c.After.Tick, c.After.Data, theirs)
	}
}

func (c *Case) hasFirstBadState() bool { return c.After != nil && c.After.Tick == c.Tick+1 }
