package rollback

import "iter"

// Unconfirmed yields the ticks that have been run and are not final, with the records
// that they ran on.
func (s *Simulation) Unconfirmed() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for tick := s.confirmed; tick < s.line.Next(); tick++ {
			if !yield(s.describe(tick)) {
				return
			}
		}
	}
}
