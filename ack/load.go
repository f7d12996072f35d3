package ack

import "time"

const (
	// A kind of traffic counts as present for recently after its last packet.
	recently = time.Second
	// Fresh messages of up to thinRate bytes a second, with no bulk, are thin traffic.
	thinRate = 24_000
	// meterTime is how long a meter counts for each reading.
	meterTime = 100 * time.Millisecond
)

// A load is what has been sent on a path, by kind. Fresh messages are the urgent
// ones on their first sending or a resend, as opposed to their copies.
type load struct {
	sent, acked  uint64 // bytes
	bulkInFlight int
	fresh        meter
	// When a packet last had fresh messages, copies or bulk.
	freshAt, copiedAt, bulkAt instant
}

func newLoad() load { return load{freshAt: -recently, copiedAt: -recently, bulkAt: -recently} }

func (l *load) hasBulk(now instant) bool { return now-l.bulkAt < recently }

// solo reports whether there are no urgent messages for a queue to hold up.
func (l *load) solo(now instant) bool { return now-l.freshAt >= recently }

// onlyFresh reports whether a cut could come from nothing but fresh messages.
func (l *load) onlyFresh(now instant) bool { return now-max(l.copiedAt, l.bulkAt) > meterTime }

func (l *load) thin(now instant) bool { return l.fresh.rate <= thinRate && !l.hasBulk(now) }

// A meter measures bytes a second.
type meter struct {
	rate  float64
	bytes int
	since instant
}

func (m *meter) add(now instant, size int) {
	if elapsed := now - m.since; elapsed >= meterTime {
		*m = meter{rate: float64(m.bytes) / elapsed.Seconds(), since: now}
	}
	m.bytes += size
}
