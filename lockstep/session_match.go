package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/budget"
	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/command"
	"github.com/stepwire/stepwire/lockstep/internal/evidence"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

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

	pacing
	stepping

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
		stepping: stepping{budget: budget.New(base.Duration(1), s.cfg.StepBudget)}, sender: pace.NewSender(base),
		outboxes: make([]command.Outbox, rules.Seats), sums: wire.Checksums{Match: c.Match},
	}
	m.pacing = newPacing(rules, m.known)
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
	s.prepare(m)
	if m.sim == nil {
		s.sendInputs(nil)
		return
	}
	if m.sync.MustStartOver(s.now, s.room.snapshot) {
		s.fail(s.startOver(m))
	}
	s.keepPace(m, elapsed)
	s.sample(m, elapsed)
	s.sendCommands(m, commandsPerUpdate)
	if s.now >= m.sumsDue {
		s.sendChecksums(m)
	}
	// All of that leaves in one packet, before the steps, which may be slow.
	if s.sendInputs(m) {
		s.transport.Flush()
		s.repeatInputs(m)
	}
	if s.offline != nil {
		s.offline.inbox.Drain(s.onMessage) // the frames of those inputs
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

// prepare finds the match's game, and asks for frames once the session can play them.
func (s *Session) prepare(m *match) {
	if m.sim == nil {
		s.fail(s.findGame(m))
	}
	knowsTheTime := s.clock.Trusted() || s.offline != nil
	if m.sim != nil && s.join.Welcomed() && !m.sync.Following() && knowsTheTime {
		s.follow(m)
	}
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
