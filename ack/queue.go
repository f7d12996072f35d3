package ack

import "time"

const (
	// A message that has waited for lateAfter gives way to current ones.
	lateAfter = 50 * time.Millisecond
	// A flow is urgent, and so unpaced, while it stays within this token bucket.
	urgentBurst = 4 << 10
	urgentRate  = 64 << 10 // bytes a second
	// maxOpenBulk leaves a part of maxOpen to urgent messages.
	maxOpenBulk = maxOpen * 3 / 4
)

// flowSizes divides a channel's reliable messages by size, so that none queues
// behind one that is much larger.
var flowSizes = [...]int{128, smallMessage, 64 << 10}

// A flow is the reliable messages of one channel and size class.
type flow struct {
	backlog deque[part]
	staged  int     // bytes, with framing
	paidAt  instant // when its token bucket will be full again
}

func (ch *outChannel) flow(size int) *flow {
	class := 0
	for class < len(flowSizes) && size > flowSizes[class] {
		class++
	}
	return &ch.flows[class]
}

// urgent reports whether a staged message may skip the pacer, and if so charges
// for it. Those of one flush get one answer, as the start of a transfer is no
// more urgent than the rest.
func (f *flow) urgent(now instant, size int) bool {
	const perByte = time.Second / urgentRate
	staged, charge := f.staged, size+usualOverhead
	f.staged -= charge
	if size > smallMessage || f.backlog.len() > 0 || max(f.paidAt-now, 0)+time.Duration(staged)*perByte > urgentBurst*perByte {
		return false
	}
	f.paidAt = max(f.paidAt, now) + time.Duration(charge)*perByte
	return true
}

// An urgentQueue holds messages that are sent without pacing.
type urgentQueue struct {
	fresh deque[part]
	late  deque[part] // kept waiting, as by an outage
}

func (q *urgentQueue) len() int { return q.fresh.len() + q.late.len() }

func (q *urgentQueue) age(now instant) {
	for q.fresh.len() > 0 && now-q.fresh.front().m.flushed > lateAfter {
		q.late.push(q.fresh.pop())
	}
}

// A bulkQueue holds paced messages. Resends go first, then the flows take turns.
type bulkQueue struct {
	resends deque[part]
	turns   deque[*flow]
}

// Flush lets the messages queued so far leave.
func (c *Conn) Flush(now time.Time) {
	o, at := &c.out, c.clock(now)
	for _, m := range o.staged {
		m.flushed = at
		switch m.delivery {
		case Unreliable:
			o.loose.fresh.push(wholeOf(m))
		case Newest:
			o.newest.push(wholeOf(m))
		case Reliable, Ordered:
			o.enqueue(at, m)
		}
	}
	clear(o.staged)
	o.staged = o.staged[:0]
}

func (o *outbox) enqueue(now instant, m *outgoing) {
	f := o.channels[m.channel].flow(len(m.data))
	if !m.bulk && f.urgent(now, len(m.data)) {
		o.reliable.fresh.push(wholeOf(m))
		return
	}
	m.bulk = true
	if f.backlog.len() == 0 {
		o.bulk.turns.push(f)
	}
	f.backlog.push(wholeOf(m))
}

// resend queues a part that may not have arrived.
func (o *outbox) resend(p part) {
	o.resent++
	if p.m.bulk {
		o.bulk.resends.push(p)
	} else {
		o.resends.push(p)
	}
}

// tidy ages the urgent queues, and clears every front of what needs no sending.
func (o *outbox) tidy(now instant) {
	o.reliable.age(now)
	o.loose.age(now)
	for _, q := range [...]*deque[part]{&o.resends, &o.bulk.resends} {
		for q.len() > 0 && q.front().stale() {
			q.pop()
		}
	}
	for _, q := range [...]*deque[part]{&o.newest, &o.loose.fresh, &o.loose.late} {
		for q.len() > 0 && now > q.front().m.expires {
			o.expire(q.pop().m)
		}
	}
}

// ready reports whether the front of a reliable queue can be sent.
func (o *outbox) ready(q *deque[part], openLimit int) bool {
	return q.len() > 0 && (q.front().m.begun || o.open < openLimit)
}

func (o *outbox) reliableReady() bool {
	return o.ready(&o.reliable.fresh, maxOpen) || o.ready(&o.reliable.late, maxOpen) || o.resends.len() > 0
}

func (o *outbox) unreliableReady() bool { return o.newest.len()+o.loose.len() > 0 }

// bulkReady reports whether bulk can be sent. If it is a flow's turn, it makes
// that one a flow which is ready.
func (o *outbox) bulkReady() bool {
	if o.bulk.resends.len() > 0 {
		return true
	}
	turns := &o.bulk.turns
	for range turns.len() {
		if o.ready(&(*turns.front()).backlog, maxOpenBulk) {
			return true
		}
		turns.push(turns.pop())
	}
	return false
}

// urgentSize returns the size of the urgent messages that are waiting, with
// framing bytes for each, or limit if that is less.
func (o *outbox) urgentSize(framing, limit int) (size int) {
	for _, q := range [...]*deque[part]{
		&o.reliable.fresh, &o.newest, &o.loose.fresh, &o.resends, &o.reliable.late, &o.loose.late,
	} {
		for i := 0; i < q.len() && size < limit; i++ {
			size += len(q.at(i).m.data) + framing
		}
	}
	return min(size, limit)
}
