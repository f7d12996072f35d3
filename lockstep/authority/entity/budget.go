package entity

import (
	"cmp"
	"math"

	"github.com/stepwire/stepwire/lockstep"
)

const (
	defaultBudget   = 3000
	defaultTickRate = 60

	// linkShare is how much of a link's rate is planned for. The rest is for resends, for the
	// headers of further packets, and to keep the queue at the bottleneck short.
	linkShare = 0.85
	// packetOverhead is about what headers add to the packet that each tick sends.
	packetOverhead = 64
	// leastPerTick keeps entities moving, however little the game's other messages leave.
	leastPerTick = 16
	// regrowth is the share by which a budget grows on each tick once its link knows no limit.
	// That may only be because we kept below it, so it is approached gently.
	regrowth = 0.002
	// othersTicks is about how many ticks the game's other traffic is averaged over.
	othersTicks = 30

	// For its first warmUp seconds, a viewer sends at most warmUpMotion bytes of motion a second.
	// A transport paces diffs, but not motion. If that filled a thin link's queue from the start,
	// the transport would take the queue for part of the path, and never find the link's rate.
	warmUp       = 0.5
	warmUpMotion = 4000
)

// A RatedLink is a link that knows how much it can carry. *session.Conn and *session.Peer are
// RatedLinks. A [Viewer] without a Budget takes only what the game's other messages leave of
// that, so a player's own states come first.
type RatedLink interface {
	lockstep.Link
	// Throughput returns the bytes a second that the path carries, headers included, or zero
	// while no limit is known; and the bytes in all the messages that the link has accepted.
	Throughput() (available int, accepted uint64)
}

// A budget decides how many bytes each publication may send to one client.
type budget struct {
	fixed    int       // zero to follow the link
	link     RatedLink // nil if the link is not one
	tickRate float64

	age     float64 // in seconds, at the last publication
	others  uint64  // bytes that the link has accepted from the rest of the game
	usual   float64 // of those, in a tick
	allowed float64 // bytes in a tick; zero until the link has had a limit
	last    int
}

func newBudget(to lockstep.Link, fixed, tickRate int) budget {
	b := budget{fixed: fixed, tickRate: float64(cmp.Or(tickRate, defaultTickRate))}
	if link, ok := to.(RatedLink); ok {
		b.link = link
		_, b.others = link.Throughput()
	}
	return b
}

// next returns the budget of a publication that comes some ticks after the last. sent is the
// bytes that the link has accepted from the viewer so far.
func (b *budget) next(ticks float64, sent uint64) int {
	if b.link != nil {
		b.measure(ticks, sent)
	}
	if b.last > 0 {
		b.age += ticks / b.tickRate
	}
	switch {
	case b.fixed > 0:
		b.last = b.fixed
	case b.allowed > 0:
		b.last = int(min(b.allowed*ticks, defaultBudget))
	default:
		b.last = defaultBudget
	}
	return b.last
}

// motionLimit returns the most bytes of motion that the viewer may have sent by now, in all.
func (b *budget) motionLimit() uint64 {
	if b.link == nil || b.fixed > 0 || b.age >= warmUp {
		return math.MaxUint64
	}
	return uint64(b.age * warmUpMotion)
}

func (b *budget) measure(ticks float64, sent uint64) {
	available, accepted := b.link.Throughput()
	others := max(accepted-min(sent, accepted), b.others)
	b.usual += (float64(others-b.others)/ticks - b.usual) * min(ticks/othersTicks, 1)
	b.others = others
	if available > 0 {
		b.allowed = max(float64(available)*linkShare/b.tickRate-packetOverhead-b.usual, leastPerTick)
	} else {
		b.allowed = min(b.allowed*(1+regrowth*ticks), defaultBudget)
	}
}
