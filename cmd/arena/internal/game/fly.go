package game

// Fly moves a craft for one tick as if it were alone on the pitch, and reports whether it
// kicks. That is all that a player can predict without knowing the others' inputs.
func (p Pitch) Fly(c *Craft, pad Pad) (kicks bool) {
	c.drive(pad)
	p.confine(&c.Body, CraftRadius, false)
	switch {
	case c.Reload > 0:
		c.Reload--
	case pad.Buttons&Kick != 0:
		c.Reload = Reload
		return true
	}
	return false
}
