package ack

import "time"

const (
	// Bulk starts at bulkStart bytes a second.
	bulkStart = 100_000
	// packetTime is how long one bulk packet may hold the link ahead of urgent ones.
	packetTime = 5 * time.Millisecond
	// leastTrainPayload holds a header with a long ack, and a fragment.
	leastTrainPayload = 140
	// firstWindow is the most bulk in flight on a path that has had none, as in RFC 9002.
	firstWindow = 12_000
)

// planBulk returns when bulk may next be sent: never, if that takes an ack. It may start
// a train from the bytes that are unsent, but not while the echo of a flush is to come.
func (g *governor) planBulk(now instant, rtt *roundTrip, unsent int, echoing bool) instant {
	if now >= g.scout.knownUntil && !g.bottleneck.known() && g.phase == cruising && !g.choked(now) {
		g.startBulk(now)
	}
	if g.scout.loading(now) {
		return now
	}
	if g.sprinting(now) {
		return g.planSprint(now, rtt)
	}
	if g.load.bulkInFlight > 0 && g.load.bulkInFlight >= g.bulkWindow(rtt) {
		return never
	}
	at := g.nextBulkAt()
	// A train that follows a flush and its echoes is mostly gone by the next flush.
	afterFlush := now-max(g.load.freshAt, g.load.copiedAt) < timerSlack/4 && !echoing
	noFlushes := now-g.load.freshAt > leastSpan && at <= now
	if (afterFlush || noFlushes) && g.wantsTrain(unsent) {
		g.bottleneck.unscouted = false
		g.scout.launch(now, g.rate, g.load.sent, g.latest)
		g.scout.train.solo = g.load.solo(now)
		g.pause(now, trainTime)
		return now
	}
	if at > now {
		g.shortAt = now
	}
	return at
}

// startBulk sets the rate for bulk on a path of which nothing recent is known.
func (g *governor) startBulk(now instant) {
	g.allowed = bulkStart + 2*g.load.fresh.rate
	g.scout = scout{knownUntil: now + bottleneckLife}
	g.tend(now)
}

// bulkRate returns the pace of bulk, or the one at which it would start.
func (g *governor) bulkRate() float64 {
	if g.bottleneck.known() || g.scout.knownUntil > g.measuredAt {
		return g.rate
	}
	return bulkStart
}

// bulkWindow limits the bytes in flight, for when the path slows down and acks stop
// coming. Otherwise the pacer binds first.
func (g *governor) bulkWindow(rtt *roundTrip) int {
	if !g.scout.answered && g.scout.out() {
		return 0
	}
	window := g.rate * (rtt.smoothed*5/4 + 4*rtt.variance + 2*trainTime).Seconds()
	if g.load.acked < firstWindow {
		window = min(window, firstWindow)
	}
	return int(min(window, maxRate))
}

func (g *governor) wantsTrain(unsent int) bool {
	b, size := &g.bottleneck, g.scout.trainSize(g.rate)
	if g.phase != cruising || g.scout.out() || g.scout.dropped >= 2 {
		return false
	}
	// At a known bottleneck a train is sure to cost a queue, which only a long transfer is worth.
	return !b.known() && unsent >= 2*size || b.unscouted && unsent >= 16*size
}

// bulkPayload returns the size for a bulk packet, given the path's limit.
func (g *governor) bulkPayload(now instant, limit int) int {
	switch {
	case g.scout.loading(now):
		return min(max(g.scout.train.size/trainPackets-packetOverhead, leastTrainPayload), limit)
	case g.load.solo(now):
		return limit
	case g.sprinting(now):
		return min(max(g.sprint.window, MinPayload), limit)
	}
	return min(max(int(g.rate*packetTime.Seconds()), MinPayload), limit)
}

// endTrain acts on what a train has shown.
func (g *governor) endTrain(now instant) {
	b, s := &g.bottleneck, &g.scout
	found := s.conclude(g.latest, &g.overflow.usual, g.gauge.noise)
	// Dense packets show the top of the jitter, which sparse ones may not have reached.
	if t := &s.train; t.late != (sample{}) {
		top := min(t.early.delay-max(t.late.delay-t.early.delay, 0)/2, g.gauge.ceiling+2*g.gauge.noise)
		g.gauge.rebase(max(g.gauge.ceiling, top))
	}
	switch {
	case found == roomToSpare && s.train.early.delay > g.gauge.ceiling+tightMargin+2*g.gauge.noise:
		// A train passes ahead of other senders' traffic, so it may find room where they queue.
		s.recall()
	case found == roomToSpare:
		b.forget()
		g.allowed = max(g.allowed, s.proven)
		g.gauge.rebase(max(g.gauge.ceiling, s.train.early.delay))
	case b.known():
		s.recall()
	case found == nearCapacity:
		g.allowed = s.proven
		if g.load.solo(now) {
			g.allowed = s.capacity()
		}
	case found == atCapacity:
		g.meet(now, s.proven/startShare)
		b.unscouted = false
		if !g.load.solo(now) {
			g.allowed = s.proven
		}
		s.recall()
	}
}
