package ack

// worthSplitting is the least room for which bulk is cut to fill a packet.
const worthSplitting = 128

// A packer moves messages from the outbox into one packet or record.
type packer struct {
	writer
	out    *outbox
	ledger *ledger // of the lane being written
	now    instant
	// What went whole and is not bulk, for repeats and echoes. The unreliable
	// messages are no longer the outbox's: whoever packs must free them.
	reliable, unreliable []*outgoing
}

func (p *packer) begin(now instant, l *ledger, header []byte, ids span, record bool) {
	p.start(header, ids, record)
	p.now, p.ledger = now, l
	p.reliable, p.unreliable = p.reliable[:0], p.unreliable[:0]
}

// urgent packs the unpaced messages of the given kinds, current ones first.
func (p *packer) urgent(reliable, unreliable bool) {
	o := p.out
	if reliable {
		p.drainReliable(&o.reliable.fresh, maxOpen)
	}
	if reliable && o.passedOver && !o.ready(&o.reliable.fresh, maxOpen) {
		p.drainReliable(&o.resends, maxOpen)
		p.drainReliable(&o.reliable.late, maxOpen)
	}
	o.passedOver = false
	if unreliable {
		p.drainUnreliable(&o.newest)
		p.drainUnreliable(&o.loose.fresh)
	}
	if p.entries > 0 && (reliable && o.ready(&o.reliable.fresh, maxOpen) ||
		unreliable && o.newest.len()+o.loose.fresh.len() > 0) {
		o.passedOver = o.resends.len()+o.reliable.late.len() > 0
		return
	}
	if reliable {
		p.drainReliable(&o.resends, maxOpen)
		p.drainReliable(&o.reliable.late, maxOpen)
	}
	if unreliable {
		p.drainUnreliable(&o.loose.late)
	}
}

// bulk packs resends, then gives the flows their turns while there is room.
func (p *packer) bulk() {
	b := &p.out.bulk
	p.drainReliable(&b.resends, maxOpenBulk)
	for b.resends.len() == 0 && p.out.bulkReady() {
		f, before := *b.turns.front(), p.entries
		if p.drainReliable(&f.backlog, maxOpenBulk); p.entries == before {
			return // it keeps its turn
		}
		if b.turns.pop(); f.backlog.len() > 0 {
			b.turns.push(f)
		}
	}
}

func (p *packer) drainReliable(q *deque[part], openLimit int) {
	o := p.out
	for q.len() > 0 {
		next := q.front()
		if next.stale() {
			q.pop()
			continue
		}
		if !o.ready(q, openLimit) {
			return
		}
		m := next.m
		if !m.begun {
			m.id = o.nextID
		}
		sent, ok := p.putPart(next)
		if !ok {
			return
		}
		if !m.begun {
			m.begun = true
			o.nextID++
			o.open++
		}
		p.track(sent)
		if sent.whole() && !m.bulk {
			p.reliable = append(p.reliable, m)
		}
		if next.from = sent.to; next.from < next.to {
			return
		}
		q.pop()
	}
}

func (p *packer) drainUnreliable(q *deque[part]) {
	o := p.out
	for q.len() > 0 {
		next := q.front()
		m := next.m
		if p.now > m.expires {
			o.expire(q.pop().m)
			continue
		}
		if !m.begun {
			m.id, next.to = o.nextLooseID, int32(len(m.data)) // a Newest one may have been replaced
		}
		sent, ok := p.putPart(next)
		if !ok {
			return
		}
		if !sent.whole() && !m.begun {
			o.beginLoose(m)
		}
		if next.from = sent.to; next.from < next.to {
			return
		}
		q.pop()
		o.disown(m)
		if sent.whole() {
			p.unreliable = append(p.unreliable, m)
		} else {
			o.pool.free(m)
		}
	}
}

// beginLoose notes that an unreliable message has begun to go in fragments, and
// so can no longer be replaced.
func (o *outbox) beginLoose(m *outgoing) {
	m.begun = true
	o.nextLooseID++
	if m.delivery == Newest {
		o.channels[m.channel].newest = nil
	}
}

// putPart writes next, or as much of it as is worth cutting off.
func (p *packer) putPart(next *part) (sent part, ok bool) {
	m := next.m
	e := m.entry()
	if next.whole() && p.put(&e) {
		return *next, true
	}
	// An urgent message would rather have the next packet to itself than depend
	// on two.
	if next.whole() && p.entries > 0 && (!m.bulk || p.room() < worthSplitting) || len(m.data) == 0 {
		return part{}, false
	}
	e.total, e.offset, e.data = len(m.data), int(next.from), m.data[next.from:next.to]
	if !p.putFragment(&e) {
		return part{}, false
	}
	return part{m, m.life, next.from, next.from + int32(len(e.data))}, true
}

// repeat packs another copy of a message that is in flight.
func (p *packer) repeat(m *outgoing) {
	if e := m.entry(); p.put(&e) && m.delivery.reliable() {
		m.repeats++
		p.track(wholeOf(m))
	}
}

// backUp packs a copy for the stream of a reliable message that is in flight, if it fits.
func (p *packer) backUp(m *outgoing) bool {
	e := m.entry()
	if !p.put(&e) {
		return false
	}
	p.track(wholeOf(m))
	return true
}

func (p *packer) track(sent part) {
	if !p.record && sent.whole() {
		sent.m.latest = p.ledger.end()
	}
	p.ledger.parts.push(sent)
}

func (m *outgoing) entry() entry {
	return entry{channel: m.channel, delivery: m.delivery, id: m.id, sequence: m.sequence, data: m.data}
}
