package lockstep

// Stats returns the session's counters.
func (s *Session) Stats() Stats { return s.status.Stats }
