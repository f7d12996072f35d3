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

// An outbox packs one client's records into messages, within a budget and a window.
type outbox struct {
	to     lockstep.Link
	layout layout
	budget int
	window uint64

	now    stamp
	credit int // negative after a record that overshot, which later publications pay for

	diff        []byte // being filled, or refused by the transport
	refused     bool
	sent, acked receipt
	motion      []byte
	item        []byte // scratch

	motionBytes, blocked uint64
}

func (o *outbox) begin(now stamp) {
	o.now = now
	o.credit = min(o.credit, 0) + o.budget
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
	o.credit -= len(o.diff) - before
	if len(o.diff) >= fullDiff {
		o.sendDiff()
	}
	return number
}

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

func (o *outbox) addMotion(id ID, encoded []byte) {
	o.item = o.layout.appendParts(appendID(o.item[:0], id), encoded, motionPart)
	if len(o.motion)+len(o.item) > wire.MaxUnreliable {
		o.sendMotion()
	}
	if len(o.motion) == 0 {
		o.startMotion()
	}
	o.motion = append(o.motion, o.item...)
	o.credit -= len(o.item)
}

func (o *outbox) startMotion() {
	o.motion = appendUint(wire.Motion.Begin(o.motion), o.now-1)
	o.credit -= len(o.motion)
}

// sendMotion treats a batch that the transport refuses as lost.
func (o *outbox) sendMotion() {
	if len(o.motion) > 0 && o.to.SendUnreliable(wire.Motions, o.motion) == nil {
		o.motionBytes += uint64(len(o.motion))
	}
	o.motion = o.motion[:0]
}

func (o *outbox) end() {
	o.sendDiff()
	o.sendMotion()
	if !o.open() {
		// The receipt that would open the window may be lost. An empty batch asks for another.
		o.blocked++
		o.startMotion()
		o.sendMotion()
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
