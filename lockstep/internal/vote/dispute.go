package vote

import "github.com/stepwire/stepwire/lockstep/internal/wire"

// A Dispute is a player's part in a tied desync, after which each side may show the other
// its state. A player gives one piece of evidence and is given one. The zero value has no part.
type Dispute struct {
	tick            wire.Tick
	differs         bool
	mayGive, mayGet bool
}

// NewDispute returns the part of a player who has been told of a tie.
func NewDispute(tick wire.Tick, differs bool) Dispute {
	return Dispute{tick: tick, differs: differs, mayGive: true, mayGet: true}
}

// Give reports whether the player's evidence about tick is to be passed on.
func (d *Dispute) Give(tick wire.Tick) bool {
	if !d.mayGive || d.tick != tick {
		return false
	}
	d.mayGive = false
	return true
}

// Get reports whether the player is to be sent the evidence that another has just given.
func (d *Dispute) Get(from Dispute) bool {
	if !d.mayGet || d.tick != from.tick || d.differs == from.differs {
		return false
	}
	d.mayGet = false
	return true
}
