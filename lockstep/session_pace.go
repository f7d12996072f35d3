package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/duel"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// standingInterval is how often a player states its standing, from tick 0 on.
	standingInterval = 250 * time.Millisecond
	// frameJitter is how many ticks are allowed for a frame that is delayed or polled late.
	frameJitter = 2.5
)

// pacing is the part of a match that says which tick is due.
type pacing struct {
	cadence pace.Cadence
	passed  float64 // the ticks since the last Update, smoothed
	hitch   pace.Hitch
	pacer   pace.Pacer
	share   duel.Share
	rival   rollback.Watch
	causes  pace.Causes
}

func newPacing(rules *wire.Rules, known *rollback.Knowledge) pacing {
	base := rules.Timebase()
	return pacing{cadence: pace.NewCadence(base), pacer: pace.NewPacer(base), share: duel.NewShare(rules), rival: rollback.NewWatch(known)}
}

// keepPace moves the match on by the time since the last Update.
func (s *Session) keepPace(m *match, elapsed time.Duration) {
	usual := m.cadence.Gap()
	m.passed = m.cadence.Smooth(elapsed)
	m.budget.Passed(elapsed, m.base.Span(m.passed))
	m.share.Expect(m.base.Ticks(s.clock.RTT()))
	if !m.sync.Following() || s.room.phase != Running {
		m.pacer.Stop()
		return
	}
	if s.offline != nil {
		s.keepLocalPace(m)
		return
	}
	s.watchRival(m)

	confirmed := m.base.FirstTick(m.known.Highest())
	hitched := m.pacer.Running() && m.passed > usual+float64(m.rules.Grace)
	if hitched {
		m.causes.Machine(s.now)
		m.hitch.Judge(s.now, &s.clock, m.rules, s.room.origin, confirmed)
	}
	origin := m.hitch.Origin(s.now, &s.clock, m.base, s.room.origin, confirmed)
	goal := pace.Goal{
		Input: m.base.Ticks(s.clock.Arrival(s.now)-origin) + m.cadence.Margin(m.rules.Grace) + s.clock.Spare(),
		Lead:  s.lead(m),
		Delay: s.delay(m),
	}
	if hitched && m.pacer.Stood(m.passed, goal) {
		m.passed = usual
	}
	m.pacer.Move(m.passed, goal)
}

// frameTime returns the ticks from sending an input to having its frame, if nobody is late.
func (s *Session) frameTime(m *match) float64 {
	// The round trip is measured between Updates, so it holds part of a gap already.
	waiting := m.cadence.Margin(m.rules.Grace) - m.cadence.Gap()/2
	return m.base.Ticks(s.clock.RTT()) + waiting + s.clock.Spare()
}

// delay returns the input delay to aim for, in ticks.
func (s *Session) delay(m *match) float64 {
	if s.status.Role == Referee {
		return 0
	}
	trip := m.base.Ticks(s.clock.RTT())
	noGuesses := trip + float64(m.rules.Grace) + frameJitter
	if m.sim.Window == 0 || s.local == 0 && !s.cfg.Delay.set {
		return s.cfg.Delay.within(noGuesses)
	}
	wish := trip / 2
	if !s.cfg.Delay.set {
		wish = usualDelay(m.rules)
	}
	forWindow := s.frameTime(m) + frameJitter - float64(m.sim.Window)
	forSteps := min(m.budget.Need(), noGuesses+max(m.pacer.Lead(), 0))
	delay := s.cfg.Delay.within(max(wish, forWindow, forSteps))
	switch raised := delay >= s.cfg.Delay.within(wish)+1; {
	case raised && forSteps > forWindow:
		m.causes.Machine(s.now)
	case raised:
		m.causes.Network(s.now)
	}
	return delay
}

// sharesRollback reports whether the session takes part in evening out a duel.
func (s *Session) sharesRollback(m *match) bool {
	return !s.cfg.NoFairDuel && !s.cfg.NoPrediction && s.local.Len() == 1 && (m == nil || m.rules.InputSize > 0)
}

// lead returns how many ticks to play ahead for a rival's sake.
func (s *Session) lead(m *match) float64 {
	if !s.sharesRollback(m) {
		return 0
	}
	// A lead must not take prediction past the window, even when the rival is late.
	spare := float64(m.sim.Window) + m.pacer.Delay() - s.frameTime(m) - float64(m.rules.Grace) - frameJitter
	return m.share.Lead(s.now, usualDelay(m.rules), spare)
}

// watchRival measures how late the rival's inputs come, against the local ones that
// have been sent.
func (s *Session) watchRival(m *match) {
	if !m.share.HasRival(s.now) || !m.pacer.Running() || !m.sampler.Started() {
		return
	}
	for seat, info := range s.room.seats {
		if !info.Occupied || s.local.Has(seat) {
			continue
		}
		if turn := m.rival.Change(seat); turn != wire.NoTurn && !info.Lagging {
			m.share.Measure(s.now, float64(m.pacer.InputTick()+1-m.base.FirstTick(turn)), m.pacer.Lead())
		}
		return
	}
}

// sendStanding tells the Sequencer of the session's timing, with a ping. m may be nil.
func (s *Session) sendStanding(m *match) {
	started := s.playing(m) && m.pacer.InputTick() > 0
	if s.local == 0 || s.clock.RTT() == 0 || s.join.Greeting().Version < wire.Version2 || started && s.now < s.standingAt {
		return
	}
	s.standingAt = s.now + standingInterval
	standing := wire.Standing{Trip: s.clock.RTT(), Shares: s.sharesRollback(m), Lateness: s.clock.RTT()}
	if s.playing(m) {
		standing.Lateness = m.base.Span(m.share.Lateness())
		standing.Lead = m.base.Span(m.pacer.Lead())
	}
	s.scratch = standing.Append(s.label().Append(s.scratch[:0]))
	s.join.SendInputs(s.scratch) // in a message of its own, which direct peers are not sent
}

// describePace brings the status's account of timing up to date.
func (s *Session) describePace(m *match) {
	st := &s.status
	st.Pace = m.pacer.Pace()
	st.StepCost = m.budget.Cost()
	st.Delay = int(m.pacer.Delay() + 0.5)
	playing := s.playing(m) && m.sampler.Started() && m.sim.Next() > 0
	if playing {
		st.Delay += int(m.blocked)
	}
	if slowLoop := m.cadence.Gap() > float64(m.rules.Grace)+0.5; slowLoop || m.lag.Losing() {
		m.causes.Machine(s.now)
	}
	if playing && (m.blocked > 0 || m.pacer.Stretched()) {
		m.causes.Network(s.now)
	}
	st.LagCause = LagCause(m.causes.At(s.now))
}
