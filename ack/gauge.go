package ack

import "time"

const (
	// An ack's stamp is the arrival time in stampUnits, modulo stampRange.
	stampUnit  = time.Millisecond
	stampRange = 256 * stampUnit
	// stampSlack is how far above the round trip a stamp may put the delay.
	stampSlack = 64 * time.Millisecond

	// Samples are merged into slots of slotTime. The delay counts as raised when
	// standingSlots in a row are, and a stretch of ceilingSlots shows its usual top.
	slotTime      = 8 * time.Millisecond
	standingSlots = 3
	ceilingSlots  = 32
	keptSlots     = 8
	// maxNoise is the most that one slot counts towards the noise.
	maxNoise = 10 * time.Millisecond
)

// A sample is what an ack says about the highest packet that it names.
type sample struct {
	number uint64
	sentAt instant
	// delay is the packet's round trip, had the way back been at its quickest.
	delay time.Duration
	// Running totals of bytes: those sent up to this packet, and those acked.
	sent, acked uint64
}

func (s sample) arrivedAt() instant { return s.sentAt + s.delay }

// An outwardClock takes the way back out of round trips, so that traffic coming
// the other way does not slow ours. Stamps give the change of the outward delay, by
// two clocks that drift apart. The result must lie between the least round trip
// and the present one, and holding it there cancels any drift.
type outwardClock struct {
	offset      time.Duration // of the result from the stamp less the time of sending
	delay, trip time.Duration // the last result, and its round trip
}

// read returns the delay of a packet whose round trip is rtt's latest.
func (o *outwardClock) read(sentAt instant, stamp byte, rtt *roundTrip) time.Duration {
	// The stamp wraps. Of the delays that it could mean, take the one nearest to
	// blaming our direction for most of the change in the round trip.
	expected := o.delay + (rtt.latest-o.trip)*3/4
	most := min(expected+stampRange/2, rtt.latest+stampSlack)
	raw := time.Duration(stamp)*stampUnit - sentAt
	unwrapped := most - ((most-raw-o.offset)%stampRange+stampRange)%stampRange

	o.delay = min(max(unwrapped, rtt.base.value()), rtt.latest)
	o.trip = rtt.latest
	o.offset = o.delay - raw
	return o.delay
}

// A gauge tells how far the outward delay stands above its usual top. It follows
// the top of the delays and not their mean, because a queue lifts the top exactly,
// while jitter lifts the mean whenever packets come closer together.
//
// It cannot tell whose fault a rise is. That takes a trial.
type gauge struct {
	slots   [keptSlots]sample // the slowest sample of each
	filled  uint64            // slots so far, the open one included
	slotEnd instant
	// noise is how far a slot's delay strays from the line through its neighbours,
	// so a steady rise adds nothing to it.
	noise time.Duration

	// The ceiling is the top of the calmest stretch since the last rebase. The floor is
	// the lowest that it has been, and least the lowest delay since a rise was accepted.
	ceiling, floor, least time.Duration
	doubting              bool // a rise that was accepted is to be tried again
	stretchTop            time.Duration
	stretchEnd            uint64
}

// add takes a sample, and reports whether that closed the slot before it.
func (g *gauge) add(s sample) (closed bool) {
	if g.filled == 0 {
		g.begin(s)
		return false
	}
	g.least = min(g.least, s.delay)
	if s.sentAt < g.slotEnd {
		if s.delay >= g.slot(0).delay {
			g.slots[(g.filled-1)%keptSlots] = s
		}
		return false
	}
	g.closeSlot()
	g.openSlot(s)
	return true
}

func (g *gauge) begin(s sample) {
	for i := range g.slots {
		g.slots[i] = s
	}
	g.openSlot(s)
	g.floor = s.delay
	g.least = s.delay
	g.rebase(s.delay)
}

func (g *gauge) openSlot(s sample) {
	g.slots[g.filled%keptSlots] = s
	g.filled++
	g.slotEnd = s.sentAt + slotTime
}

func (g *gauge) closeSlot() {
	bend := g.slot(0).delay - 2*g.slot(1).delay + g.slot(2).delay
	g.noise += (min(bend.Abs()/3, maxNoise) - g.noise) / time.Duration(min(g.filled, 64))

	g.stretchTop = max(g.stretchTop, g.slot(0).delay)
	if g.filled >= g.stretchEnd {
		g.rebase(min(g.ceiling, g.stretchTop))
	}
}

// rebase takes delays up to ceiling for the path's own.
func (g *gauge) rebase(ceiling time.Duration) {
	g.ceiling = ceiling
	g.floor = min(g.floor, ceiling)
	g.stretchTop = 0
	g.stretchEnd = g.filled + ceilingSlots
}

// accept takes a rise that did not answer a trial for a longer path.
func (g *gauge) accept(top time.Duration) {
	g.rebase(top)
	g.least = top
}

// raised reports whether a great deal of delay has been accepted.
func (g *gauge) raised() bool { return g.ceiling > g.floor+wideMargin }

// doubt takes back what has been accepted, so that it shows as a rise again.
func (g *gauge) doubt() {
	g.rebase(g.floor)
	g.doubting = true
}

// tried notes the end of a trial. A rise that has been foreign twice is doubted no more.
func (g *gauge) tried(foreign bool) {
	if g.doubting && foreign {
		g.floor = g.ceiling
	}
	g.doubting = false
}

// slot returns the open slot, or the one so many before it.
func (g *gauge) slot(back uint64) sample { return g.slots[(g.filled+keptSlots-1-back)%keptSlots] }

// slotBefore returns the latest slot that is span older than the open one, or the
// oldest that is kept.
func (g *gauge) slotBefore(span time.Duration) sample {
	back := uint64(standingSlots)
	for back < keptSlots-1 && g.slot(0).sentAt-g.slot(back).sentAt < span {
		back++
	}
	return g.slot(back)
}

// rise returns how far the latest slots all stand above the ceiling.
func (g *gauge) rise() time.Duration {
	standing := g.slot(0).delay
	for back := range uint64(standingSlots) {
		standing = min(standing, g.slot(back).delay)
	}
	return standing - g.ceiling
}

// queue returns the rise, as far as noise and the coarseness of acks do not explain it.
func (g *gauge) queue() time.Duration { return max(g.rise()-g.noise, 0).Truncate(fineDelay) }

// flushing reports whether packets are arriving in a rush, as after a pause of the link.
func (g *gauge) flushing() bool {
	oldest, latest := g.slot(standingSlots-1), g.slot(0)
	return oldest.delay-latest.delay > (latest.sentAt-oldest.sentAt)/2
}
