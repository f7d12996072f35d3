package lockstep

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A givenGame is the game that NewSession was given, which plays every match.
type givenGame struct {
	game    Stepper // nil if there was none, or it cannot be used again
	used    bool
	opening []byte // its state before tick 0, which each of its matches shares
}

// SetGame gives the session its game for the present match, when the status
// says WaitGame. The game must be in its state before tick 0.
func (s *Session) SetGame(game Stepper) error {
	m := s.match
	switch {
	case m == nil:
		return fmt.Errorf("%w: wait for Setup before SetGame", ErrNotRunning)
	case m.sim != nil:
		return fmt.Errorf("%w: this match has its game already", ErrNotAllowed)
	case game == nil:
		return fmt.Errorf("%w: the game is nil", ErrInvalidConfig)
	}
	states, err := s.cfg.statesOf(game)
	if err != nil {
		return err
	}
	s.startGame(m, game, states, states.Serialize())
	return nil
}

// findGame sets the game that the application has supplied ahead, if it has.
func (s *Session) findGame(m *match) error {
	if g := &s.given; g.game != nil {
		states := rollback.NewStates(g.game)
		switch {
		case !g.used:
			g.used = true
			g.opening = states.Serialize()
		case !states.CanSerialize():
			g.game = nil
			return s.findGame(m)
		default:
			if err := states.Restore(g.opening); err != nil {
				return fmt.Errorf("resetting the game for a rematch: %w", err)
			}
		}
		s.startGame(m, g.game, states, g.opening)
		return nil
	}
	if s.cfg.NewGame == nil {
		return nil
	}
	game, err := s.cfg.NewGame(setupOf(m.charter))
	if err != nil {
		return fmt.Errorf("building the game: %w", err)
	}
	return s.SetGame(game)
}

func (s *Session) startGame(m *match, game Stepper, states *rollback.States, opening []byte) {
	opts := s.cfg.simulation(m.rules)
	m.opening = opening
	m.runner = &runner{
		game: game, base: m.base, overAt: wire.NoTick,
		frame:     Frame{Seed: m.charter.Seed, Inputs: make([]Input, m.rules.Seats)},
		events:    eventBook{report: s.cfg.OnEvent, ticks: make([][]Event, opts.Span())},
		onConfirm: func(f *Frame, step *rollback.Step) { s.confirmed(m, f, step) },
	}
	if s.cfg.Predict != nil {
		m.known.Predict = func(turn wire.Turn, seat int, input []byte) {
			if !s.local.Has(seat) {
				s.cfg.Predict(Tick(m.base.FirstTick(turn)), seat, input)
			}
		}
	}
	m.sim = rollback.NewSimulation(m.runner, states, m.known, opts, &s.rollbacks)
	s.startTrail(m, 0, opening)
	s.joinFromSnapshot(m)
	if s.cfg.OnStart != nil {
		s.cfg.OnStart(setupOf(m.charter))
	}
}

// A runner is the application's game as a rollback.Simulation sees it. It turns
// steps into Frames, and follows what they emit.
type runner struct {
	game      Stepper
	base      wire.Timebase
	frame     Frame
	events    eventBook
	onConfirm func(f *Frame, step *rollback.Step)

	reported wire.Tick // events below it are confirmed, though a repair may run those ticks again
	overAt   wire.Tick // the first whose latest step called Frame.End, or NoTick
	stepping bool      // in the game's Step, and afterwards if that panicked
}

// Step implements rollback.Game.
func (r *runner) Step(step *rollback.Step) {
	f := &r.frame
	f.fill(r.base, step.Tick, step.Record, step.Before)
	f.Timing = Timing{Predicted: step.Predicted, Rollback: step.Replay, CatchUp: step.CatchUp}
	r.stepping = true
	r.game.Step(f)
	r.stepping = false
	if step.Tick <= r.overAt {
		r.overAt = wire.NoTick
		if f.over {
			r.overAt = step.Tick
		}
	}
	if r.events.report != nil && step.Tick >= r.reported {
		r.events.revise(f, step.Final)
	}
}

// Confirm implements rollback.Game.
func (r *runner) Confirm(step *rollback.Step) {
	f := &r.frame
	if step.Final {
		f.forgetStep()
	} else {
		r.events.settle(Tick(step.Tick), Confirmed)
		f.fill(r.base, step.Tick, step.Record, step.Before)
	}
	f.Timing.CatchUp = step.CatchUp
	r.reported = max(r.reported, step.Tick+1)
	r.onConfirm(f, step)
}

// Cancel implements rollback.Game.
func (r *runner) Cancel(tick wire.Tick) { r.events.settle(Tick(tick), Cancelled) }

// unconfirmFrom lets the events from tick on be reported again, because the match
// has gone differently from there.
func (r *runner) unconfirmFrom(tick wire.Tick) { r.reported = min(r.reported, tick) }
