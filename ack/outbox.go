package ack

import (
	"fmt"
	"time"
)

// Unsent unreliable messages beyond these limits push out the oldest.
const (
	maxLooseMessages = 4096
	maxLooseBytes    = 1 << 20
)

// An outgoing is a message that is unsent or, if reliable, unacked.
type outgoing struct {
	life     uint64    // how often this struct has been recycled
	next     *outgoing // in the pool
	data     []byte
	inline   [inlineBytes]byte // holds data, if that fits
	channel  uint8
	delivery Delivery
	begun    bool // it has its id
	bulk     bool
	recent   bool // it is among the candidates for repeats
	backedUp bool // a copy has gone on the stream
	id       uint64
	sequence uint64
	flushed  instant
	expires  instant  // unreliable only
	repeats  int      // since it was last sent or resent
	latest   uint64   // the last packet that carried it whole
	acked    rangeSet // bytes, if it went in fragments
}

// A part is a stretch of a message that is waiting or in flight. It goes stale
// when the message is finished with, by way of whichever copy.
type part struct {
	m        *outgoing
	life     uint64
	from, to int32 // enough for largestMessage
}

func wholeOf(m *outgoing) part { return part{m, m.life, 0, int32(len(m.data))} }

func (p *part) stale() bool { return p.life != p.m.life }
func (p *part) size() int   { return int(p.to - p.from) }
func (p *part) whole() bool { return p.size() == len(p.m.data) }

// An outbox owns the messages from Send until they are acked, sent or expired.
type outbox struct {
	pool       *pool
	budget     budget
	maxMessage int
	channels   []*outChannel

	staged          []*outgoing // not yet flushed
	reliable, loose urgentQueue // loose is Unreliable
	newest          deque[part] // at most one for each channel
	resends         deque[part] // of urgent messages
	bulk            bulkQueue
	// passedOver says that the last packet was too full for the reliable messages that
	// are overdue. They go first in the next, or steady overload would starve them.
	passedOver bool

	nextID, nextLooseID       uint64
	open                      int // reliable messages that have an id
	messages, bytes           int // all that are owned
	looseMessages, looseBytes int
	accepted, resent, expired uint64
}

// An outChannel is the sender's state for one channel.
type outChannel struct {
	unacked    int // bytes of reliable messages
	flows      [len(flowSizes) + 1]flow
	nextNewest uint64
	newest     *outgoing // unsent
	order      orderWindow
}

// An orderWindow tracks a channel's Ordered messages from the oldest unacked one
// on: all that the receiver may have to hold back.
type orderWindow struct {
	first    uint64 // the sequence number of messages.front()
	messages deque[orderedMessage]
	total    cost
}

type orderedMessage struct {
	size  int
	acked bool
}

// admits keeps the channel to a share of the credit, so that other channels can
// send while it waits for a lost message.
func (w *orderWindow) admits(size int, limit cost) bool {
	c := costOf(size)
	if c.bytes > 0 {
		return w.total.bytes == 0 || w.total.bytes+c.bytes <= limit.bytes/4
	}
	return w.total.messages == 0 || w.total.messages < limit.messages/4
}

func (w *orderWindow) add(size int) (sequence uint64) {
	w.messages.push(orderedMessage{size: size})
	w.total = w.total.plus(costOf(size))
	return w.first + uint64(w.messages.len()-1)
}

func (w *orderWindow) ack(sequence uint64) {
	w.messages.at(int(sequence - w.first)).acked = true
	for w.messages.len() > 0 && w.messages.front().acked {
		w.total = w.total.minus(costOf(w.messages.pop().size))
		w.first++
	}
}

func (o *outbox) channel(n uint8) *outChannel {
	for len(o.channels) <= int(n) {
		o.channels = append(o.channels, nil)
	}
	if o.channels[n] == nil {
		o.channels[n] = new(outChannel)
	}
	return o.channels[n]
}

// Send queues a copy of m, to leave after the next [Conn.Flush]. It never blocks.
// An error means that m was not queued, and wraps [ErrBackPressure] or
// [ErrTooLarge] if one of those is the cause.
func (c *Conn) Send(now time.Time, m Message) error {
	o := &c.out
	switch size := len(m.Data); {
	case m.Delivery > Newest:
		return fmt.Errorf("unknown delivery %d: use Reliable, Ordered, Unreliable or Newest", m.Delivery)
	case m.Delivery.reliable() && size > o.maxMessage:
		return fmt.Errorf("%w: %d bytes, and the limit is %d: split it, or raise MaxMessage at both ends",
			ErrTooLarge, size, o.maxMessage)
	case m.Delivery.reliable():
		return o.addReliable(m)
	case size > MaxUnreliable:
		return fmt.Errorf("%w: %d bytes, and an unreliable one holds %d: split it, or send it reliably",
			ErrTooLarge, size, MaxUnreliable)
	}
	if m.TTL <= 0 {
		m.TTL = defaultTTL
	}
	at := c.clock(now)
	expires := at + min(m.TTL, never-at)
	if m.Delivery == Newest {
		o.addNewest(m, expires)
		return nil
	}
	return o.addUnreliable(m, expires)
}

func (o *outbox) stage(m Message) *outgoing {
	out := o.pool.message(m)
	o.staged = append(o.staged, out)
	o.messages++
	o.bytes += len(m.Data)
	o.accepted++
	return out
}

func (o *outbox) addReliable(m Message) error {
	size, ch := len(m.Data), o.channel(m.Channel)
	if m.Delivery == Ordered && !ch.order.admits(size, o.budget.share()) || !o.budget.spend(costOf(size)) {
		return ErrBackPressure
	}
	out := o.stage(m)
	out.bulk = m.Bulk
	if m.Delivery == Ordered {
		out.sequence = ch.order.add(size)
	}
	ch.unacked += size
	if !m.Bulk {
		ch.flow(size).staged += size + usualOverhead
	}
	return nil
}

func (o *outbox) addUnreliable(m Message, expires instant) error {
	for o.looseMessages >= maxLooseMessages || o.looseBytes+len(m.Data) > maxLooseBytes {
		oldest := &o.loose.late
		if oldest.len() == 0 {
			oldest = &o.loose.fresh
		}
		if oldest.len() == 0 {
			return ErrBackPressure
		}
		o.expire(oldest.pop().m)
	}
	o.stage(m).expires = expires
	o.looseMessages++
	o.looseBytes += len(m.Data)
	return nil
}

func (o *outbox) addNewest(m Message, expires instant) {
	ch := o.channel(m.Channel)
	if old := ch.newest; old != nil {
		o.bytes += len(m.Data) - len(old.data)
		o.pool.fill(old, m.Data)
		o.accepted++
		o.expired++
	} else {
		ch.newest = o.stage(m)
	}
	ch.newest.expires, ch.newest.sequence = expires, ch.nextNewest
	ch.nextNewest++
}

// acked notes that the peer has p.
func (o *outbox) acked(p *part) {
	if p.stale() {
		return
	}
	m := p.m
	if !p.whole() {
		if m.acked.add(uint64(p.from), uint64(p.to)); !m.acked.covers(0, uint64(len(m.data))) {
			return
		}
	}
	if m.delivery == Ordered {
		o.channels[m.channel].order.ack(m.sequence)
	}
	o.budget.unacked = o.budget.unacked.minus(costOf(len(m.data)))
	o.channels[m.channel].unacked -= len(m.data)
	o.open--
	o.disown(m)
	o.pool.free(m)
}

func (o *outbox) expire(m *outgoing) {
	o.expired++
	o.disown(m)
	o.pool.free(m)
}

// disown takes m off the books. The caller frees it.
func (o *outbox) disown(m *outgoing) {
	o.messages--
	o.bytes -= len(m.data)
	if m.delivery == Unreliable {
		o.looseMessages--
		o.looseBytes -= len(m.data)
	} else if ch := o.channels[m.channel]; ch.newest == m {
		ch.newest = nil
	}
}
