package entity

import (
	"errors"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// fullDiff is the size at which a diff is sent. With the record that takes it there, it
// usually still fits in one packet, and so is lost or used on its own.
const fullDiff = 1000

// An outbox packs one client's records into messages, within a window.
type outbox struct {
	to     lockstep.Link
	layout layout
	window uint64

	now   stamp
	spent uint64 // bytes put in messages so far

	diff          []byte // being filled, or refused by the transport
	refused       bool
	sent, acked   receipt
	plain, marked motionBatch
	wantsReceipt  bool   // something waits for one, although the window is open
	item          []byte // scratch

	motionBytes, blocked uint64
}

func (o *outbox) begin(now stamp) {
	o.now = now
	o.wantsReceipt = false
	o.sendDiff()
}

// open reports whether a record may be added.
func (o *outbox) open() bool {
	return !o.refused && o.sent.bytes-o.acked.bytes < o.window && o.sent.below-o.acked.below < diffWindow
}

// addRecord adds a record to the current diff, and returns the diff's number.
func (o *outbox) addRecord(rec *record) (number uint64) {
	number, before := o.sent.below, len(o.diff)
	if before == 0 {
		o.diff = appendUint(appendUint(wire.Diff.Begin(o.diff), number), o.now-1)
	}
	o.diff = rec.appendTo(o.diff, o.layout)
	o.spent += uint64(len(o.diff) - before)
	if len(o.diff) >= fullDiff {
		o.sendDiff()
	}
	return number
}

// diffBytes returns the bytes put in diffs so far.
func (o *outbox) diffBytes() uint64 { return o.sent.bytes + uint64(len(o.diff)) }

// motionSoFar returns the bytes of motion that have been sent or put in a batch.
func (o *outbox) motionSoFar() uint64 { return o.motionBytes + uint64(len(o.plain)+len(o.marked)) }

// delivered reports whether the client is known to have a diff.
func (o *outbox) delivered(number uint64) bool { return number < o.acked.below }

// sendDiff keeps a diff that the transport refuses. Sending it later is as good as a
// delay on the way, which the replica allows for anyway.
func (o *outbox) sendDiff() {
	if len(o.diff) == 0 {
		return
	}
	o.refused = o.to.Send(wire.Diffs, o.diff) != nil
	if !o.refused {
		o.sent.below++
		o.sent.bytes += uint64(len(o.diff))
		o.diff = o.diff[:0]
	}
}

// A motionBatch is a message of motion items that is being filled.
type motionBatch []byte

// addMotion adds an entity's motion. Most has no timing to tell, and takes the shorter form.
func (o *outbox) addMotion(id ID, t timing, encoded []byte) {
	batch, kind := &o.plain, wire.Motion
	o.item = appendID(o.item[:0], id)
	if t != (timing{since: o.now}) {
		batch, kind = &o.marked, wire.MarkedMotion
		o.item = t.appendTo(o.item, o.now)
	}
	o.item = o.layout.appendParts(o.item, encoded, motionPart)
	if len(*batch)+len(o.item) > wire.MaxUnreliable {
		o.sendMotion(batch)
	}
	if len(*batch) == 0 {
		o.startMotion(batch, kind)
	}
	*batch = append(*batch, o.item...)
	o.spent += uint64(len(o.item))
}

func (o *outbox) startMotion(batch *motionBatch, kind wire.Kind) {
	*batch = appendUint(kind.Begin(*batch), o.now-1)
	o.spent += uint64(len(*batch))
}

// sendMotion treats a batch that the transport refuses as lost.
func (o *outbox) sendMotion(batch *motionBatch) {
	if len(*batch) > 0 && o.to.SendUnreliable(wire.Motions, *batch) == nil {
		o.motionBytes += uint64(len(*batch))
	}
	*batch = (*batch)[:0]
}

func (o *outbox) end() {
	o.sendMotion(&o.marked) // ahead of any whole record with the same motion, after which a pause is old news
	o.sendDiff()
	o.sendMotion(&o.plain)
	if !o.open() {
		o.blocked++
	}
	if !o.open() || o.wantsReceipt {
		// The receipt that we wait for may be lost. An empty batch asks for another.
		o.startMotion(&o.plain, wire.Motion)
		o.sendMotion(&o.plain)
	}
}

func (o *outbox) receiveReceipt(body codec.Reader) error {
	got := receipt{below: readUint(&body, o.sent.below), bytes: readUint(&body, o.sent.bytes)}
	if !body.Done() {
		return errors.New("a receipt is cut short, too long, or for diffs that were never sent")
	}
	o.acked = receipt{max(o.acked.below, got.below), max(o.acked.bytes, got.bytes)}
	return nil
}
