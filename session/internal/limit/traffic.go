// Package limit caps what clients can ask of a server: [Logins] before they are
// admitted, and [Traffic] afterwards. A [LoadMeter] shows when all of them
// together ask too much.
package limit

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/session/internal/wire"
)

// Traffic caps what one connection may send, with a second's worth of burst. A
// nil Traffic allows everything. It is safe for concurrent use.
type Traffic struct{ packets, bytes rate.Limiter }

// NewTraffic returns a cap of so many packets and bytes a second.
func NewTraffic(packets, bytes int) *Traffic {
	return &Traffic{
		packets: *rate.NewLimiter(rate.Limit(packets), packets),
		bytes:   *rate.NewLimiter(rate.Limit(bytes), max(bytes, wire.MaxControlMessage)),
	}
}

// Allow charges for a datagram, if it is within the limits. Dropping one that is
// not looks like congestion, so an honest sender slows down.
func (t *Traffic) Allow(now time.Time, size int) bool {
	return t == nil || t.packets.AllowN(now, 1) && t.bytes.AllowN(now, size)
}

// Charge charges for a control message, which cannot be dropped. It returns how
// long to pause until that is paid for.
func (t *Traffic) Charge(now time.Time, size int) time.Duration {
	if t == nil {
		return 0
	}
	forPacket := t.packets.ReserveN(now, 1).DelayFrom(now)
	forBytes := t.bytes.ReserveN(now, min(size, wire.MaxControlMessage)).DelayFrom(now)
	return max(forPacket, forBytes)
}
