package entity

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Receive handles a message from the host, unless it is for another channel. It may call
// any of the hooks, and does not keep msg. An error matches [lockstep.ErrProtocol], and
// changed nothing. It usually means that the two sides' schemas differ: the replica will
// not converge, so the game should disconnect.
func (r *Replica[E]) Receive(channel uint8, msg []byte) error {
	if r.state == closed {
		return nil
	}
	r.state = receiving
	err := r.receive(channel, msg)
	if r.applied.bytes > 0 { // the host's viewer is listening
		r.offerer.Offer(r.host, wire.Diffs, r.wishes())
	}
	mustClose := r.state == closing
	r.state = idle
	if mustClose {
		r.Close()
	}
	return err
}

func (r *Replica[E]) receive(channel uint8, msg []byte) error {
	switch {
	case channel == wire.Diffs:
		return wire.Diff.Receive(msg, r.receiveDiff)
	case channel != wire.Motions:
		return nil
	}
	kind := wire.Motion
	if wire.MarkedMotion.Starts(msg) {
		kind = wire.MarkedMotion
	}
	return kind.Receive(msg, func(body codec.Reader) error { return r.receiveMotion(kind, body) })
}

// wishes asks for marks only if something here would use them.
func (r *Replica[E]) wishes() wire.Wishes {
	if r.config.OnMove != nil || r.config.OnTeleport != nil || len(r.watchers) > 0 {
		return wantsMarks
	}
	return 0
}

func (r *Replica[E]) receiveDiff(in codec.Reader) error {
	size := wire.KindSize + uint64(in.Len())
	number, at := readUint(&in, r.applied.below+diffWindow-1), stamp(readUint(&in, maxTick))+1
	if err := r.check(in, r.coder.readRecord); err != nil {
		return fmt.Errorf("diff: %w", err)
	}
	if number < r.applied.below || r.arrived[number%diffWindow] {
		return nil
	}
	for in.Len() > 0 {
		switch rec := r.coder.readRecord(&in); rec.kind {
		case wholeRecord, confirmationRecord:
			r.applyWhole(at, &rec)
		case changeRecord:
			r.applyChange(at, &rec)
		case removalRecord:
			r.applyRemoval(at, &rec)
		case consentRecord, refusalRecord:
			r.applyVerdict(&rec)
		case caughtUpRecord:
			r.caughtUpAt = number + 1
		}
	}

	r.arrived[number%diffWindow] = true
	for ; r.arrived[r.applied.below%diffWindow]; r.applied.below++ {
		r.arrived[r.applied.below%diffWindow] = false
	}
	r.applied.bytes += size
	r.stats.DiffBytes = r.applied.bytes
	r.sendReceipt()
	return nil
}

func (r *Replica[E]) receiveMotion(kind wire.Kind, in codec.Reader) error {
	size := wire.KindSize + uint64(in.Len())
	at := stamp(readUint(&in, maxTick)) + 1
	read := func(in *codec.Reader) record { return r.coder.readMotion(in, kind, at) }
	if err := r.check(in, read); err != nil {
		return fmt.Errorf("motion: %w", err)
	}
	if in.Len() == 0 {
		r.sendReceipt()
	}
	for in.Len() > 0 {
		rec := read(&in)
		r.applyMotion(&rec)
	}
	r.stats.MotionBytes += size
	return nil
}

func (r *Replica[E]) sendReceipt() {
	r.scratch = r.applied.message(r.scratch)
	_ = r.host.SendUnreliable(wire.Motions, r.scratch) // the host asks again if it needs to
}

// check reads to the end of a message, trying out every record in it.
func (r *Replica[E]) check(body codec.Reader, read func(*codec.Reader) record) error {
	in := &r.checking
	*in = body
	for in.Len() > 0 {
		rec := read(in)
		if in.Err() != nil || rec.parts == 0 {
			continue
		}
		err := r.coder.decode(&r.trial, rec.data, rec.parts, rec.parts)
		if err == nil && rec.kind <= confirmationRecord {
			err = r.coder.checkTemplate(rec.template)
		}
		if err != nil {
			return fmt.Errorf("entity %v: %w", rec.id, err)
		}
	}
	if in.Err() != nil {
		return errShape
	}
	return nil
}
