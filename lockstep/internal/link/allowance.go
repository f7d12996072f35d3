package link

import "time"

// What one member may cause to be sent to the others, outside the simulation.
const (
	allowanceRate = 4 << 10 // bytes a second
	messageCharge = 32      // added to the size of each message

	// SenderBurst is the burst that a Session allows itself.
	SenderBurst = 16 << 10
	// ReceiverBurst is the burst that the Sequencer allows it. It is larger,
	// because an outage bunches messages.
	ReceiverBurst = 4 * SenderBurst
)

// Spacing returns how long a message of that size takes at the allowed rate.
func Spacing(size int) time.Duration {
	return time.Duration(size+messageCharge) * time.Second / allowanceRate
}

// An Allowance is a token bucket that refills at the allowed rate. The zero value
// is full.
type Allowance struct{ fullAt time.Duration }

// Spend takes a message's size from a bucket of burst bytes, and reports whether
// there was enough.
func (a *Allowance) Spend(now time.Duration, size, burst int) bool {
	fullAt := max(a.fullAt, now) + Spacing(size)
	if fullAt-now > time.Duration(burst)*time.Second/allowanceRate {
		return false
	}
	a.fullAt = fullAt
	return true
}
