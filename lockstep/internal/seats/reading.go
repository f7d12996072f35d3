package seats

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A link's figures are shown afresh at most once in readingInterval, and only if its
// round trip has moved by a tenth and by leastRTTChange, or its loss by leastLossChange.
const (
	readingInterval = 2 * time.Second
	leastRTTChange  = 2 * time.Millisecond
	leastLossChange = wire.MaxLoss / 100
)

// A Reading is what the room shows of one member's link. It ignores small changes, so
// that a steady link makes no news. The zero value shows nothing.
type Reading struct {
	wire.Connection
	takenAt time.Duration
}

// Update takes in how the link stands, and reports whether the reading has changed.
func (r *Reading) Update(now time.Duration, c wire.Connection) bool {
	sudden := c.CutOff != r.CutOff || c.Path != r.Path || r.RTT == 0 && c.RTT != 0
	rttMoved := (c.RTT - r.RTT).Abs() >= max(r.RTT/10, leastRTTChange)
	lossMoved := max(c.Loss-r.Loss, r.Loss-c.Loss) >= leastLossChange || c.Loss == 0 && r.Loss != 0
	gradual := (rttMoved || lossMoved) && now-r.takenAt >= readingInterval
	if sudden || gradual {
		*r = Reading{Connection: c, takenAt: now}
	}
	return sudden || gradual
}
