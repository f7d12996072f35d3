package rollback

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/budget"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Step is one tick as a Game is given it. It is valid during the call.
type Step struct {
	Tick   wire.Tick
	Record *wire.Record // of the tick's turn
	Before wire.Seats   // present in the turn before

	Predicted bool // it rests on a guess
	Replay    bool // the tick has been run before
	CatchUp   bool // the tick is long past
	Final     bool // it is run on its confirmed record, so Confirm follows at once
}

// A Game is what a Simulation drives.
type Game interface {
	// Step runs a tick.
	Step(s *Step)
	// Confirm hears of each confirmed tick, once and in order. Unless it is Final,
	// the tick was run earlier on a guess that has proved right. The Simulation's
	// Checksum and AppendState give the state after it, if they are due.
	Confirm(s *Step)
	// Cancel hears of a predicted tick that is undone, and is not run again for now.
	Cancel(tick wire.Tick)
}

// Options are lockstep.Config's choices, with their defaults filled in.
type Options struct {
	Window, ExtraRollback, MaxSteps wire.Tick
	StopAt                          wire.Tick // NoTick for none
	SaveConfirmedOnly               bool
}

// Stats are lockstep.Stats' counts of the same names.
type Stats struct {
	Rollbacks, RollbackMax, ReplayedTicks int
	Predictions, Mispredictions           int
}

// A Simulation runs a game over what is known: it predicts, rolls back, and
// confirms. Its invariant is that the ticks from confirmed to the timeline's
// next were run on the records in turns, and number at most the window.
type Simulation struct {
	Options
	game   Game
	states *States
	known  *Knowledge
	rules  *wire.Rules
	base   wire.Timebase
	stats  *Stats

	line      Timeline[wire.Tick]
	first     wire.Tick // where the game was started or restored
	confirmed wire.Tick
	recent    wire.Tick // steps below it are catching up

	turns   []usedTurn // a ring
	built   wire.Turn  // the turns below have been put in the ring
	scratch wire.Record
	saved   []wire.Tick // that each slot's state comes before, or NoTick
	step    Step
	err     error
}

// A usedTurn is a record as the game last saw it.
type usedTurn struct {
	wire.Record
	guessed bool // it was first run on a guess that has not yet proved wrong
}

// NewSimulation starts a game that is in its state before tick 0. It adds to stats.
func NewSimulation(game Game, states *States, known *Knowledge, opts Options, stats *Stats) *Simulation {
	rules := known.rules
	s := &Simulation{
		Options: opts, game: game, states: states, known: known, rules: rules, base: rules.Timebase(), stats: stats,
		scratch: wire.NewRecord(rules),
	}
	for range opts.Span() + 1 {
		s.turns = append(s.turns, usedTurn{Record: wire.NewRecord(rules)})
	}
	slots := opts.Span()
	if opts.SaveConfirmedOnly || opts.Window+opts.ExtraRollback == 0 {
		slots = 1
	}
	s.saved = make([]wire.Tick, slots)
	s.standBefore(0, &s.scratch)
	return s
}

// Span returns more than the number of ticks that can be open to change at once.
func (o Options) Span() wire.Tick { return o.Window + o.ExtraRollback + 2 }

// Err returns the first error with which the game refused a state that it saved.
func (s *Simulation) Err() error { return s.err }

// Next returns the next tick to run.
func (s *Simulation) Next() wire.Tick { return s.line.Next() }

// Confirmed returns the number of ticks that are final.
func (s *Simulation) Confirmed() wire.Tick { return s.confirmed }

// Known returns the number of ticks whose records have all arrived.
func (s *Simulation) Known() wire.Tick { return s.base.FirstTick(s.known.complete) }

// Reach returns the number of ticks that can be run on what is known. Nothing
// is guessed before turn 0 says who is playing.
func (s *Simulation) Reach() wire.Tick {
	if s.known.complete == 0 {
		return 0
	}
	return s.Known() + s.Window
}

// Last returns the number of ticks that will ever be run, or NoTick.
func (s *Simulation) Last() wire.Tick {
	if s.known.end == wire.NoTurn {
		return s.StopAt
	}
	return min(s.StopAt, s.base.FirstTick(s.known.end))
}

// Done reports whether the last tick is confirmed.
func (s *Simulation) Done() bool { return s.confirmed >= s.Last() }

// Advance steps towards target as far as plan allows, and unwinds what was predicted
// beyond limit. Ticks below recent count as catching up. It returns how many steps it ran.
func (s *Simulation) Advance(target, limit, recent wire.Tick, plan budget.Plan) (replayed, fresh int) {
	s.recent = recent
	next, reach := s.line.Next(), s.Reach()
	if putOff := plan.Trial && s.ExtraRollback == 0 && s.confirmed < next && next <= min(limit, s.Last()); putOff {
		reach = min(reach, s.confirmed+s.Window)
	} else {
		s.settle()
	}

	allowed := min(s.MaxSteps, wire.Tick(plan.Fresh(int(next-s.line.Valid()))))
	until := max(next, min(target, reach, next+allowed))
	until = max(s.confirmed, min(until, limit, s.Last()))
	s.cancelFrom(until)
	if s.ExtraRollback > 0 && until > next {
		s.line.Invalidate(max(next-s.ExtraRollback, s.oldestSaved()))
	}
	replayed, fresh = s.line.Run(s, until)
	s.built = min(s.built, max(s.base.TurnsIn(until), s.known.turnsRun))

	if replayed > 0 {
		s.stats.Rollbacks++
		s.stats.ReplayedTicks += replayed
		s.stats.RollbackMax = max(s.stats.RollbackMax, replayed)
	}
	return replayed, fresh
}

// settle finds the first tick that was run on a wrong guess, and confirms those
// before it whose records have come.
func (s *Simulation) settle() {
	s.revise()
	for s.confirmed < min(s.line.Valid(), s.Known()) {
		s.confirm(s.describe(s.confirmed))
	}
}

// CancelPredictions tells the game that no predicted tick will be confirmed.
func (s *Simulation) CancelPredictions() { s.cancelFrom(s.confirmed) }

func (s *Simulation) cancelFrom(tick wire.Tick) {
	for ; tick < s.line.Next(); tick++ {
		s.game.Cancel(tick)
	}
}

func (s *Simulation) turn(turn wire.Turn) *usedTurn {
	n := wire.Turn(len(s.turns))
	return &s.turns[(turn+n)%n]
}

// revise compares the turns that have been run with what is known now.
func (s *Simulation) revise() {
	wrongBefore := false
	for turn := max(s.known.touched, s.base.TurnsIn(s.confirmed)); turn < s.built; turn++ {
		used := s.turn(turn)
		s.known.guess(&s.scratch, &s.turn(turn-1).Record, turn)
		wrong := !s.scratch.StepsLike(&used.Record)
		if wrong {
			s.line.Invalidate(s.base.FirstTick(turn))
		}
		if wrong && !wrongBefore && used.guessed {
			used.guessed = false
			s.stats.Mispredictions++
		}
		wrongBefore = wrong
		s.scratch, used.Record = used.Record, s.scratch
	}
	s.known.touched = wire.NoTurn
	if s.oneSlot() && s.confirmed < s.Known() {
		s.line.Invalidate(s.confirmed) // the saved state must move up
	}
}

// Restore implements Rewindable.
func (s *Simulation) Restore(tick wire.Tick) wire.Tick {
	if s.oneSlot() {
		tick = s.confirmed
	}
	if err := s.states.Load(s.slot(tick)); err != nil && s.err == nil {
		s.err = fmt.Errorf("the game could not load the state that it saved before tick %d: %w", tick, err)
	}
	return tick
}

// Step implements Rewindable.
func (s *Simulation) Step(tick wire.Tick, replay bool) {
	if s.err != nil {
		return
	}
	if turn := s.base.TurnOf(tick); turn == s.built {
		used := s.turn(turn)
		used.guessed = !s.known.guess(&used.Record, &s.turn(turn-1).Record, turn)
		if used.guessed {
			s.stats.Predictions++
		}
		s.built++
	}
	step := s.describe(tick)
	step.Replay = replay
	step.Final = tick == s.confirmed && tick < s.Known()
	step.Predicted = !step.Final && tick >= s.confirmed // ExtraRollback repeats confirmed ticks

	s.saveBefore(step)
	s.game.Step(step)
	s.saveAfter(step)
	if step.Final {
		s.confirm(step)
	}
}

func (s *Simulation) describe(tick wire.Tick) *Step {
	turn := s.base.TurnOf(tick)
	s.step = Step{Tick: tick, Record: &s.turn(turn).Record, Before: s.turn(turn - 1).Present, CatchUp: tick < s.recent}
	return &s.step
}

func (s *Simulation) confirm(step *Step) {
	s.confirmed++
	s.known.turnsRun = s.base.TurnOf(s.confirmed)
	s.game.Confirm(step)
}
