package ack

import "time"

const (
	// sprintTime is how long bulk that skips the pacer may take to drain. It is too
	// short a queue to start a trial.
	sprintTime = 3 * time.Millisecond
	// sprintTrip is the longest round trip over which that much in flight lets the pace grow.
	sprintTrip = sprintTime * 3 / 4
)

// A sprint lets acks set the pace of bulk on a very short path, such as a LAN. Stamps are
// too coarse to measure such a path, and a rate takes thousands of its round trips to grow.
// The zero value has seen no ack within packetTime.
type sprint struct {
	// window is the most bytes that were quickly acked in one sprintTime. As many in
	// flight are gone in that time, whatever the bottleneck is.
	window int
	until  instant       // when the window lapses
	trip   time.Duration // of the latest quick ack

	bytes int // quickly acked since the time from
	from  instant
}

// acked takes a packet of bulk, which was acked that long after it left.
func (s *sprint) acked(now instant, size int, took time.Duration) {
	if now >= s.until {
		s.window = 0
	}
	if took > packetTime {
		s.window = max(s.window-size, 0)
		return
	}
	if now-s.from >= sprintTime {
		s.from = now
		s.bytes = 0
	}
	s.bytes += size
	s.window = max(s.window, s.bytes)
	s.until = now + recently
	s.trip = took
}

// lost gives up half the window, since the bottleneck's queue may hold less than it.
func (s *sprint) lost() {
	s.window /= 2
	s.bytes /= 2
}

// sprinting reports whether acks let more bulk out than the pacer does. On a path that has
// shown its bottleneck, or is on trial, only the pacer counts.
func (g *governor) sprinting(now instant) bool {
	faster := now < g.sprint.until && g.timeFor(g.sprint.window) > g.sprint.trip
	return faster && g.phase == cruising && !g.bottleneck.known()
}

// planSprint is planBulk for a sprint. If no ack comes, the pacer still lets packets out, but
// its rate is not tested by that, and does not grow.
func (g *governor) planSprint(now instant, rtt *roundTrip) instant {
	switch {
	case g.load.bulkInFlight <= g.sprint.window:
		g.drained(now)
		return now
	case g.load.bulkInFlight >= g.sprint.window+g.bulkWindow(rtt):
		return never
	}
	return g.nextBulkAt()
}
