package ack

import "time"

// headerBound is the longest packet header: flags, ack, credit and echo.
const headerBound = 1 + (8 + 3 + maxChunks) + 2*9 + 1

// NextPacket writes the payload of the next datagram to dst, and returns its
// packet number and length. A length of zero means that there is none for now.
//
// The length of dst is the payload limit, and may differ from call to call. Below
// [MinPayload] nothing is written. Acks are produced on every route.
func (c *Conn) NextPacket(now time.Time, dst []byte) (pn PacketNumber, n int) {
	at := c.clock(now)
	if at >= c.flight.lossAt {
		c.judge(at)
	}
	c.sendAt = never
	if len(dst) >= MinPayload {
		size := min(len(dst), MaxRecord)
		pn, n = PacketNumber(c.flight.end()), c.buildPacket(at, dst[:size:size])
	}
	if n == 0 {
		c.drainedAt = at
		return 0, 0
	}
	c.traffic.packetsSent++
	c.traffic.bytesSent += uint64(n)
	return pn, n
}

// buildPacket writes the most pressing packet that may leave now.
func (c *Conn) buildPacket(now instant, dst []byte) int {
	f, o := &c.flight, &c.out
	probing := now >= f.probeAt()
	if probing {
		c.probe()
	}
	o.tidy(now)
	reliable, stall := c.route == Datagrams, f.stall(now)
	if reliable && o.reliableReady() || c.route.usesDatagrams() && o.unreliableReady() {
		if probing || stall == 0 || now >= f.trickleAt(stall) {
			return c.urgentPacket(now, dst, probing, stall > 0)
		}
		c.sendAt = f.trickleAt(stall)
	}
	if now >= c.repeater.echoAt {
		if n := c.echoPacket(now, dst); n > 0 {
			return n
		}
	}
	if reliable && o.bulkReady() {
		sendAt := c.rate.sendAt()
		if stall > 0 || f.sendings.len() >= maxTracked*3/4 && c.rate.inFlight > 0 {
			sendAt = never
		}
		if probing || now >= sendAt {
			return c.bulkPacket(now, dst)
		}
		c.sendAt = min(c.sendAt, sendAt)
	}
	if probing || now >= c.history.due && stall == 0 || c.creditDue(now, Datagrams) {
		return c.endPacket(c.beginPacket(now, dst, flagIf(probing, flagPrompt)))
	}
	if now >= c.history.due {
		// Behind a stall, acks trickle like all else.
		ackAt := f.at(f.end()-1).at + min(stall/8, maxTrickle)
		if now >= ackAt {
			return c.endPacket(c.beginPacket(now, dst, 0))
		}
		c.sendAt = min(c.sendAt, ackAt)
	}
	return 0
}

func (c *Conn) urgentPacket(now instant, dst []byte, probing, stalled bool) int {
	r, p, n := &c.repeater, &c.packer, c.flight.end()
	var plan copyPlan
	if stalled {
		r.cancel()
	} else if r.repeats > 0 {
		room := len(dst) - headerBound
		r.allowance.earn(packetOverhead+c.out.urgentSize(usualOverhead, room), now-r.flushedAt)
		plan = r.choose(now, n, room-c.out.urgentSize(entryOverhead, room), 0, !c.out.unreliableReady())
	}
	s := c.beginPacket(now, dst, flagIf(probing, flagPrompt)|flagIf(plan.group, flagEcho))
	if plan.size > 0 {
		r.write(p, plan, 0)
	}
	p.urgent(c.route == Datagrams, true)
	r.adopt(p, n)
	if stalled {
		r.cancel()
	}
	c.rate.sharedTo = now + sharedFor
	return c.endPacket(s)
}

func (c *Conn) echoPacket(now instant, dst []byte) int {
	r := &c.repeater
	r.scheduleEcho()
	plan := r.choose(now, c.flight.end(), len(dst)-headerBound, packetOverhead, true)
	if plan.size == 0 || now-r.flushedAt > echoLateness {
		return 0
	}
	if r.echoAt <= now {
		r.echoAt = now + timerSlack // back to back, they would share one fate
	}
	s := c.beginPacket(now, dst, flagIf(plan.group, flagEcho))
	r.write(&c.packer, plan, packetOverhead)
	return c.endPacket(s)
}

func (c *Conn) bulkPacket(now instant, dst []byte) int {
	size := c.rate.payload(now, &c.flight.rtt, len(dst))
	s := c.beginPacket(now, dst[:size:size], flagPrompt)
	s.bulk = true
	c.packer.bulk()
	c.repeater.allowance.bulk += float64(len(c.packer.buf))
	return c.endPacket(s)
}

// beginPacket writes the header, and readies the packer for the entries.
func (c *Conn) beginPacket(now instant, dst []byte, flags byte) sending {
	s, header := sending{at: now}, append(dst[:0], flags)
	if c.history.news {
		header, s.ackEnd = c.history.appendAck(now, header), c.history.end
	}
	if c.in.grant.due && c.route == Datagrams {
		header[0] |= flagCredit
		header, s.credit, c.creditAt = c.in.grant.append(header), true, never
	}
	if flags&flagEcho != 0 {
		header = append(header, byte(c.flight.end()-c.repeater.origin))
	}
	c.packer.begin(now, &c.flight.ledger, header, span{c.flight.idEnd, c.out.nextID}, false)
	return s
}

func (c *Conn) endPacket(s sending) int {
	p := &c.packer
	n := p.finish()
	if s.idEnd = p.idEnd; p.entries > 0 || p.buf[0]&(flagPrompt|flagCredit) != 0 {
		s.size, s.flying = n+packetOverhead, true
	}
	c.book(s)
	return n
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// ReceivePacket takes in the payload of an authenticated datagram, and hands r
// the messages that it completes. It keeps no part of payload. Any error wraps
// [ErrProtocol].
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
