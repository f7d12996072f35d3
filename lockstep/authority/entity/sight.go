package entity

// visible returns the entity that the client should hold in a slot, or zero.
func (v *Viewer[E]) visible(s *slot[E]) ID {
	if !s.alive || s.broken && v.copyOf(s).id != s.id {
		return 0
	}
	if v.config.Filter != nil && !v.config.Filter(s.id, &s.entity) {
		return 0
	}
	return s.id
}

// owns reports whether the client may know of a visible entity's OwnerOnly components.
func (v *Viewer[E]) owns(s *slot[E]) bool {
	return v.world.coder.secrets.parts != 0 && v.config.Owns != nil && v.config.Owns(s.id, &s.entity)
}

// takeNews notes whether the client owns an entity, and returns which parts it must be sent, given
// those that changed. A stranger does not even learn when a secret changes, but gaining or losing
// the entity changes them all.
func (v *Viewer[E]) takeNews(s *slot[E], c *copyState, changed partSet) partSet {
	secret, owned := v.world.coder.secrets.parts, v.owns(s)
	switch {
	case owned != c.owned:
		c.owned = owned
		return changed | secret
	case owned:
		return changed
	}
	return changed &^ secret
}

func (v *Viewer[E]) noteChange(s *slot[E], found change) {
	c := v.copyOf(s)
	if c.id != s.id || !s.alive {
		if c.id != 0 || v.visible(s) != 0 {
			v.enqueue(s)
		}
		return
	}
	if found.parts&motionPart != 0 {
		c.noteMove(found.pause)
	}
	news := v.takeNews(s, c, found.parts)
	c.stale |= news
	if news != 0 || v.visible(s) == 0 {
		v.enqueue(s)
	}
}

// noteMove keeps the pause that a move has ended. A rest means nothing to a client that was
// never sent the motion in which it was spent.
func (c *copyState) noteMove(ended pause) {
	c.refresh = false
	if ended.teleport || ended.until != 0 && c.stale&motionPart == 0 {
		c.pause = ended
		c.pauseSends = 1 + motionRepeats
	}
}

// noteStop has an entity's last motion repeated, if there is room for more than news.
func (v *Viewer[E]) noteStop(s *slot[E]) {
	if c := v.copyOf(s); v.wishes&wantsMarks != 0 && !v.short && c.id == s.id && c.unsettled {
		c.repeat = true
		v.enqueue(s)
	}
}

func (v *Viewer[E]) noteRest(s *slot[E]) {
	if c := v.copyOf(s); c.id != 0 && (c.unsettled || c.stale&motionPart != 0) {
		c.refresh = true
		v.enqueue(s)
	}
}

// review asks Filter and Owns about the next share of the world, since what a client may see
// changes when the client moves, too. A slot keeps its turn however the world grows.
func (v *Viewer[E]) review() {
	if v.config.Filter == nil && v.config.Owns == nil {
		return
	}
	slots := v.world.slots
	for i := v.reviews; i < len(slots); i += min(v.config.Review, len(slots)) {
		v.noteChange(slots[i], change{})
	}
	v.reviews = (v.reviews + 1) % v.config.Review
}
