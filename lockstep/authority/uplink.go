package authority

import "github.com/stepwire/stepwire/lockstep"

const (
	// uplinkShare is how much of a link's rate bundles may take. The rest is for acks and
	// receipts, and keeps the queue short.
	uplinkShare = 0.6
	// packetOverhead is about what headers add to a bundle.
	packetOverhead = 64
	// longestSpacing is the most steps from one bundle to the next.
	longestSpacing = 4
)

// A ratedLink is entity.RatedLink's own method.
type ratedLink interface {
	Throughput() (available int, accepted uint64)
}

// An uplink spaces out a client's bundles to fit a thin link. A bundle holds a round trip of
// inputs, so a queue makes bundles larger, and they would make the queue longer still. Each one
// repeats the last, so sending fewer loses nothing.
type uplink struct {
	meter    ratedLink // nil if the link is not one
	tickRate float64
	owed     float64 // steps until the link has carried the last bundle
}

func newUplink(host lockstep.Link, pacer *Pacer) uplink {
	u := uplink{tickRate: defaultTickRate}
	u.meter, _ = host.(ratedLink)
	if pacer != nil {
		u.tickRate = float64(positiveOr(pacer.TickRate, defaultTickRate))
	}
	return u
}

// admit reports whether this step may send its bundle, of size bytes.
func (u *uplink) admit(size int) bool {
	if u.meter == nil {
		return true
	}
	available, _ := u.meter.Throughput()
	u.owed = max(u.owed-1, 0)
	if available <= 0 {
		return true
	}
	if u.owed >= 1 {
		return false
	}
	steps := float64(size+packetOverhead) / (float64(available) * uplinkShare) * u.tickRate
	u.owed = min(u.owed+steps, longestSpacing)
	return true
}
