package rollback

// HoldsBytes reports whether a state that has just been summed is serialised already.
func (s *States) HoldsBytes() bool { return s.saver != nil || s.serializesToSum() }

func (s *States) serializesToSum() bool {
	return s.serializer != nil && s.slotSummer == nil && s.summer == nil
}

// viewSummed is Append without a copy, for the slot that Checksum was last given.
func (s *States) viewSummed(slot int) []byte {
	if s.serializer == nil {
		return s.saved[slot].data
	}
	if !s.serializesToSum() {
		s.scratch = s.serializer.AppendSlot(s.scratch[:0], slot)
	}
	return s.scratch
}

// ViewState returns the confirmed state, straight after Checksum. The bytes are valid
// until the next call of any method.
func (s *Simulation) ViewState() []byte { return s.states.viewSummed(s.slot(s.confirmed)) }
