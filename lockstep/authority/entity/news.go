package entity

// sendNews brings the client's copy of a slot up to date, and reports whether it could.
// Motion flows even while diffs are held back.
func (v *Viewer[E]) sendNews(s *slot[E]) (done bool) {
	c, visible := v.copyOf(s), v.visible(s)
	needsDiff := c.id != visible || visible != 0 && (c.refresh || c.stale&^motionPart != 0)
	if needsDiff && v.out.open() {
		v.sendDiff(s, c, visible)
		return true
	}
	if visible != 0 && c.id == visible && c.stale&motionPart != 0 {
		v.out.addMotion(s.id, s.encoded)
		c.stale &^= motionPart
		c.unsettled = true
	}
	return !needsDiff
}

func (v *Viewer[E]) sendDiff(s *slot[E], c *copyState, visible ID) {
	switch {
	case visible == 0:
		v.out.addRecord(&record{kind: removalRecord, id: c.id, reason: v.whyGone(c.id)})
		c.id = 0
	case c.id != visible || c.introduced >= v.out.acked.below:
		// A change could overtake the entity's introduction. Repeating the whole of it
		// until that is acknowledged spares the client from storing news of strangers.
		v.sendWhole(s, c)
	default:
		if c.refresh {
			c.stale |= motionPart
		}
		v.out.addRecord(&record{kind: changeRecord, id: s.id, parts: c.stale, data: s.encoded})
		c.unsettled = c.unsettled && c.stale&motionPart == 0
		c.stale, c.refresh = 0, false
	}
}

func (v *Viewer[E]) sendWhole(s *slot[E], c *copyState) {
	rec := record{kind: wholeRecord, id: s.id, template: s.template, data: s.encoded}
	if c.proposed == s.id {
		rec.kind, rec.request = confirmationRecord, c.request
	}
	if number := v.out.addRecord(&rec); c.id != s.id {
		c.id, c.introduced = s.id, number
	}
	c.stale = 0
	c.unsettled = false
	c.refresh = false
}

// whyGone returns the reason for which the client may not have an entity.
func (v *Viewer[E]) whyGone(id ID) Reason {
	if v.world.find(id) != nil {
		return Hidden
	}
	return Destroyed
}
