package ack

import (
	"slices"
	"time"
)

const (
	// An ack's stamp is the arrival time in stampUnits, modulo stampRange.
	stampUnit  = time.Millisecond
	stampRange = 256 * stampUnit
	// stampSlack is how much more the outward delay may seem to have risen than
	// the round trip has.
	stampSlack = 64 * time.Millisecond
	// clockDrift is the most that two clocks part, as one in so many.
	clockDrift = 4000

	// Samples are merged into slots of slotTime. A queue shows as standingSlots
	// high ones in a row, and jitter as the highest of bandSlots.
	slotTime      = 8 * time.Millisecond
	standingSlots = 3
	bandSlots     = 12
	// leastBandCap is the jitter that even a short path may be allowed.
	leastBandCap = 20 * time.Millisecond
	// A queue that outlasts foreignTime and foreignTrips, in which we have shed
	// all we can, is somebody else's, or is a longer path. It becomes the base.
	foreignTime  = 2 * time.Second
	foreignTrips = 8
)

// A gauge measures the queue on the outward path alone, so that traffic coming
// the other way does not slow ours. Delays are by two unrelated clocks: only their
// differences mean anything.
//
// Jitter spreads delays over a band above the base, and only what stays above
// that band counts as a queue. Two measures bound the band, and a queue of our
// own inflates only one at a time: the height of the calmest recent stretch, and
// the roughness from sample to sample.
type gauge struct {
	queue time.Duration

	samples    uint64
	measuredAt instant
	clearAt    instant // when there last was no queue
	base       time.Duration
	baseTrip   time.Duration // the lowest round trip since base was set

	slots   [standingSlots]time.Duration // the lowest delay in each
	filled  uint64                       // slots so far
	slotEnd instant
	highest time.Duration // of the slots in the present stretch
	top     recentLow     // of the stretches

	previous, slope, roughness time.Duration
}

// measure takes the stamp of a packet sent at sentAt, whose round trip is rtt's latest.
func (g *gauge) measure(now, sentAt instant, stamp byte, rtt *roundTrip) {
	delay := time.Duration(stamp)*stampUnit - sentAt
	if g.samples == 0 || now-g.clearAt > foreignTime+foreignTrips*rtt.smoothed && g.queue > 0 {
		g.restart(now, delay, rtt.latest)
	}
	// The stamp wraps. The round trip says how far the delay can have risen.
	g.baseTrip = min(g.baseTrip, rtt.latest)
	excess := rtt.latest - g.baseTrip
	g.base += (now - g.measuredAt) / clockDrift
	most := g.base + excess + stampSlack
	delay = most - ((most-delay)%stampRange+stampRange)%stampRange

	g.base, g.measuredAt = min(g.base, delay), now
	g.addToSlot(now, delay)
	g.addRoughness(delay)
	if g.queue = max(min(slices.Min(g.slots[:])-g.base-g.band(), excess), 0); g.queue <= shedQueue {
		g.clearAt = now
	}
}

// certainQueue leaves more room for jitter than queue does, for a decision that
// is slow to undo.
func (g *gauge) certainQueue() time.Duration { return max(g.queue-g.roughness/2, 0) }

func (g *gauge) restart(now instant, delay, trip time.Duration) {
	*g = gauge{measuredAt: now, base: delay, baseTrip: trip, slotEnd: now + slotTime, highest: delay, previous: delay}
	for i := range g.slots {
		g.slots[i] = delay
	}
}

func (g *gauge) band() time.Duration {
	top := g.highest
	if g.filled >= bandSlots {
		top = g.top.value()
	}
	return min(max(top-g.base, 0)*3/2, 2*g.roughness, max(g.baseTrip/3, leastBandCap))
}

func (g *gauge) addToSlot(now instant, delay time.Duration) {
	slot := &g.slots[g.filled%standingSlots]
	if now < g.slotEnd {
		*slot = min(*slot, delay)
		return
	}
	g.highest = max(g.highest, *slot)
	if g.filled++; g.filled%bandSlots == 0 {
		g.top.add(now, g.highest)
		g.highest = g.base
	}
	g.slots[g.filled%standingSlots], g.slotEnd = delay, now+slotTime
}

// addRoughness averages second differences, which a steady rise leaves at zero.
func (g *gauge) addRoughness(delay time.Duration) {
	slope := delay - g.previous
	g.samples++
	g.roughness += ((slope - g.slope).Abs() - g.roughness) / time.Duration(min(g.samples, 64))
	g.previous, g.slope = delay, slope
}
