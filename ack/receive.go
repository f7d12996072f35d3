package ack

import "time"

// ReceivePacket takes in the payload of an authenticated datagram, and hands r
// the messages that it completes. It keeps no part of payload. Any error wraps
// [ErrViolation].
func (c *Conn) ReceivePacket(now time.Time, pn PacketNumber, payload []byte, r Receiver) error {
	at, n, h := c.clock(now), uint64(pn), &c.history
	if n >= maxNumber || len(payload) > MaxRecord {
		return violation("packet number or size out of range")
	}
	marks, ok := h.admit(at, n, c.flight.end())
	if !ok {
		return nil
	}
	c.traffic.packetsReceived++
	c.traffic.bytesReceived += uint64(len(payload))

	in := cursor{rest: payload}
	flags, origin, err := c.readHeader(at, &in, n, marks)
	if err != nil {
		return err
	}
	if len(in.rest) > 0 || flags&(flagPrompt|flagCredit) != 0 {
		h.owe(at, flags&flagPrompt != 0)
	}
	c.reader.start(in.rest, marks.idEnd, false)
	err = c.readEntries(h.serve(origin), r)
	h.landmarks.idEnd = max(h.landmarks.idEnd, c.reader.idEnd)
	return err
}

// readHeader acts on packet n's header. origin is the packet that first carried
// its unreliable messages.
func (c *Conn) readHeader(now instant, in *cursor, n uint64, marks landmarks) (flags byte, origin uint64, err error) {
	flags = in.byte()
	if flags&flagAckMask != 0 {
		if a := readAck(in, flags, marks.largest); !in.bad {
			c.history.landmarks.largest = max(c.history.landmarks.largest, a.largest)
			err = c.receiveAck(now, &a)
		}
	} else if flags&flagChunks != 0 {
		in.fail()
	}
	if flags&flagCredit != 0 && err == nil {
		err = c.out.budget.read(in)
	}
	var back uint64
	if flags&flagEcho != 0 {
		if back = in.low(1); back == 0 || back > n {
			in.fail()
		}
	}
	if in.bad && err == nil {
		err = violation("malformed packet header")
	}
	return flags, n - back, err
}

// readEntries passes the reader's entries to the inbox. Whole unreliable ones
// are skipped unless this is their first copy.
func (c *Conn) readEntries(firstCopy bool, r Receiver) error {
	var e entry
	for c.reader.more() {
		if err := c.reader.next(&e); err != nil {
			return err
		}
		if firstCopy || e.delivery.reliable() || e.total > 0 {
			if err := c.in.accept(&e, r); err != nil {
				return err
			}
		}
	}
	return nil
}
