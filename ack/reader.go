package ack

// A reader parses the entries of one packet or record.
type reader struct {
	in       cursor
	expected uint64 // truncated ids lie around this one
	record   bool

	entries    int
	nextID     uint64 // zero before the first reliable entry
	idEnd      uint64 // one more than the highest reliable id read
	neighbours neighbours
	decoded    []byte // coded bodies: at most eight times the payload
}

func (r *reader) start(entries []byte, expected uint64, record bool) {
	r.in, r.expected, r.record = cursor{rest: entries}, expected, record
	r.entries, r.nextID, r.idEnd, r.neighbours.present, r.decoded = 0, 0, 0, 0, r.decoded[:0]
}

func (r *reader) more() bool { return len(r.in.rest) > 0 }

// next reads an entry, whose data lasts until the reader starts again.
func (r *reader) next(e *entry) error {
	head := r.in.byte()
	*e = entry{channel: head & lowChannel}
	switch head & kindMask {
	case kindUnreliable:
		e.delivery = Unreliable
	case kindShortID:
		e.id = r.id(shortID(r.record))
	case kindNextID:
		e.id = r.id(idNext)
	case kindExtended:
		r.extension(e)
	}
	e.data = r.body(head&bodyMask, e.channel)
	if r.in.bad {
		return violation("malformed entry")
	}
	if e.total > 0 && (len(e.data) == 0 || len(e.data) > e.total-e.offset) {
		return violation("fragment is empty or ends beyond its message")
	}
	r.entries++
	r.neighbours.set(e.channel, e.data)
	if e.delivery.reliable() {
		r.nextID = e.id + 1
		r.idEnd = max(r.idEnd, r.nextID)
	}
	return nil
}

func (r *reader) extension(e *entry) {
	ext := r.in.byte()
	e.delivery = Delivery(ext & extDelivery)
	form, fragment := idForm(ext&extIDMask>>extIDShift), ext&extFragment != 0
	if ext&extChannel != 0 {
		e.channel = r.in.byte()
	}
	switch {
	case ext&extReserved != 0:
		r.in.fail()
	case e.delivery.reliable(), fragment && form == idFull:
		e.id = r.id(form)
	case fragment, form != idNext:
		r.in.fail()
	}
	if e.delivery.sequenced() {
		e.sequence = r.in.uvarint()
	}
	if fragment {
		if e.total, e.offset = r.in.size(), r.in.size(); e.total == 0 {
			r.in.fail()
		}
	}
}

func (r *reader) id(form idForm) uint64 {
	switch {
	case form == idFull:
		return r.in.uvarint()
	case form == idNext && r.nextID != 0:
		return r.nextID
	case form != idNext && !r.record:
		return nearest(r.expected, r.in.low(int(form)), int(form))
	}
	r.in.fail()
	return 0
}

func (r *reader) body(form byte, channel uint8) []byte {
	neighbour, ok := r.neighbours.get(channel)
	switch {
	case form == bodySized:
		return r.in.take(r.in.size())
	case form == bodyRest:
		return r.in.take(len(r.in.rest))
	case !ok:
		r.in.fail()
		return nil
	case form == bodyAlike:
		return r.in.take(len(neighbour))
	}
	start := len(r.decoded)
	r.decoded = append(r.decoded, neighbour...)
	body := r.decoded[start:len(r.decoded):len(r.decoded)]
	readCoded(&r.in, body)
	return body
}
