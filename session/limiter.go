package session

import (
	"time"

	"golang.org/x/time/rate"
)

// A limiter caps what one connection may send, with a second's worth of burst. A
// nil limiter allows everything.
type limiter struct{ packets, bytes *rate.Limiter }

func newLimiter(packets, bytes int) *limiter {
	return &limiter{
		packets: rate.NewLimiter(rate.Limit(packets), packets),
		bytes:   rate.NewLimiter(rate.Limit(bytes), max(bytes, MaxControlMessage)),
	}
}

// allow charges for a datagram, if it is within the limits. Dropping one that is
// not looks like congestion, so an honest sender slows down.
func (l *limiter) allow(now time.Time, size int) bool {
	return l == nil || l.packets.AllowN(now, 1) && l.bytes.AllowN(now, size)
}

// pause charges for a control message, which cannot be dropped, and returns the
// time until that is paid for.
func (l *limiter) pause(now time.Time, size int) time.Duration {
	if l == nil {
		return 0
	}
	return max(l.packets.ReserveN(now, 1).DelayFrom(now), l.bytes.ReserveN(now, min(size, MaxControlMessage)).DelayFrom(now))
}
