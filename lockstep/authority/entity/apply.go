package entity

import (
	"bytes"
)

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
	_, changed := r.setParts(held, c.since, rec)
	if provisional == nil {
		changed = 0
		r.coder.runTemplate(rec.template, rec.id, &held.entity)
		r.alive++
	}
	c.held = held
	for _, w := range r.watchers {
		w.appear(rec.id, c.since.tick(), provisional != nil)
	}
	r.moved(rec.id, held, c.since)
	r.changed(rec.id, held, changed)
}

func (r *Replica[E]) applyChange(at stamp, rec *record) {
	var set, changed partSet
	held := r.find(rec.id)
	if held != nil {
		set, changed = r.setParts(held, at, rec)
	}
	if set == 0 {
		r.stats.Ignored++
	}
	if set&motionPart != 0 {
		r.moved(rec.id, held, at)
	}
	r.changed(rec.id, held, changed)
}

// applyMotion first tells the hooks of the pause before the motion, if they have heard of
// nothing later.
func (r *Replica[E]) applyMotion(rec *record) {
	p := rec.timing.pause
	if held := r.find(rec.id); held != nil && held.stamps[0] <= p.until {
		if held.stamps[0] < p.until {
			r.moved(rec.id, held, p.until)
		}
		if p.teleport {
			r.teleported(rec.id, held, p.until+1)
		}
	}
	r.applyChange(rec.timing.since, rec)
}

// setParts sets the parts of a checked record that are newer than the entity's own. If there
// is an OnChange hook, it also finds the components that came out different: a whole record
// repeats those that did not.
func (r *Replica[E]) setParts(held *replicated[E], at stamp, rec *record) (newer, changed partSet) {
	for i := range held.stamps {
		if rec.parts&(1<<i) != 0 && at > held.stamps[i] {
			held.stamps[i] = at
			newer |= 1 << i
		}
	}
	compared := newer &^ motionPart
	if r.config.OnChange == nil {
		compared = 0
	}
	_ = r.coder.decode(&held.entity, rec.data, rec.parts, newer&^compared) // it passed the trial
	for i := 1; compared>>i != 0; i++ {
		if compared&(1<<i) != 0 && r.setComponent(held, i, rec) {
			changed |= 1 << i
		}
	}
	return newer, changed
}

// setComponent sets part i of a checked record, and reports whether that changed it.
func (r *Replica[E]) setComponent(held *replicated[E], i int, rec *record) bool {
	r.scratch = r.coder.parts[i].Append(r.scratch[:0], &held.entity)
	_ = r.coder.decode(&held.entity, rec.data, rec.parts, 1<<i)
	r.other = r.coder.parts[i].Append(r.other[:0], &held.entity)
	return !bytes.Equal(r.scratch, r.other)
}

func (r *Replica[E]) moved(id ID, held *replicated[E], at stamp) {
	for _, w := range r.watchers {
		w.move(id, &held.entity, at.tick())
	}
	if r.config.OnMove != nil {
		r.config.OnMove(id, &held.entity, at.tick())
	}
}

func (r *Replica[E]) teleported(id ID, held *replicated[E], at stamp) {
	for _, w := range r.watchers {
		w.teleport(id, at.tick())
	}
	if r.config.OnTeleport != nil {
		r.config.OnTeleport(id, &held.entity, at.tick())
	}
}

func (r *Replica[E]) changed(id ID, held *replicated[E], parts partSet) {
	for i := 1; parts>>i != 0; i++ {
		if parts&(1<<i) != 0 {
			r.config.OnChange(id, &held.entity, i-1)
		}
	}
}

func (r *Replica[E]) vanished(id ID, held *replicated[E], at stamp) {
	for _, w := range r.watchers {
		w.vanish(id, at.tick())
	}
	if r.config.OnVanish != nil {
		r.config.OnVanish(id, &held.entity, at.tick())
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
	if old.held != nil {
		r.vanished(old.id, old.held, at)
	}
	r.discard(old.id, old.held, why)
}
