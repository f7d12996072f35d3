package ack

import "encoding/binary"

// A writer builds the entries of one packet or record.
type writer struct {
	buf   []byte
	limit int
	// ids is where the receiver's expected id may lie when it reads this packet.
	// In a record it does not matter, as ids are written in full.
	ids    span
	record bool

	entries    int
	nextID     uint64 // zero before the first reliable entry
	idEnd      uint64 // one more than the highest reliable id written
	neighbours neighbours
	// The last entry's first byte and length field, which finish may drop.
	head, lengthAt, lengthEnd int
}

// start begins on the entries that follow header, whose capacity is the limit.
func (w *writer) start(header []byte, ids span, record bool) {
	w.buf, w.limit, w.ids, w.record = header, cap(header), ids, record
	w.entries, w.nextID, w.idEnd, w.neighbours.present = 0, 0, 0, 0
	w.lengthAt, w.lengthEnd = 0, 0
}

func (w *writer) room() int { return w.limit - len(w.buf) }

// put writes e if all of it fits. Its data must stay unchanged until finish.
func (w *writer) put(e *entry) bool {
	var space [48]byte
	header := w.appendHeader(space[:0], e)
	lengthAt := len(header)
	size := len(e.data)
	neighbour, ok := w.neighbours.get(e.channel)
	form := byte(bodySized)
	if ok && len(neighbour) == size {
		form = bodyAlike
		if e.total == 0 && size <= smallMessage {
			if coded := codedSize(e.data, neighbour); coded < size {
				form, size = bodyCoded, coded
			}
		}
	} else {
		header = binary.AppendUvarint(header, uint64(size))
	}
	if len(header)+size > w.room() {
		return false
	}

	header[0] |= form
	w.head = len(w.buf)
	w.lengthAt, w.lengthEnd = w.head+lengthAt, w.head+len(header)
	w.buf = append(w.buf, header...)
	if form == bodyCoded {
		w.buf = appendCoded(w.buf, e.data, neighbour)
	} else {
		w.buf = append(w.buf, e.data...)
	}
	w.entries++
	w.neighbours.set(e.channel, e.data)
	if e.delivery.reliable() {
		w.nextID = e.id + 1
		w.idEnd = max(w.idEnd, w.nextID)
	}
	return true
}

// putFragment cuts e's data to what fits, and writes it unless that is nothing.
func (w *writer) putFragment(e *entry) bool {
	const lengthSize = 2 // enough for anything shorter than MaxRecord
	var space [48]byte
	room := w.room() - len(w.appendHeader(space[:0], e)) - lengthSize
	if room <= 0 {
		return false
	}
	e.data = e.data[:min(room, len(e.data))]
	return w.put(e)
}

// finish returns the payload's length. The last entry needs no length of its own.
func (w *writer) finish() int {
	if w.lengthEnd > w.lengthAt {
		w.buf[w.head] |= bodyRest
		w.buf = append(w.buf[:w.lengthAt], w.buf[w.lengthEnd:]...)
	}
	return len(w.buf)
}

func (w *writer) appendHeader(b []byte, e *entry) []byte {
	form := w.idForm(e)
	if e.channel <= lowChannel && e.total == 0 {
		switch {
		case e.delivery == Unreliable:
			return append(b, kindUnreliable|e.channel)
		case e.delivery == Reliable && form == idNext:
			return append(b, kindNextID|e.channel)
		case e.delivery == Reliable && form == shortID(w.record):
			return appendID(append(b, kindShortID|e.channel), e.id, form)
		}
	}
	b = append(b, kindExtended|e.channel&lowChannel, byte(e.delivery)|byte(form)<<extIDShift)
	if e.channel > lowChannel {
		b[1] |= extChannel
		b = append(b, e.channel)
	}
	b = appendID(b, e.id, form)
	if e.delivery.sequenced() {
		b = binary.AppendUvarint(b, e.sequence)
	}
	if e.total > 0 {
		b[1] |= extFragment
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(e.total)), uint64(e.offset))
	}
	return b
}

// idForm returns the shortest form of e's id that the receiver cannot mistake.
func (w *writer) idForm(e *entry) idForm {
	switch {
	case !e.delivery.reliable() && e.total == 0:
		return idNext // it has no id
	case !e.delivery.reliable():
		return idFull
	case w.nextID != 0 && e.id == w.nextID:
		return idNext
	case w.record:
		return idFull
	}
	switch distance := max(int64(e.id-w.ids.lo), int64(w.ids.hi-e.id)); {
	case distance < 1<<7:
		return idByte
	case distance < 1<<15:
		return idWord
	}
	return idFull
}

func shortID(record bool) idForm {
	if record {
		return idFull
	}
	return idByte
}

func appendID(b []byte, id uint64, form idForm) []byte {
	if form == idFull {
		return binary.AppendUvarint(b, id)
	}
	return appendLow(b, id, int(form))
}
