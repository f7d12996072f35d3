package lockstep

import (
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/command"
	"github.com/stepwire/stepwire/lockstep/internal/evidence"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// catchUpTime is how far behind a step must be to count as catching up.
const catchUpTime = 150 * time.Millisecond

// A match is a Session's state for one match.
type match struct {
	charter *wire.Charter // the first that the session saw; only the eras change
	rules   *wire.Rules
	base    wire.Timebase

	sync    catchup.Client
	known   *rollback.Knowledge
	arrival wire.Record // parses what arrives

	// Unset until there is a game.
	sim     *rollback.Simulation
	runner  *runner
	opening []byte // the state before tick 0, if the game can serialise

	pacer   pace.Pacer
	lag     pace.LagMeter
	target  wire.Tick // how many should have been run
	blocked bool      // by the prediction window

	sampler  pace.Sampler
	sender   pace.Sender
	outboxes []command.Outbox // by seat

	sums       wire.Checksums // not sent yet
	sumsDue    time.Duration
	taken      wire.Snapshot // the latest that the session has vouched for
	upload     link.Upload
	download   link.Download
	downloadAt time.Duration // when its first chunk came
	chase      catchup.Chase
	archive    history.Archive
	desync     *openDesync
	trail      *evidence.Trail // nil if a desync could not be reported
}

// newMatch joins the match in c, in which that many turns are confirmed.
func (s *Session) newMatch(c *wire.Charter, confirmed wire.Turn) *match {
	rules, base := &c.Rules, c.Rules.Timebase()
	m := &match{
		charter: c, rules: rules, base: base, known: rollback.NewKnowledge(rules), arrival: wire.NewRecord(rules),
		pacer: pace.NewPacer(base), sender: pace.NewSender(base),
		outboxes: make([]command.Outbox, rules.Seats), sums: wire.Checksums{Match: c.Match},
	}
	m.sampler = pace.NewSampler(rules, controls{s, m})
	m.sync.Welcome(confirmed)
	return m
}

// disconnect forgets what was agreed with a connection that is gone.
func (m *match) disconnect() {
	m.sync.Disconnect()
	m.pacer.Stop()
	m.sender.Disconnect()
	m.sums.Clear()
	m.upload = link.Upload{}
	m.download = link.Download{}
}

// turnsInState returns the number of turns that the confirmed state depends on.
func (m *match) turnsInState() wire.Turn {
	if m.sim == nil || m.sync.Stateless() {
		return 0
	}
	return m.base.TurnsIn(m.sim.Confirmed())
}

// play does one Update's work on the match.
func (s *Session) play(m *match, elapsed time.Duration) {
	if m.sim == nil {
		s.fail(s.findGame(m))
	}
	if m.sim == nil {
		s.sendInputs(nil)
		return
	}
	if s.join.Welcomed() && !m.sync.Following() && s.clock.Trusted() {
		s.follow(m)
	}
	if m.sync.MustStartOver(s.now, s.room.snapshot) {
		s.fail(s.startOver(m))
	}
	if m.sync.Following() && s.room.phase == Running {
		m.pacer.Move(elapsed, s.clock.Arrival(s.now)-s.room.origin, s.clock.Spare(), s.delay(m))
	} else {
		m.pacer.Stop()
	}
	s.sample(m, elapsed)
	s.sendCommands(m, commandsPerUpdate)
	if s.now >= m.sumsDue {
		s.sendChecksums(m)
	}
	// All of that leaves in one packet, before the steps, which may be slow.
	if s.sendInputs(m) {
		s.transport.Flush()
	}
	if !m.sync.Stateless() {
		s.step(m)
		s.fail(m.sim.Err())
		m.archiveTurns()
	}
	if m.sync.Following() && s.err == nil {
		s.reportEnd(m)
		s.pumpUpload(m)
		s.sendResult(m)
	}
	s.haltIfDue(m)
}

// follow tells the Sequencer where to send frames from.
func (s *Session) follow(m *match) {
	follow := m.sync.Follow(s.now, m.known.TurnsRun())
	follow.Match = m.charter.Match
	follow.CanChecksum = m.sim.States().CanChecksum()
	follow.CanSerialize = m.sim.States().CanSerialize()
	s.follows++
	s.join.Send(follow)
}

// delay returns the input delay to aim for, in ticks.
func (s *Session) delay(m *match) float64 {
	if s.status.Role == Referee {
		return 0
	}
	return s.cfg.Delay.aim(m.rules, m.base.Ticks(s.clock.RTT()), m.sim.Window > 0, s.local != 0)
}

// step runs the simulation as far as the clock and the frames allow.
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
	replayed, fresh := sim.Advance(target, limit, recent)

	next := sim.Next()
	st.Steps = replayed + fresh
	st.LastRollback = replayed
	st.CatchingUp = next < recent
	m.blocked = next < target && next >= reach
	if m.blocked {
		st.Fraction = 1
		if m.sampler.Started() && before > 0 {
			newlyDue, run := target-dueBefore, next-before
			st.StalledTicks += int(min(max(newlyDue-run, 0), target-next))
		}
	}
	// Inputs begin once the player can see the match as it is.
	if !m.sampler.Started() && m.sync.Replayed(m.known.TurnsRun()) && next+sim.MaxSteps >= min(target, reach) {
		m.sampler.Start(m.known.Highest())
	}
	s.jumpIfLosing(m, target-next)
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

// receiveFrames takes in a run of confirmed records.
func (s *Session) receiveFrames(msg []byte) bool {
	frames, ok := wire.ParseFrames(msg)
	m := s.match
	if !ok || m == nil || !s.join.Welcomed() || frames.Label != s.label() {
		return ok
	}
	return frames.Run.Each(&m.arrival, m.rules, func(turn wire.Turn, sealed wire.Sealed) bool {
		if m.known.Wants(turn) {
			s.checkOwnInputs(m, turn, &m.arrival)
			m.known.Confirm(turn, sealed, &m.arrival)
		}
		return true
	})
}
