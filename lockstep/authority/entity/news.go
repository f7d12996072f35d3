package entity

// sendNews brings the client's copy of a slot up to date, and reports whether it could.
func (v *Viewer[E]) sendNews(s *slot[E]) (done bool) {
	c, visible := v.copyOf(s), v.visible(s)
	switch {
	case visible == 0 && c.id == 0:
		return true
	case visible == 0:
		return v.sendRemoval(c)
	case c.id != visible:
		return v.sendIntroduction(s, c)
	case s.broken:
		return true
	}
	c.stale |= v.takeNews(s, c, 0)
	needsDiff := c.refresh || c.stale&^motionPart != 0
	// Motion flows even while diffs are held back, and a diff has no room for its timing.
	diffTakesMotion := needsDiff && v.out.open() && v.wishes&wantsMarks == 0
	needsMotion := (c.stale&motionPart != 0 || c.repeat) && !diffTakesMotion
	if needsMotion && v.out.motionSoFar() < v.budget.motionLimit() {
		v.sendMotion(s, c)
		needsMotion = false
	}
	if needsDiff {
		return v.sendChange(s, c) // which takes along any motion that is still to be sent
	}
	return !needsMotion
}

func (v *Viewer[E]) sendMotion(s *slot[E], c *copyState) {
	t := timing{since: v.world.now}
	if v.wishes&wantsMarks != 0 {
		t.since = s.course.movedAt
		if c.pauseSends > 0 {
			t.pause = c.pause
		}
	}
	v.out.addMotion(s.id, t, s.encoded)
	c.pauseSends -= min(c.pauseSends, 1)
	c.stale &^= motionPart
	c.repeat = false
	c.unsettled = true
}

func (v *Viewer[E]) sendRemoval(c *copyState) (done bool) {
	if !v.out.open() {
		return false
	}
	c.announced = v.out.addRecord(&record{kind: removalRecord, id: c.id, reason: v.whyGone(c.id)})
	c.hidden = c.id
	c.id = 0
	return true
}

func (v *Viewer[E]) sendIntroduction(s *slot[E], c *copyState) (done bool) {
	if c.hidden == s.id && !v.out.delivered(c.announced) {
		// If it overtook its own removal, the client would take it for a mere change.
		v.out.wantsReceipt = true
		return false
	}
	if !v.out.open() {
		return false
	}
	v.sendWhole(s, c)
	return true
}

func (v *Viewer[E]) sendChange(s *slot[E], c *copyState) (done bool) {
	if !v.out.open() {
		return false
	}
	if !v.out.delivered(c.announced) {
		// A change could overtake the entity's introduction. Repeating the whole of it
		// until that is acknowledged spares the client from storing news of strangers.
		v.sendWhole(s, c)
		return true
	}
	if c.refresh {
		c.stale |= motionPart
	}
	v.out.addRecord(&record{kind: changeRecord, id: s.id, parts: c.stale, data: v.encodingFor(s, c)})
	c.unsettled = c.unsettled && c.stale&motionPart == 0
	c.stale = 0
	c.refresh = false
	return true
}

func (v *Viewer[E]) sendWhole(s *slot[E], c *copyState) {
	c.owned = v.owns(s)
	rec := record{kind: wholeRecord, id: s.id, template: s.template, data: v.encodingFor(s, c)}
	if c.proposed == s.id {
		rec.kind = confirmationRecord
		rec.request = c.request
	}
	number := v.out.addRecord(&rec)
	if c.id != s.id {
		c.id = s.id
		c.announced = number
		c.pauseSends = 0
	}
	c.stale = 0
	c.unsettled = false
	c.repeat = false
	c.refresh = false
}

// encodingFor returns what the client may know of an entity, valid until the next call.
func (v *Viewer[E]) encodingFor(s *slot[E], c *copyState) []byte {
	if c.owned {
		return s.encoded
	}
	return v.world.coder.secrets.redact(s.encoded)
}

// whyGone returns the reason for which the client may not have an entity.
func (v *Viewer[E]) whyGone(id ID) Reason {
	if v.world.find(id) != nil {
		return Hidden
	}
	return Destroyed
}
