package ack

import "time"

const (
	// minRate is the least pace, in bytes a second: ten shared packets of small messages.
	minRate = 1800
	maxRate = 1 << 30
	// fullPacket is about the largest packet on the wire.
	fullPacket = 1200

	// An echo may leave the backlog at leastHorizon, or at the time between flushes
	// up to mostHorizon. Repeats may take it repeatsAhead further, and so come first.
	leastHorizon = 20 * time.Millisecond
	mostHorizon  = 200 * time.Millisecond
	repeatsAhead = 15 * time.Millisecond
	// Bulk gets one part in bulkFloor of the rate, however much is more urgent.
	bulkFloor = 4
)

// A pacer is a model of the bottleneck: a queue of our own bytes that drains at the
// governor's rate. Each kind of traffic may join it up to a backlog of its own, so
// that as the rate falls bulk gives way first, then echoes, then repeats, and only
// then do fresh messages wait and share packets.
type pacer struct {
	rate    float64 // bytes a second
	clearAt instant // when the backlog will have drained
	horizon time.Duration
	bulkAt  instant // when bulk is owed a packet, whatever the backlog
	shortAt instant // when something was last held back
}

func newPacer(rate float64) pacer {
	return pacer{rate: rate, horizon: leastHorizon, shortAt: -recently}
}

func (p *pacer) timeFor(size int) time.Duration { return timeAt(p.rate, float64(size)) }

func timeAt(rate, bytes float64) time.Duration {
	return time.Duration(bytes / rate * float64(time.Second))
}

// setRate changes the rate. A higher one also drains the backlog sooner.
func (p *pacer) setRate(now instant, rate float64) {
	rate = min(max(rate, minRate), maxRate)
	if p.clearAt > now && rate > p.rate {
		p.clearAt = now + time.Duration(float64(p.clearAt-now)*p.rate/rate)
	}
	p.rate = rate
}

// charge adds a packet to the backlog. A timer that fired late costs no rate.
func (p *pacer) charge(now instant, size int) {
	p.clearAt = max(p.clearAt, now-2*timerSlack) + p.timeFor(size)
}

func (p *pacer) chargeBulk(now instant, size int) {
	p.charge(now, size)
	p.bulkAt = now + bulkFloor*p.timeFor(size)
}

// flushed notes the time from one fresh packet to the next.
func (p *pacer) flushed(gap time.Duration) { p.horizon = min(max(gap, leastHorizon), mostHorizon) }

// echoRoom returns how many bytes an echo may have on the wire.
func (p *pacer) echoRoom(now instant) int { return p.room(now, p.horizon) }

// repeatRoom returns how many bytes a fresh packet and its repeats may have.
func (p *pacer) repeatRoom(now instant) int { return p.room(now, p.horizon+repeatsAhead) }

func (p *pacer) room(now instant, backlog time.Duration) int {
	return int((backlog - max(p.clearAt-now, 0)).Seconds() * p.rate)
}

// nextFreshAt returns when fresh messages may leave, if they are paced.
func (p *pacer) nextFreshAt() instant { return p.clearAt - leastHorizon - repeatsAhead }

// nextBulkAt returns when a bulk packet may leave.
func (p *pacer) nextBulkAt() instant {
	return min(p.clearAt, max(p.bulkAt, p.nextFreshAt()-timerSlack))
}

// pause adds time to the backlog.
func (p *pacer) pause(now instant, d time.Duration) { p.clearAt = max(p.clearAt, now) + d }

// exhaust uses up the room that has been saved, so that a cut takes effect at once.
func (p *pacer) exhaust(now instant) { p.clearAt = max(p.clearAt, now+leastHorizon) }

// forgive drops the part of the backlog that would hold fresh messages back.
func (p *pacer) forgive(now instant) { p.clearAt = min(p.clearAt, now+leastHorizon+repeatsAhead) }

// drained drops the backlog, as acks have shown the path to be faster than the rate.
func (p *pacer) drained(now instant) { p.clearAt = min(p.clearAt, now) }

// binding reports whether the rate has held something back of late.
func (p *pacer) binding(now instant) bool { return now-p.shortAt < recently }
