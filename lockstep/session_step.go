package lockstep

import (
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/budget"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// catchUpTime is how far behind a step must be to count as catching up.
const catchUpTime = 150 * time.Millisecond

// stepping is the part of a match that says how many steps an Update runs.
type stepping struct {
	budget  budget.Budget
	lag     pace.LagMeter
	target  wire.Tick // how many should have been run
	blocked wire.Tick // of those, how many the prediction window holds back
}

// step runs the simulation as far as the clock, the frames and the budget allow.
func (s *Session) step(m *match) {
	defer s.reportCrash(m)
	sim, st := m.sim, &s.status
	before, dueBefore := sim.Next(), m.target
	limit := s.aim(m)
	target, reach := min(m.target, sim.Last()), min(sim.Reach(), limit)

	// A player who is only waiting for frames is not behind. One who has just joined is.
	present := target
	if m.sampler.Started() {
		present = min(target, reach)
	}
	recent := present - wire.Tick(math.Ceil(m.base.Ticks(catchUpTime)))
	began := s.cfg.clock()
	replayed, fresh := sim.Advance(target, limit, recent, s.plan(m))
	took := s.cfg.clock().Sub(began)

	next := sim.Next()
	left := max(min(target, reach)-next, 0)
	m.budget.Did(budget.Work{
		Replayed: replayed, Fresh: fresh, Left: int(left), Took: took,
		Delay:    m.pacer.Delay() + float64(max(dueBefore-before, 0)),
		Lateness: s.frameTime(m) + max(m.pacer.Lead(), 0),
	})
	if m.pacer.FellBehind(left) {
		m.target, st.Fraction = m.pacer.Target()
	}
	st.Steps = replayed + fresh
	st.LastRollback = replayed
	st.CatchingUp = next < recent
	m.blocked = 0
	if next < target && next >= reach {
		m.blocked = target - next
		st.Fraction = 1
		if m.sampler.Started() && before > 0 {
			st.StalledTicks += int(min(max(target-dueBefore, 0), m.blocked))
		}
	}
	// Inputs begin once the player can see the match as it is.
	if !m.sampler.Started() && m.sync.Replayed(m.known.TurnsRun()) && next+sim.MaxSteps >= min(target, reach) {
		m.sampler.Start(m.known.Highest())
	}
	s.jumpIfLosing(m, target-next)
}

// plan returns what this Update may spend on steps. Those who have no inputs to lose
// go as fast as they may while they have nothing current to show. So does a local match,
// which has no rollbacks to spread.
func (s *Session) plan(m *match) budget.Plan {
	if !m.sampler.Started() || s.local == 0 && s.status.CatchingUp || s.status.Role == Referee || s.offline != nil {
		return budget.Unbounded
	}
	delay := budget.Settled
	switch {
	case s.cfg.Delay.fixed():
		delay = budget.Fixed
	case m.pacer.Growing():
		delay = budget.Growing
	}
	return m.budget.Plan(min(m.cadence.Gap(), max(m.passed, 1)), delay)
}

// aim sets how many ticks should have been run, and returns how many may be.
func (s *Session) aim(m *match) (limit wire.Tick) {
	limit = wire.NoTick
	switch {
	case s.room.phase == Paused || s.room.phase == Ended:
		limit = m.base.FirstTick(s.room.turns)
		m.target = limit
		s.status.Fraction = 1
	case m.pacer.Running():
		m.target, s.status.Fraction = m.pacer.Target()
	}
	if s.local == 0 {
		// With no input of its own to show, a spectator gains nothing by guessing.
		limit = min(limit, m.sim.Known())
	}
	return limit
}
