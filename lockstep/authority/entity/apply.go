package entity

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Receive handles a message from the host, unless it is for another channel. It may call
// any of the hooks, and does not keep msg. An error matches [lockstep.ErrProtocol], and
// changed nothing. It usually means that the two sides' schemas differ: the replica will
// not converge, so the game should disconnect.
func (r *Replica[E]) Receive(channel uint8, msg []byte) error {
	switch channel {
	case wire.Diffs:
		return wire.Diff.Receive(msg, r.receiveDiff)
	case wire.Motions:
		return wire.Motion.Receive(msg, r.receiveMotion)
	}
	return nil
}

func (r *Replica[E]) receiveDiff(in codec.Reader) error {
	size := wire.KindSize + uint64(in.Len())
	number, at := readUint(&in, r.applied.below+diffWindow-1), stamp(readUint(&in, maxTick))+1
	if err := r.check(in, false); err != nil {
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

func (r *Replica[E]) receiveMotion(in codec.Reader) error {
	size := wire.KindSize + uint64(in.Len())
	at := stamp(readUint(&in, maxTick)) + 1
	if err := r.check(in, true); err != nil {
		return fmt.Errorf("motion: %w", err)
	}
	if in.Len() == 0 {
		r.sendReceipt()
	}
	for in.Len() > 0 {
		rec := r.coder.readMotion(&in)
		r.applyChange(at, &rec)
	}
	r.stats.MotionBytes += size
	return nil
}

func (r *Replica[E]) sendReceipt() {
	r.scratch = r.applied.message(r.scratch)
	_ = r.host.SendUnreliable(wire.Motions, r.scratch) // the host asks again if it needs to
}

// check reads to the end of a message, trying out every record in it.
func (r *Replica[E]) check(in codec.Reader, motion bool) error {
	for in.Len() > 0 {
		var rec record
		if motion {
			rec = r.coder.readMotion(&in)
		} else {
			rec = r.coder.readRecord(&in)
		}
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

func (r *Replica[E]) applyWhole(at stamp, rec *record) {
	c, guess := r.cellOf(rec.id), r.takeGuess(rec.request)
	switch {
	case !c.accepts(at, rec.id):
		r.stats.Ignored++
		why := Destroyed
		if c.id == rec.id {
			why = c.reason
		}
		r.discard(guess.id(), guess.held, why)
	case c.id == rec.id && c.held != nil:
		c.since = at
		r.applyChange(at, rec)
		r.discard(guess.id(), guess.held, Destroyed)
	default:
		r.vacate(c, at, rec.id, Destroyed)
		r.introduce(c, rec, guess.held)
	}
	r.answer(guess, rec.id, nil)
}

// introduce fills a vacant cell with a new entity, or with the provisional one that it confirms.
func (r *Replica[E]) introduce(c *cell[E], rec *record, provisional *replicated[E]) {
	held := provisional
	if provisional == nil {
		held = r.obtain()
	}
	r.setParts(held, c.since, rec)
	if provisional == nil {
		r.coder.runTemplate(rec.template, rec.id, &held.entity)
		r.alive++
	}
	c.held = held
	r.moved(rec.id, held, c.since)
}

func (r *Replica[E]) applyChange(at stamp, rec *record) {
	var set partSet
	held := r.find(rec.id)
	if held != nil {
		set = r.setParts(held, at, rec)
	}
	if set == 0 {
		r.stats.Ignored++
	}
	if set&motionPart != 0 {
		r.moved(rec.id, held, at)
	}
}

// setParts sets the parts of a checked record that are newer than the entity's own.
func (r *Replica[E]) setParts(held *replicated[E], at stamp, rec *record) (newer partSet) {
	for i := range held.stamps {
		if rec.parts&(1<<i) != 0 && at > held.stamps[i] {
			held.stamps[i] = at
			newer |= 1 << i
		}
	}
	_ = r.coder.decode(&held.entity, rec.data, rec.parts, newer) // it passed the trial
	return newer
}

func (r *Replica[E]) moved(id ID, held *replicated[E], at stamp) {
	if r.config.OnMove != nil {
		r.config.OnMove(id, &held.entity, lockstep.Tick(at-1))
	}
}

func (r *Replica[E]) applyRemoval(at stamp, rec *record) {
	if c := r.cellOf(rec.id); c.accepts(at, rec.id) {
		r.vacate(c, at, rec.id, rec.reason)
	} else {
		r.stats.Ignored++
	}
}

// vacate empties a cell on news of id. If it held some other entity, that one must have
// been destroyed for the host to reuse its slot.
func (r *Replica[E]) vacate(c *cell[E], at stamp, id ID, why Reason) {
	old := *c
	*c = cell[E]{id: id, since: at, reason: why}
	if old.id != id {
		why = Destroyed
	}
	r.discard(old.id, old.held, why)
}
