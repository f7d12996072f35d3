package rollback

import "github.com/stepwire/stepwire/lockstep/internal/wire"

// A Simulation saves the state after each step that may be undone, and after each
// final one whose checksum or snapshot is due. With one slot, it saves only
// confirmed states, and every rollback starts from there.

func (s *Simulation) oneSlot() bool { return len(s.saved) == 1 }

func (s *Simulation) slot(tick wire.Tick) int { return int(tick % wire.Tick(len(s.saved))) }

// oldestSaved returns the earliest tick that an extra rollback may go back to.
func (s *Simulation) oldestSaved() wire.Tick {
	if s.oneSlot() {
		return s.confirmed
	}
	return s.first
}

// savesEvery reports whether a rollback may need the states around a step.
func (s *Simulation) savesEvery(step *Step) bool {
	return !s.oneSlot() && (!step.Final || s.ExtraRollback > 0)
}

// saveBefore saves the confirmed state, if the step may have to be undone and
// that state has not been saved yet.
func (s *Simulation) saveBefore(step *Step) {
	if step.Tick == s.confirmed && (!step.Final || s.savesEvery(step)) && s.saved[s.slot(step.Tick)] != step.Tick {
		s.save(step.Tick)
	}
}

func (s *Simulation) saveAfter(step *Step) {
	if s.savesEvery(step) || step.Final && (s.ChecksumDue(step) || s.SnapshotDue(step)) {
		s.save(step.Tick + 1)
	} else if !s.oneSlot() {
		s.saved[s.slot(step.Tick+1)] = wire.NoTick // a wrong guess may have filled it
	}
}

func (s *Simulation) save(tick wire.Tick) {
	slot := s.slot(tick)
	s.states.Save(slot)
	s.saved[slot] = tick
}

// States returns the game's saved states, to ask what the game can do.
func (s *Simulation) States() *States { return s.states }

// ChecksumDue reports whether the state after a step is summed: because the
// rules ask for it, or because it is the last.
func (s *Simulation) ChecksumDue(step *Step) bool {
	return s.states.CanChecksum() && (s.rules.SumFollows(step.Tick) || step.Tick+1 >= s.Last())
}

// SnapshotDue reports whether a step ends a turn that asks for a snapshot.
func (s *Simulation) SnapshotDue(step *Step) bool {
	return step.Record.Flags.Has(wire.FlagSnapshot) && s.base.TurnOf(step.Tick+1) != s.base.TurnOf(step.Tick) && s.states.CanSerialize()
}

// Checksum sums the confirmed state, when ChecksumDue or right after Load.
func (s *Simulation) Checksum() uint64 { return s.states.Checksum(s.slot(s.confirmed)) }

// AppendState appends the confirmed state, when SnapshotDue.
func (s *Simulation) AppendState(dst []byte) []byte { return s.states.Append(dst, s.slot(s.confirmed)) }

// Load gives the game the serialised state before turn, which follows last, and
// goes on from there. The error is the game's.
func (s *Simulation) Load(turn wire.Turn, last *wire.Record, state []byte) error {
	if err := s.states.Restore(state); err != nil {
		return err
	}
	s.known.restart(turn)
	s.CancelPredictions()
	s.standBefore(turn, last)
	s.save(s.confirmed)
	return nil
}

func (s *Simulation) standBefore(turn wire.Turn, last *wire.Record) {
	s.first = s.base.FirstTick(turn)
	s.confirmed = s.first
	s.built = turn
	s.line.Reset(s.first)
	s.turn(turn - 1).Repeat(last)
	for i := range s.saved {
		s.saved[i] = wire.NoTick
	}
}
