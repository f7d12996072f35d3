package lockstep

import (
	"cmp"
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
)

// A simulation runs a game over what is known: it predicts, rolls back, and
// confirms. Its invariant is that the ticks from confirmed to the timeline's
// next were run on the records in turns, and number at most window.
type simulation struct {
	game   Stepper
	states *rollback.States
	known  *knowledge
	rules  *Rules
	base   timebase
	stats  *Stats
	// onConfirm hears of each confirmed tick, while the state after it is in
	// slot(tick+1) if needsState said so.
	onConfirm func(f *Frame, r *record)

	window, extra, maxSteps int64
	stopAt                  int64 // noTurn if none

	line      rollback.Timeline[int64]
	first     int64 // the tick that the game was started or restored at
	confirmed int64
	quietTill int64 // steps below this tick are catching up
	told      int64 // events below this tick are confirmed, though a snapshot may go back before it
	overAt    int64 // the first tick whose latest step called Frame.End, or noTurn

	turns   []usedTurn // a ring
	built   int64      // turns below have been put in the ring
	scratch record
	saved   []int64 // the tick that each slot's state comes before, or -1
	frame   Frame
	events  eventBook
	err     error
}

// A usedTurn is a record as the game last saw it.
type usedTurn struct {
	record
	guessed bool // it was first run on a guess that has not yet proved wrong
}

func newSimulation(game Stepper, states *rollback.States, setup *Setup, known *knowledge, cfg *Config, stats *Stats) *simulation {
	rules := &setup.Rules
	s := &simulation{
		game: game, states: states, known: known, rules: rules, base: rules.timebase(), stats: stats,
		window: cfg.window(rules), extra: int64(cfg.ExtraRollback),
		maxSteps: int64(cmp.Or(cfg.MaxSteps, rules.scaled(16))), stopAt: cmp.Or(int64(cfg.StopAt), noTurn),
		scratch: newRecord(rules), frame: Frame{Seed: setup.Seed, Inputs: make([]Input, rules.Seats)},
	}
	span := s.window + s.extra + 2
	for range span + 1 {
		s.turns = append(s.turns, usedTurn{record: newRecord(rules)})
	}
	s.events = eventBook{report: cfg.OnEvent, ticks: make([][]Event, span)}
	if cfg.SaveConfirmedOnly || s.window+s.extra == 0 {
		span = 1
	}
	s.saved = make([]int64, span)
	s.restart(0, &s.scratch)
	return s
}

func (s *simulation) turn(turn int64) *usedTurn {
	n := int64(len(s.turns))
	return &s.turns[(turn+n)%n]
}

func (s *simulation) slot(tick int64) int { return int(tick % int64(len(s.saved))) }

// sparse reports whether only confirmed states are saved.
func (s *simulation) sparse() bool { return len(s.saved) == 1 }

// restart declares that the game is in the state before turn, which follows last.
func (s *simulation) restart(turn int64, last *record) {
	s.cancelFrom(s.confirmed)
	s.first = s.base.firstTick(turn)
	s.confirmed, s.built, s.overAt = s.first, turn, noTurn
	s.line.Reset(s.first)
	s.turn(turn - 1).repeat(last)
	for i := range s.saved {
		s.saved[i] = -1
	}
}

func (s *simulation) cancelFrom(tick int64) {
	for ; tick < s.line.Next(); tick++ {
		s.events.settle(tick, Cancelled)
	}
}

// last returns the number of ticks that will ever be run, or noTurn.
func (s *simulation) last() int64 {
	if s.known.end == noTurn {
		return s.stopAt
	}
	return min(s.stopAt, s.base.firstTick(s.known.end))
}

func (s *simulation) done() bool { return s.confirmed >= s.last() }

// knownTicks returns the number of ticks whose frames have all arrived.
func (s *simulation) knownTicks() int64 { return s.base.firstTick(s.known.have) }

// reach returns the number of ticks that can be run on what is known. Nothing
// is guessed before turn 0 says who is playing.
func (s *simulation) reach() int64 {
	if s.known.have == 0 {
		return 0
	}
	return s.knownTicks() + s.window
}

// advance steps towards target, and unwinds what was predicted beyond limit.
// It counts the steps that it ran.
func (s *simulation) advance(target, limit int64) (replayed, fresh int) {
	s.revise()
	for s.confirmed < min(s.line.Valid(), s.knownTicks()) {
		s.events.settle(s.confirmed, Confirmed)
		s.confirm(s.fill(s.confirmed))
	}

	next := s.line.Next()
	until := max(next, min(target, s.reach(), next+s.maxSteps))
	until = max(s.confirmed, min(until, limit, s.last()))
	s.cancelFrom(until)
	if s.extra > 0 && until > next {
		floor := s.first
		if s.sparse() {
			floor = s.confirmed
		}
		s.line.Invalidate(max(next-s.extra, floor))
	}
	replayed, fresh = s.line.Run(s, until)
	s.built = min(s.built, max(s.base.turnsIn(until), s.known.used))

	if replayed > 0 {
		s.stats.Rollbacks++
		s.stats.ReplayedTicks += replayed
		s.stats.RollbackMax = max(s.stats.RollbackMax, replayed)
	}
	return replayed, fresh
}

// revise compares the turns that have been run with what is known now.
func (s *simulation) revise() {
	wrongBefore := false
	for turn := max(s.known.touched, s.base.turnsIn(s.confirmed)); turn < s.built; turn++ {
		used := s.turn(turn)
		s.known.guess(&s.scratch, &s.turn(turn-1).record, turn)
		wrong := !s.scratch.stepsLike(&used.record)
		if wrong {
			s.line.Invalidate(s.base.firstTick(turn))
		}
		if wrong && !wrongBefore && used.guessed {
			used.guessed = false
			s.stats.Mispredictions++
		}
		wrongBefore = wrong
		s.scratch, used.record = used.record, s.scratch
	}
	s.known.touched = noTurn
	if s.sparse() && s.confirmed < s.knownTicks() {
		s.line.Invalidate(s.confirmed)
	}
}

// Restore implements rollback.Simulation.
func (s *simulation) Restore(tick int64) int64 {
	if s.sparse() {
		tick = s.confirmed
	}
	if err := s.states.Load(s.slot(tick)); err != nil && s.err == nil {
		s.err = fmt.Errorf("the game could not load the state that it saved before tick %d: %w", tick, err)
	}
	return tick
}

// Step implements rollback.Simulation.
func (s *simulation) Step(tick int64, replay bool) {
	if s.err != nil {
		return
	}
	if turn := s.base.turnOf(tick); turn == s.built {
		used := s.turn(turn)
		used.guessed = !s.known.guess(&used.record, &s.turn(turn-1).record, turn)
		if used.guessed {
			s.stats.Predictions++
		}
		s.built++
	}
	repeated := tick < s.confirmed // by Config.ExtraRollback
	final := tick == s.confirmed && tick < s.knownTicks()
	saveAll := !s.sparse() && (!final || s.extra > 0)
	if tick == s.confirmed && (saveAll || !final) && s.saved[s.slot(tick)] != tick {
		s.save(tick)
	}

	f, r := s.fill(tick)
	f.Timing = Timing{Predicted: !final && !repeated, Rollback: replay, CatchUp: tick < s.quietTill}
	s.game.Step(f)
	if tick <= s.overAt {
		if s.overAt = noTurn; f.over {
			s.overAt = tick
		}
	}
	if saveAll || final && s.needsState(tick, r) {
		s.save(tick + 1)
	} else if !s.sparse() {
		s.saved[s.slot(tick+1)] = -1
	}
	if s.events.report != nil && tick >= s.told {
		s.events.revise(f, final)
	}
	if final {
		s.confirm(f, r)
	}
}

func (s *simulation) fill(tick int64) (*Frame, *record) {
	turn := s.base.turnOf(tick)
	r := &s.turn(turn).record
	r.fill(&s.frame, s.base, tick, s.turn(turn-1).present)
	return &s.frame, r
}

func (s *simulation) save(tick int64) {
	s.states.Save(s.slot(tick))
	s.saved[s.slot(tick)] = tick
}

func (s *simulation) confirm(f *Frame, r *record) {
	s.confirmed++
	s.told = max(s.told, s.confirmed)
	s.known.used = s.base.turnOf(s.confirmed)
	f.Events, f.over, f.Timing = f.Events[:0], false, Timing{CatchUp: int64(f.Tick) < s.quietTill}
	s.onConfirm(f, r)
}

// checksumDue reports whether the rules ask for a checksum after tick.
func (s *simulation) checksumDue(tick int64) bool {
	return s.rules.ChecksumInterval > 0 && (tick+1)%int64(s.rules.ChecksumInterval) == 0
}

// snapshotDue reports whether r asks for a snapshot after tick.
func (s *simulation) snapshotDue(tick int64, r *record) bool {
	return r.flags&flagSnapshot != 0 && s.base.turnOf(tick+1) != s.base.turnOf(tick) && s.states.CanSerialize()
}

func (s *simulation) needsState(tick int64, r *record) bool {
	return s.states.CanChecksum() && (s.checksumDue(tick) || tick+1 == s.last()) || s.snapshotDue(tick, r)
}
