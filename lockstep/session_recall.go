package lockstep

import "github.com/stepwire/stepwire/lockstep/internal/wire"

// archiveTurns keeps the records that have been run, if a newcomer could not do
// without them.
func (m *match) archiveTurns() {
	if m.sim.States().CanSerialize() {
		return
	}
	for turn := max(m.archive.Next(), m.known.Oldest()); turn < m.known.TurnsRun(); turn++ {
		if sealed := m.known.Sealed(turn); sealed != nil {
			m.archive.Add(turn, sealed)
		}
	}
}

func (s *Session) answerRecall(m *match, ask wire.Recall) {
	s.join.Send(wire.Recalled{Match: m.charter.Match, Run: m.archive.Answer(ask)})
}
