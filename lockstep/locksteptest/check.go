package locksteptest

import (
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
)

const (
	maxDepth  = 8  // ticks of a forced rollback
	joinEvery = 16 // ticks between late joins
)

// Check runs copies of a game through the same frames, in which seats come and
// go and inputs are sometimes forced. One copy runs straight ahead. Each of the
// others is tested in one way: it gets exactly the same frames, or sees other Timing
// flags, or joins late, or before every tick runs ahead on wrong inputs and is rolled back.
//
// It returns a [*FaultError] for the first copy whose checksum or events differ,
// which names the fields that differ. What the game cannot do, such as saving
// or serialising, is not tried.
func Check(opts Options) error {
	opts, err := opts.withDefaults()
	if err != nil {
		return err
	}
	fault, err := checker{Options: opts, course: script{opts}, end: opts.Ticks}.check()
	if fault != nil {
		return fault
	}
	return err
}

// A course is a match to put a game through. Each call returns a new value.
type course interface {
	setup() lockstep.Setup
	frame(tick lockstep.Tick) *lockstep.Frame
	guess(tick lockstep.Tick) *lockstep.Frame
}

// A checker runs the trials on the ticks from start to end.
type checker struct {
	Options
	course course
	start  lockstep.Restored // the zero value is the game as it is built
	end    lockstep.Tick
}

// trial disturbs a subject, or the frame that it is about to step.
type trial struct {
	cause   error
	disturb func(s *subject, f *lockstep.Frame) error
	loads   bool
}

func (c checker) check() (*FaultError, error) {
	// Each trial adds one disturbance to those that have passed, so that the
	// first to fail names the cause.
	for _, t := range []trial{
		{cause: ErrNondeterministic, disturb: c.twin},
		{cause: ErrReadsTiming, disturb: c.otherTiming},
		{cause: ErrUnsavedState, disturb: c.rollBack, loads: true},
		{cause: ErrUnserializedState, disturb: c.joinLate, loads: true},
	} {
		if fault, err := c.run(t); fault != nil || err != nil {
			return fault, err
		}
	}
	return nil, nil
}

func (c checker) run(t trial) (*FaultError, error) {
	straight, disturbed, err := c.newPair()
	if err != nil {
		return nil, err
	}
	for tick := c.start.Tick; tick < c.end; tick++ {
		want := c.course.frame(tick)
		got, err := c.prepare(t, disturbed, tick)
		if err != nil {
			return nil, err
		}
		wantSum := straight.step(want)
		gotSum, panicked := disturbed.tryStep(got)
		if panicked == "" && wantSum == gotSum && slices.Equal(want.Events, got.Events) {
			continue
		}
		fault := &FaultError{Cause: t.cause, Tick: tick, Want: straight.state(), Got: disturbed.state(), panicked: panicked, loaded: t.loads}
		if t.loads {
			fault.Fields = c.fieldsAfterLoad(t, tick)
			fault.afterLoad = len(fault.Fields) > 0
		}
		if !fault.afterLoad && panicked == "" {
			fault.Fields = append(straight.compare(disturbed, c.Ignore), compareEvents(want.Events, got.Events)...)
		}
		return fault, nil
	}
	return nil, nil
}

// fieldsAfterLoad runs a trial again, and compares the games just before the tick that
// failed. To compare them before every tick would be slow, and would condemn each
// harmless cache.
func (c checker) fieldsAfterLoad(t trial, failed lockstep.Tick) []Difference {
	straight, disturbed, err := c.newPair()
	if err != nil {
		return nil
	}
	for tick := c.start.Tick; ; tick++ {
		got, err := c.prepare(t, disturbed, tick)
		if err != nil {
			return nil
		}
		if tick == failed {
			return straight.compare(disturbed, c.Ignore)
		}
		straight.step(c.course.frame(tick))
		disturbed.step(got)
	}
}

func (c checker) newPair() (straight, disturbed *subject, err error) {
	if straight, err = c.newSubjectAt(c.course.setup(), c.start); err != nil {
		return nil, nil, err
	}
	disturbed, err = c.newSubjectAt(c.course.setup(), c.start)
	return straight, disturbed, err
}

// prepare disturbs s before a tick, and returns the frame for it to step.
func (c checker) prepare(t trial, s *subject, tick lockstep.Tick) (*lockstep.Frame, error) {
	f := c.course.frame(tick)
	if err := t.disturb(s, f); err != nil {
		return nil, fmt.Errorf("before tick %d, the game cannot load what it saved: %w", tick, err)
	}
	return f, nil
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
			s.game.Step(c.course.guess(f.Tick + ahead))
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
	newcomer, err := c.newSubject(c.course.setup())
	if err != nil {
		return err
	}
	*s = *newcomer
	defer clear(state) // as a session reuses the buffer
	return s.states.Restore(state)
}
