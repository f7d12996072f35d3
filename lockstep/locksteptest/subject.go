package locksteptest

import (
	"bytes"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
)

// subject is a copy of the game whose state is in slot 0 between ticks.
type subject struct {
	game   lockstep.Stepper
	states *rollback.States
}

func (o Options) newSubject(setup lockstep.Setup) (*subject, error) {
	game, err := o.NewGame(setup)
	if err != nil {
		return nil, fmt.Errorf("locksteptest: NewGame: %w", err)
	}
	s := &subject{game, rollback.NewStates(game)}
	if !s.states.CanChecksum() {
		return nil, errNoChecksum(game)
	}
	s.states.Save(0)
	return s, nil
}

// newSubjectAt loads a state from a report, unless it is the one that every game starts in.
func (o Options) newSubjectAt(setup lockstep.Setup, at lockstep.Restored) (*subject, error) {
	s, err := o.newSubject(setup)
	if err != nil || at.Tick == 0 {
		return s, err
	}
	if err := s.states.Restore(bytes.Clone(at.State)); err != nil {
		return nil, fmt.Errorf("locksteptest: %T refuses the report's state before tick %d; is this the same version of the game? %w", s.game, at.Tick, err)
	}
	s.states.Save(0)
	return s, nil
}

func errNoChecksum(game lockstep.Stepper) error {
	return fmt.Errorf("locksteptest: copies of %T cannot be compared: give it Save and Load, Checksum, or ChecksumSlot", game)
}

func (s *subject) step(f *lockstep.Frame) (checksum uint64) {
	s.game.Step(f)
	s.states.Save(0)
	return s.states.Checksum(0)
}

// tryStep is for a frame that another copy has survived, so that a panic is a difference.
func (s *subject) tryStep(f *lockstep.Frame) (checksum uint64, panicked string) {
	defer func() {
		if cause := recover(); cause != nil {
			panicked = fmt.Sprint(cause)
		}
	}()
	return s.step(f), ""
}

func (s *subject) state() []byte {
	if !s.states.CanSerialize() {
		return nil
	}
	return s.states.Append(nil, 0)
}

// compare names the fields in which the live games differ.
func (s *subject) compare(other *subject, ignore []string) []Difference {
	// A game may keep its slots in its own fields, where old guesses would drown the cause.
	for slot := range maxDepth + 1 {
		s.states.Save(slot)
		other.states.Save(slot)
	}
	return compareGames(s.game, other.game, ignore)
}
