package rollback

// HoldsBytes reports whether the saved states are serialised already.
func (s *States) HoldsBytes() bool { return s.saver != nil }

// View is Append without a copy. The bytes are valid until the next call of any method.
func (s *States) View(slot int) []byte {
	if s.serializer == nil {
		return s.saved[slot].data
	}
	s.scratch = s.serializer.AppendSlot(s.scratch[:0], slot)
	return s.scratch
}

// ViewState returns the confirmed state, when ChecksumDue, as States.View does.
func (s *Simulation) ViewState() []byte { return s.states.View(s.slot(s.confirmed)) }
