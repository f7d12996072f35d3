package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Limits on what a Session reports for a rebuild.
const (
	maxHeldBytes     = 2 << 20
	heldMessageBytes = 8 << 10
)

// reportHeld sends a Sequencer that is rebuilding what the session holds of its match.
func (s *Session) reportHeld() {
	if m := s.match; m != nil {
		s.reportRecords(m.known)
		for seat := range s.local.All() {
			s.reportInputs(seat, m.known.Inputs(seat))
			for _, c := range m.outboxes[seat].InFlight() {
				s.join.Send(wire.HeldCommand{Command: c})
			}
		}
	}
	s.join.Send(wire.HeldAll{})
}

// reportRecords sends the newest records, in runs.
func (s *Session) reportRecords(k *rollback.Knowledge) {
	turn := k.Highest()
	for total := 0; turn > k.Oldest() && total < maxHeldBytes; total += len(k.Sealed(turn)) {
		turn--
	}
	for turn < k.Highest() {
		if k.Sealed(turn) == nil {
			turn++
			continue
		}
		run := wire.Run{First: turn}
		for ; k.Sealed(turn) != nil && len(run.Records) < heldMessageBytes; turn++ {
			run.Records = append(run.Records, k.Sealed(turn)...)
		}
		s.join.Send(wire.HeldFrames{Run: run})
	}
}

// reportInputs sends a local seat's inputs that no record has replaced yet.
func (s *Session) reportInputs(seat int, log *wire.InputLog) {
	for turn := log.Floor(); turn < log.End(); {
		if _, ok := log.Get(turn); !ok {
			turn++
			continue
		}
		s.scratch, turn = wire.AppendBundle(s.scratch[:0], seat, log, turn, heldMessageBytes)
		s.join.Send(wire.HeldInputs{Field: s.scratch})
	}
}
