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
	c.governor.tend(now)
	reliable, stall := c.route == Datagrams, f.stall(now)
	if stall > 0 && c.blocked() && c.governor.load.fresh.rate <= urgentRate {
		stall = 0
	}
	ackAt := f.ackAt(stall)
	if reliable && o.reliableReady() || c.route.usesDatagrams() && o.unreliableReady() {
		at := max(c.governor.freshAt(now), f.trickleAt(stall))
		if probing || c.reached(now, at) {
			return c.urgentPacket(now, dst, probing, stall > 0)
		}
		if c.history.prompt == 0 {
			ackAt = at // an ack of its own would cost as much as the packet that is held back
		}
	}
	for now >= c.repeater.echoAt {
		if n := c.echoPacket(now, dst); n > 0 {
			return n
		}
	}
	if reliable && o.bulkReady() && (probing || c.reached(now, c.bulkAt(now, stall))) {
		return c.bulkPacket(now, dst)
	}
	if probing || c.creditDue(now, Datagrams) || now >= c.history.due && c.reached(now, ackAt) {
		return c.endPacket(c.beginPacket(now, dst, flagIf(probing, flagPrompt)))
	}
	return 0
}

// reached reports whether it is time for something, and else asks to be woken then.
func (c *Conn) reached(now, at instant) bool {
	if now < at {
		c.sendAt = min(c.sendAt, at)
	}
	return now >= at
}

// bulkAt returns when bulk may next be sent: never, if that takes an ack.
func (c *Conn) bulkAt(now instant, stall time.Duration) instant {
	if stall > 0 || c.flight.sendings.len() >= maxTracked*3/4 && c.governor.load.bulkInFlight > 0 {
		return never
	}
	return c.governor.planBulk(now, &c.flight.rtt, c.out.bytes-c.flight.inFlight, c.repeater.echoing())
}

func (c *Conn) urgentPacket(now instant, dst []byte, probing, stalled bool) int {
	r, p, g, n := &c.repeater, &c.packer, &c.governor, c.flight.end()
	room := len(dst) - headerBound
	fresh := packetOverhead + c.out.urgentSize(usualOverhead, room)
	g.sendingFresh(now, fresh)
	var plan copyPlan
	if stalled {
		r.cancel()
	} else if r.repeats > 0 {
		spare := room - c.out.urgentSize(entryOverhead, room)
		plan = r.choose(now, n, spare, g.repeatRoom(now)-fresh, !c.out.unreliableReady())
		g.copying(now, plan)
	}
	s := c.beginPacket(now, dst, flagIf(probing, flagPrompt)|flagIf(plan.group, flagEcho))
	if plan.size > 0 {
		s.fixedCopies = r.write(p, plan, 0)
	}
	p.urgent(c.route == Datagrams, true)
	if c.backingUp(now) {
		c.backup.keep(p, n)
	}
	r.adopt(p, n)
	if stalled {
		r.cancel()
	}
	return c.endPacket(s)
}

func (c *Conn) echoPacket(now instant, dst []byte) int {
	r := &c.repeater
	r.scheduleEcho()
	plan := r.choose(now, c.flight.end(), len(dst)-headerBound, c.governor.echoRoom(now)-packetOverhead, true)
	c.governor.copying(now, plan)
	if plan.size == 0 || now-r.flushedAt > echoLateness {
		return 0
	}
	if r.echoAt <= now && !r.close() {
		r.echoAt = now + timerSlack // back to back, they would share one fate
	}
	s := c.beginPacket(now, dst, flagIf(plan.group, flagEcho))
	s.fixedCopies = r.write(&c.packer, plan, packetOverhead)
	return c.endPacket(s)
}

func (c *Conn) bulkPacket(now instant, dst []byte) int {
	size := c.governor.bulkPayload(now, len(dst))
	s := c.beginPacket(now, dst[:size:size], flagPrompt)
	s.bulk = true
	c.packer.bulk()
	return c.endPacket(s)
}

// beginPacket writes the header, and readies the packer for the entries.
func (c *Conn) beginPacket(now instant, dst []byte, flags byte) sending {
	dst[0] = flags
	s, header := sending{at: now, acksBulk: c.history.prompt > 0}, dst[:1]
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
	s.idEnd = p.idEnd
	s.flying = p.entries > 0 || p.buf[0]&(flagPrompt|flagCredit) != 0
	// Acks of bulk follow the other end's rate. Counting them would crowd out our copies.
	if s.flying || !s.acksBulk {
		s.size = n + packetOverhead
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
