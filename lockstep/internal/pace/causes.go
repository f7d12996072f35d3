package pace

import "time"

// causeTime is how long a cause is shown after its last sign.
const causeTime = time.Second

// A Cause is what makes a Session lag. It is lockstep.LagCause, which documents it.
type Cause uint8

// The causes.
const (
	NoLag Cause = iota
	NetworkLag
	MachineLag
)

// Causes gathers signs of lag. A slow machine also makes inputs late, so its signs
// outweigh the network's. The zero value has seen none.
type Causes struct{ networkUntil, machineUntil time.Duration }

// Network notes that inputs or frames are late.
func (c *Causes) Network(now time.Duration) { c.networkUntil = now + causeTime }

// Machine notes that Updates are rare, or that steps do not fit in them.
func (c *Causes) Machine(now time.Duration) { c.machineUntil = now + causeTime }

// At returns the cause to show.
func (c *Causes) At(now time.Duration) Cause {
	switch {
	case now < c.machineUntil:
		return MachineLag
	case now < c.networkUntil:
		return NetworkLag
	}
	return NoLag
}
