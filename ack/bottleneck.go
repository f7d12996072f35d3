package ack

import "time"

const (
	// At a bottleneck, sending starts from startShare of its rate. Bulk starts nearer,
	// since it has use for every byte, while the last copies are worth less than a short queue.
	startShare = 0.87
	bulkShare  = 0.92
	// A bottleneck is forgotten once outgrown times its rate is carried without a queue,
	// or after bottleneckLife in which it held nothing back. A suspicion lasts suspicionTrips.
	outgrown       = 1.15
	bottleneckLife = 10 * time.Second
	suspicionTrips = 10
	// A bottleneck counts as shared for sharedLife after the last sign of it. The rate then
	// grows by at least sharedStep bytes a second in each second, so that shares even out.
	sharedLife = 5 * time.Second
	sharedStep = 60_000
)

// A certainty says how much is known of a bottleneck.
type certainty uint8

const (
	unknown   certainty = iota // nothing has held us back
	suspected                  // the delay rose while the rate grew, perhaps by chance
	sudden                     // it is far below the rate before, and may be gone as soon
	shared                     // other senders queue at it too
	measured                   // trains or one trial have given its rate
	confirmed                  // we have met it again
)

// A bottleneck is what is believed about the slowest hop of the path.
type bottleneck struct {
	certainty certainty
	rate      float64 // bytes a second, once it is measured
	until     instant // when the belief lapses
	// unscouted says that only trials have found it, so bulk may check it with a train.
	unscouted bool
}

func (b *bottleneck) known() bool { return b.certainty >= sudden }

// reachedBy reports whether a queue is to be expected at the given rate.
func (b *bottleneck) reachedBy(rate float64) bool { return b.known() && rate > 0.97*b.rate }

// growth returns the share by which the rate may grow in a second. The surer the
// bottleneck, the more gently it is approached. A search goes by round trips, so that
// it is never far past the bottleneck by the time that a queue shows.
func (b *bottleneck) growth(rtt time.Duration) float64 {
	trip := max(rtt, leastSpan).Seconds()
	return [...]float64{unknown: 0.1 / trip, suspected: 0.05 / trip, sudden: 0.4, shared: 0.08, measured: 0.08, confirmed: 0.025}[b.certainty]
}

// carried notes that the path is taking rate without a queue, and that more is wanted.
func (b *bottleneck) carried(now instant, rate float64) {
	switch {
	case !b.known(), b.certainty == shared:
		return
	case rate > b.rate*outgrown:
		b.forget()
	default:
		b.until = now + bottleneckLife
	}
}

func (b *bottleneck) suspect(now instant, rtt time.Duration) {
	if !b.known() {
		b.certainty = suspected
		b.until = now + suspicionTrips*max(rtt, leastSpan)
	}
}

// met notes that the path has carried rate and no more, when the rate allowed was before.
func (b *bottleneck) met(now instant, rate, before float64) {
	previous := b.rate
	b.rate = max(rate, minRate)
	if b.certainty == shared {
		return // a queue of our own does not show that the others have gone
	}
	b.until = now + bottleneckLife
	switch {
	case rate < before/2:
		b.certainty = sudden
		b.unscouted = true
	case b.certainty >= measured && rate > previous/outgrown:
		b.certainty = confirmed
	default:
		b.unscouted = !b.known()
		b.certainty = measured
	}
}

// share notes a sign that other senders are competing for the bottleneck. Trains would
// find all of its rate, and not our part.
func (b *bottleneck) share(now instant) {
	b.certainty = shared
	b.unscouted = false
	b.until = now + sharedLife
}

func (b *bottleneck) forget() { *b = bottleneck{} }
