package ack

import (
	"encoding/binary"
	"time"
)

const (
	// Datagrams are silent once a packet's ack is overdue, and no later packet has been
	// acked either. A silence that ends by itself was a false alarm, so the next must
	// be longer, by up to mostPatience. That wears off over patienceLife.
	mostPatience = 2 * time.Second
	patienceLife = time.Minute
	// maxBackedUp is how many unreliable messages can wait for the stream.
	maxBackedUp = 256
)

// A backup sends urgent messages on the stream too while datagrams are silent. Whoever
// chooses the route needs most of a second to be sure that they are blocked, and a
// game cannot wait that long.
type backup struct {
	enabled bool
	// next is the first packet whose reliable messages have not been copied.
	next uint64
	// waiting holds copies of unreliable messages. Those of one packet go in one
	// record, which names the packet so that they are delivered only once.
	waiting deque[backedUp]
	// answeredAt is when the latest record with a receipt was sent.
	answeredAt instant
	patience   time.Duration // beyond the time in which an ack is due
	heardAt    instant
}

type backedUp struct {
	m      *outgoing
	packet uint64
}

// silentAt returns when datagrams will count as silent, unless an ack comes first.
func (c *Conn) silentAt() instant {
	f := &c.flight
	if !c.backup.enabled || !c.route.usesDatagrams() || f.rtt.samples == 0 {
		return never
	}
	f.unanswered = max(f.unanswered, f.ackedEnd, f.first)
	for f.unanswered < f.end() && !f.at(f.unanswered).flying {
		f.unanswered++
	}
	if f.unanswered == f.end() {
		return never
	}
	wait := f.rtt.timeout() + c.backup.patience
	if c.governor.bottleneck.known() {
		wait += stallAfter // a full link has no room for copies that are not needed
	}
	return f.at(f.unanswered).at + wait
}

// heard notes an ack of a later packet than any before it.
func (c *Conn) heard(now instant) {
	b := &c.backup
	if overdue := now - c.silentAt(); overdue > 0 && !c.blocked() {
		b.patience = min(b.patience+overdue+maxAckDelay, mostPatience)
	}
	b.patience -= b.patience * min(now-b.heardAt, time.Second) / patienceLife
	b.heardAt = now
}

// blocked reports whether the stream has answered since datagrams fell silent. Then
// the link is neither dark nor full, and holding messages back would not help it.
func (c *Conn) blocked() bool { return c.backup.answeredAt >= c.silentAt() }

// backingUp reports whether copies should go on the stream now. They stop when it
// proves as silent as the datagrams, so as not to add to a queue that holds up both.
func (c *Conn) backingUp(now instant) bool {
	if now < c.silentAt() {
		return false
	}
	st := &c.stream
	if st.sendings.len() == 0 {
		return true
	}
	overdue := now-st.at(st.first).at > c.flight.rtt.timeout()+receiptDelay+lateAfter
	return !overdue && st.sendings.len() < maxTracked
}

// keep copies the unreliable messages that the packer has just put in packet n.
func (b *backup) keep(p *packer, n uint64) {
	if b.waiting.len()+len(p.unreliable) > maxBackedUp {
		return
	}
	for _, m := range p.unreliable {
		kept := p.out.pool.message(Message{Channel: m.channel, Delivery: m.delivery, Data: m.data})
		kept.sequence, kept.flushed = m.sequence, p.now
		b.waiting.push(backedUp{kept, n})
	}
}

// group returns how many of the waiting messages came from the oldest packet, and
// the most room that they can need.
func (b *backup) group() (count, size int) {
	for count < b.waiting.len() && b.waiting.at(count).packet == b.waiting.front().packet {
		size += len(b.waiting.at(count).m.data) + entryOverhead
		count++
	}
	return count, size
}

// tidy drops the oldest copies while they are stale, or would not fit in room.
func (b *backup) tidy(now instant, room int, pool *pool) {
	for b.waiting.len() > 0 {
		count, size := b.group()
		if size <= room && now-b.waiting.front().m.flushed <= lateAfter {
			return
		}
		b.drop(count, pool)
	}
}

func (b *backup) drop(count int, pool *pool) {
	for range count {
		pool.free(b.waiting.pop().m)
	}
}

// pending moves on to the first packet with something left to copy, and reports whether there is one.
func (b *backup) pending(f *flight) bool {
	for b.next = max(b.next, f.judged); b.next < f.end(); b.next++ {
		s := f.at(b.next)
		for i := s.partsFrom; i < s.partsTo; i++ {
			if needsBackup(f.part(i)) {
				return true
			}
		}
	}
	return false
}

func needsBackup(p *part) bool { return !p.stale() && p.whole() && !p.m.bulk && !p.m.backedUp }

// backupRecord writes a record of copies, or returns zero if none are due.
func (c *Conn) backupRecord(now instant, dst []byte) int {
	b, f, p := &c.backup, &c.flight, &c.packer
	b.tidy(now, len(dst)-recordHeaderBound, &c.pool)
	if !c.backingUp(now) || b.waiting.len() == 0 && !b.pending(f) {
		return 0
	}
	header, s := c.beginRecord(now, dst)
	count, _ := b.group()
	if count > 0 {
		header[0] |= recordEcho
		header = binary.AppendUvarint(header, b.waiting.front().packet)
	}
	p.begin(now, &c.stream.ledger, header, span{}, true)
	for i := range count {
		p.repeat(b.waiting.at(i).m)
	}
	b.packReliable(p, f)
	n := p.finish()
	b.drop(count, &c.pool)
	c.stream.add(s)
	return n
}

// packReliable copies unacked messages, oldest first, until the record is full.
func (b *backup) packReliable(p *packer, f *flight) {
	for b.pending(f) {
		s := f.at(b.next)
		for i := s.partsFrom; i < s.partsTo; i++ {
			next := f.part(i)
			if !needsBackup(next) {
				continue
			}
			// One that is too large even for an empty record is left to resends.
			if !p.backUp(next.m) && p.entries > 0 {
				return
			}
			next.m.backedUp = true
		}
	}
}
