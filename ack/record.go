package ack

import (
	"encoding/binary"
	"time"
)

// A record's first byte says what precedes its entries.
const (
	recordNumbered = 0x01
	recordReceipt  = 0x02
	recordCredit   = 0x04
	recordEcho     = 0x08 // the unreliable messages are copies from a packet; see backup
	recordReserved = 0xF0
)

// recordHeaderBound is the longest header: flags, receipt, number, credit and echo.
const recordHeaderBound = 1 + (2*9 + 1) + 9 + 2*9 + 9

// A stream loses nothing until it breaks, so receipts only free memory and time
// the round trip. One rides along after receiptRide, and goes alone after
// receiptDelay, or once receiptLoad records, entries or KiB are waiting for it.
const (
	receiptRide  = 80 * time.Millisecond
	receiptDelay = 120 * time.Millisecond
	receiptLoad  = 256
)

// A stream is the state of the lane that carries records.
type stream struct {
	ledger
	rtt roundTrip

	run       span    // the latest records to have arrived in a row
	arrivedAt instant // of the last of them
	receiptAt instant
	load      int
}

// NextRecord writes the next record for the stream to dst, and returns its length:
// zero if there is none for now. It uses at most [MaxRecord] bytes, and needs
// [MinPayload]. Call it only while the stream has room, so that unreliable
// messages wait, and expire, in here.
func (c *Conn) NextRecord(now time.Time, dst []byte) (n int) {
	at := c.clock(now)
	if len(dst) >= MinPayload {
		size := min(len(dst), MaxRecord)
		n = c.buildRecord(at, dst[:size:size])
	}
	if n == 0 {
		c.drainedAt = at
	}
	c.traffic.bytesSent += uint64(n)
	return n
}

func (c *Conn) buildRecord(now instant, dst []byte) int {
	c.out.tidy(now)
	if n := c.backupRecord(now, dst); n > 0 {
		return n
	}
	st, o := &c.stream, &c.out
	if c.route.usesStream() && st.sendings.len() < maxTracked &&
		(o.reliableReady() || c.route == Stream && o.unreliableReady() || o.bulkReady() || c.creditDue(now, c.route)) {
		return c.messageRecord(now, dst)
	}
	if now < st.receiptAt {
		return 0
	}
	dst[0] = 0
	return len(st.appendReceipt(now, dst[:1]))
}

// beginRecord writes the header of a numbered record.
func (c *Conn) beginRecord(now instant, dst []byte) (header []byte, s sending) {
	st := &c.stream
	dst[0] = recordNumbered
	header = dst[:1]
	if now >= st.receiptAt-(receiptDelay-receiptRide) {
		header = st.appendReceipt(now, header)
	}
	header = binary.AppendUvarint(header, st.end())
	s = sending{at: now, credit: c.in.grant.due}
	if s.credit {
		header[0] |= recordCredit
		header = c.in.grant.append(header)
		c.creditAt = never
	}
	return header, s
}

func (c *Conn) messageRecord(now instant, dst []byte) int {
	st, p := &c.stream, &c.packer
	header, s := c.beginRecord(now, dst)
	p.begin(now, &st.ledger, header, span{}, true)
	// Bulk gets a record of its own, as a record is read only once it is whole.
	if p.urgent(true, c.route == Stream); p.entries == 0 {
		p.bulk()
	}
	for _, m := range p.unreliable {
		c.pool.free(m)
	}
	st.add(s)
	return p.finish()
}

func (st *stream) appendReceipt(now instant, b []byte) []byte {
	b[0] |= recordReceipt
	b = binary.AppendUvarint(binary.AppendUvarint(b, st.run.lo), st.run.hi-st.run.lo)
	st.receiptAt, st.load = never, 0
	return append(b, encodeDelay(now-st.arrivedAt))
}

// ReceiveRecord takes in one record from the stream, and hands r the messages
// that it completes. It keeps no part of record. Any error wraps [ErrViolation].
func (c *Conn) ReceiveRecord(now time.Time, record []byte, r Receiver) error {
	at, st, in := c.clock(now), &c.stream, cursor{rest: record}
	c.traffic.bytesReceived += uint64(len(record))
	flags := in.byte()
	if flags&recordReceipt != 0 {
		if err := c.readReceipt(at, &in); err != nil {
			return err
		}
	}
	var number uint64
	if flags&recordNumbered != 0 {
		number = in.uvarint()
	}
	if flags&recordCredit != 0 {
		if err := c.out.budget.read(&in); err != nil {
			return err
		}
	}
	var origin uint64
	echo := flags&recordEcho != 0
	if echo {
		origin = in.uvarint()
	}
	switch {
	case in.bad, flags&recordReserved != 0, echo && !c.backup.enabled, len(record) > MaxRecord, flags&recordNumbered == 0 && len(in.rest) > 0:
		return violation("malformed record")
	case flags&recordNumbered == 0, number < st.run.hi:
		return nil // the latter was overtaken by a newer stream, and is resent on it
	}
	c.reader.start(in.rest, 0, true)
	err := c.readEntries(!echo || c.history.serve(origin), r)
	st.arrived(at, number, max(c.reader.entries, len(record)>>10, 1))
	return err
}

func (st *stream) arrived(now instant, number uint64, load int) {
	if number > st.run.hi {
		st.run.lo = number
	}
	st.run.hi, st.arrivedAt = number+1, now
	st.receiptAt = min(st.receiptAt, now+receiptDelay)
	if st.load += load; st.load >= receiptLoad {
		st.receiptAt = now
	}
}

func (c *Conn) readReceipt(now instant, in *cursor) error {
	st := &c.stream
	first := in.uvarint()
	end, delay := first+in.uvarint(), in.byte()
	if in.bad || end > st.end() {
		return violation("receipt is malformed, or for a record never sent")
	}
	if end > st.first {
		c.backup.answeredAt = st.at(end - 1).at
		st.rtt.measure(now, now-st.at(end-1).at, delay, receiptDelay+lateTimer)
	}
	for ; st.first < end; st.dropOldest() {
		if st.first < first {
			c.resend(&st.ledger, st.first)
		} else {
			c.settle(&st.ledger, st.at(st.first))
		}
	}
	return nil
}

// StreamBroke reports that records in flight, either way, may have been lost.
// What they carried is sent again on the route in use.
func (c *Conn) StreamBroke(now time.Time) {
	st := &c.stream
	c.abandonRecords()
	for st.sendings.len() > 0 {
		st.dropOldest()
	}
	if st.rtt = newRoundTrip(); st.run.hi > 0 {
		st.receiptAt = c.clock(now)
	}
}

// abandonRecords resends all that the stream has no receipt for.
func (c *Conn) abandonRecords() {
	for n := c.stream.first; n < c.stream.end(); n++ {
		c.resend(&c.stream.ledger, n)
	}
}
