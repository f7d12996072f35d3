package locksteptest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
)

// The causes of a [FaultError].
var (
	ErrNondeterministic = errors.New("two copies given the same frames differ: look for map order, the clock, " +
		"global variables, package rand, goroutines or addresses")
	ErrReadsTiming = errors.New("the state depends on Frame.Timing, which differs from player to player: " +
		"use it only for sound and drawing")
	ErrUnsavedState = errors.New("a rollback changes the outcome: a step changes something " +
		"that is not saved, or that loading does not put back")
	ErrUnserializedState = errors.New("a copy that joins late differs: a step reads something " +
		"that is not in the serialised state")
)

// FaultError is a way in which a game would split a match.
type FaultError struct {
	Cause error         // one of this package's errors
	Tick  lockstep.Tick // the first after which the states or the events differ

	// The serialised states after Tick, if the game can serialise: of a copy
	// that simply ran forward, and of the copy that differed.
	Want, Got []byte
}

func (f *FaultError) Error() string {
	where := ""
	if !slices.Equal(f.Want, f.Got) {
		at := 0
		for at < min(len(f.Want), len(f.Got)) && f.Want[at] == f.Got[at] {
			at++
		}
		where = fmt.Sprintf(", at byte %d of the state", at)
	}
	return fmt.Sprintf("after tick %d%s, %v", f.Tick, where, f.Cause)
}

// Unwrap returns the cause.
func (f *FaultError) Unwrap() error { return f.Cause }

const (
	maxDepth  = 8  // ticks of a forced rollback
	joinEvery = 16 // ticks between late joins
)

// Check runs copies of a game through the same frames, in which seats come and
// go and inputs are sometimes forced. One copy runs straight ahead. Others are
// twins of it, see other Timing flags, join late, or before every tick run
// ahead on wrong inputs and roll back.
//
// It returns a [*FaultError] for the first copy whose checksum or events differ.
// What the game cannot do, such as saving or serialising, is not tried.
func Check(opts Options) error {
	opts, err := opts.withDefaults()
	if err != nil {
		return err
	}
	c := checker{script: script{opts}}
	// Each trial adds one disturbance to those that have passed, so that the
	// first to fail names the cause.
	for _, t := range []trial{
		{ErrNondeterministic, c.twin},
		{ErrReadsTiming, c.otherTiming},
		{ErrUnsavedState, c.rollBack},
		{ErrUnserializedState, c.joinLate},
	} {
		if err := c.run(t); err != nil {
			return err
		}
	}
	return nil
}

// trial disturbs a subject, or the frame that it is about to step.
type trial struct {
	cause   error
	disturb func(s *subject, f *lockstep.Frame) error
}

// subject is a copy of the game whose state is in slot 0 between ticks.
type subject struct {
	game   lockstep.Stepper
	states *rollback.States
}

func (s *subject) step(f *lockstep.Frame) (checksum uint64) {
	s.game.Step(f)
	s.states.Save(0)
	return s.states.Checksum(0)
}

func (s *subject) state() []byte {
	if !s.states.CanSerialize() {
		return nil
	}
	return s.states.Append(nil, 0)
}

type checker struct{ script }

func (c checker) newSubject() (*subject, error) {
	game, err := c.NewGame(c.setup())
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

func errNoChecksum(game lockstep.Stepper) error {
	return fmt.Errorf("locksteptest: copies of %T cannot be compared: give it Save and Load, Checksum, or ChecksumSlot", game)
}

func (c checker) run(t trial) error {
	straight, err := c.newSubject()
	if err != nil {
		return err
	}
	disturbed, err := c.newSubject()
	if err != nil {
		return err
	}
	for tick := range c.Ticks {
		want, got := c.frame(tick), c.frame(tick)
		if err := t.disturb(disturbed, got); err != nil {
			return fmt.Errorf("before tick %d, the game cannot load what it saved: %w", tick, err)
		}
		if straight.step(want) != disturbed.step(got) || !slices.Equal(want.Events, got.Events) {
			return &FaultError{Cause: t.cause, Tick: tick, Want: straight.state(), Got: disturbed.state()}
		}
	}
	return nil
}

func (checker) twin(*subject, *lockstep.Frame) error { return nil }

func (c checker) otherTiming(_ *subject, f *lockstep.Frame) error {
	dice := c.dice(f.Tick, 0)
	bits := dice.Uint64()
	f.Timing = lockstep.Timing{Predicted: bits&1 != 0, Rollback: bits&2 != 0, CatchUp: bits&4 != 0}
	return nil
}

func (c checker) rollBack(s *subject, f *lockstep.Frame) error {
	if !s.states.CanRewind() {
		return nil
	}
	// A slot must survive being loaded, so each is loaded twice.
	for _, depth := range []lockstep.Tick{1 + f.Tick%maxDepth, 1} {
		for ahead := range depth {
			s.game.Step(c.guess(f.Tick + ahead))
			s.states.Save(1 + int(ahead))
		}
		if err := s.states.Load(0); err != nil {
			return err
		}
	}
	return nil
}

func (c checker) joinLate(s *subject, f *lockstep.Frame) error {
	if !s.states.CanSerialize() || f.Tick%joinEvery != joinEvery-1 {
		return nil
	}
	state := s.state()
	newcomer, err := c.newSubject()
	if err != nil {
		return err
	}
	*s = *newcomer
	defer clear(state) // as a session reuses the buffer
	return s.states.Restore(state)
}
