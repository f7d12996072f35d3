package lockstep

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
)

const (
	// quietTime is how far behind a step must be to count as catching up.
	quietTime = 150 * time.Millisecond
	// progressInterval is how often a session that is behind asks itself whether
	// it is gaining.
	progressInterval = time.Second
)

// A match is a Session's state for one match.
type match struct {
	setup *Setup
	rules *Rules
	base  timebase

	known   *knowledge
	sim     *simulation // nil until there is a game
	pacer   pacer
	sampler sampler
	orders  []orders // by seat
	arrival record   // decodes what arrives

	// With the present Sequencer connection.
	following bool  // it has been asked for frames
	settled   int64 // the turns confirmed at the welcome; no later one has an earlier command
	ordering  bool  // those turns have been run, so commands may be sent
	reported  bool  // it has the result
	sums      checksumBatch
	upload    upload
	download  download

	stateless bool   // the game's state is void until a snapshot comes
	wanted    int64  // the earliest turn that a wanted snapshot may come before, or 0
	opening   []byte // the state before tick 0, if the game can serialise
	taken     snapshot
	desync    *openDesync

	target  int64 // ticks that should have been run
	blocked bool  // by the prediction window
	outrun  bool  // the game steps too slowly
	lag     int64 // in ticks, at checkAt less progressInterval
	checkAt time.Duration
	askedAt time.Duration // for a snapshot
}

func newMatch(setup *Setup, turns int64) *match {
	rules := &setup.Rules
	return &match{
		setup: setup, rules: rules, base: rules.timebase(), known: newKnowledge(rules), settled: turns,
		pacer: pacer{base: rules.timebase()}, sampler: newSampler(rules),
		orders: make([]orders, rules.Seats), arrival: newRecord(rules),
	}
}

// disconnect forgets what was agreed with a connection that is gone.
func (m *match) disconnect() {
	m.following, m.ordering, m.reported, m.pacer.locked = false, false, false, false
	m.upload, m.download, m.sums.data, m.sampler.acked = upload{}, download{}, m.sums.data[:0], 0
}

// turnsRun returns the number of turns that the confirmed state depends on.
func (m *match) turnsRun() int64 {
	if m.sim == nil || m.stateless {
		return 0
	}
	return m.base.turnsIn(m.sim.confirmed)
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
	m.sim = newSimulation(game, states, m.setup, m.known, &s.cfg, &s.status.Stats)
	m.sim.onConfirm = func(f *Frame, r *record) { s.confirmed(m, f, r) }
	if states.CanSerialize() {
		states.Save(0)
		m.opening = states.Append(nil, 0)
	}
	if s.room.snapshot > 0 && states.CanSerialize() && s.cfg.JumpAfter >= 0 && m.base.firstTick(s.room.snapshot) < m.sim.stopAt {
		m.stateless, m.wanted = true, s.room.snapshot
	}
	if s.cfg.OnStart != nil {
		s.cfg.OnStart(m.setup.clone())
	}
	return nil
}

// findGame sets the game that the application has supplied ahead, if it has.
func (s *Session) findGame(m *match) error {
	if s.game != nil {
		switch states := rollback.NewStates(s.game); {
		case !s.gameUsed:
			err := s.SetGame(s.game)
			s.gameUsed, s.gameStart = true, m.opening
			return err
		case states.CanSerialize():
			if err := states.Restore(s.gameStart); err != nil {
				return fmt.Errorf("resetting the game for a rematch: %w", err)
			}
			return s.SetGame(s.game)
		}
		s.game = nil
	}
	if s.cfg.NewGame == nil {
		return nil
	}
	game, err := s.cfg.NewGame(m.setup.clone())
	if err != nil {
		return fmt.Errorf("building the game: %w", err)
	}
	return s.SetGame(game)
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
	if s.welcomed && !m.following && s.clock.samples >= clockTrust {
		s.follow(m)
	}
	if m.following && m.stateless && s.room.snapshot == 0 && s.now-m.askedAt > startOverTime {
		s.fail(s.startOver(m))
	}
	if m.following && s.room.phase == Running {
		m.pacer.move(elapsed, s.now+s.clock.offset-s.room.origin, s.clock.spare(), s.delay(m))
	} else {
		m.pacer.locked = false
	}
	s.sample(m, elapsed)
	if m.following {
		s.sendCommands(m)
		if s.now >= m.sums.sendAt {
			s.sendChecksums(m)
		}
	}
	// All of that leaves in one packet, before the steps, which may be slow.
	if s.sendInputs(m) {
		s.transport.Flush()
	}
	if !m.stateless {
		s.step(m)
		s.fail(m.sim.err)
	}
	if m.following && s.err == nil {
		s.report(m)
	}
	s.pursueDesync(m)
}

// follow tells the Sequencer where to send frames from.
func (s *Session) follow(m *match) {
	m.following = true
	s.follows++
	if m.stateless {
		m.askedAt = s.now
	}
	f := follow{m.known.used, m.wanted, m.stateless, m.sim.states.CanChecksum(), m.sim.states.CanSerialize()}
	s.stream.send(f.encode(s.about(kindFollow)))
}

// delay returns the input delay to aim for, in ticks.
func (s *Session) delay(m *match) float64 {
	d, trip := s.cfg.Delay, m.base.ticks(s.clock.rtt)
	// The frame for a tick comes a round trip after its input was sent, and up
	// to the grace later; the rest allows for jitter and for polling.
	cover := trip + float64(m.rules.Grace) + 2.5
	switch {
	case s.greeting.role == Referee:
		return 0
	case !d.set && m.sim.window > 0 && s.local != 0:
		return float64(m.rules.scaled(2))
	case !d.set:
		return cover
	case m.sim.window > 0:
		cover = trip / 2
	}
	return max(float64(d.least), min(cover, float64(d.most)))
}

// step runs the simulation as far as the clock and the frames allow.
func (s *Session) step(m *match) {
	sim, st := m.sim, &s.status
	before, dueBefore, limit := sim.line.Next(), m.target, int64(noTurn)
	switch {
	case s.room.phase == Paused || s.room.phase == Ended:
		limit = m.base.firstTick(s.room.turns)
		m.target, st.Fraction = limit, 1
	case m.pacer.locked:
		m.target, st.Fraction = m.pacer.target()
	}
	if s.local == 0 {
		// With no input of its own to show, a spectator gains nothing by guessing.
		limit = min(limit, sim.knownTicks())
	}
	target, reach := min(m.target, sim.last()), min(sim.reach(), limit)

	present := target
	if m.sampler.live {
		present = min(target, reach)
	}
	sim.quietTill = present - int64(math.Ceil(m.base.ticks(quietTime)))
	replayed, fresh := sim.advance(target, limit)
	st.Steps, st.LastRollback = replayed+fresh, replayed

	next := sim.line.Next()
	st.CatchingUp = next < sim.quietTill
	m.blocked = next < target && next >= reach
	if m.blocked {
		st.Fraction = 1
		if m.sampler.live && before > 0 {
			st.StalledTicks += int(min(max(target-dueBefore-(next-before), 0), target-next))
		}
	}
	if !m.sampler.live && m.following && m.known.used >= m.settled && next+sim.maxSteps >= min(target, reach) {
		m.sampler.start(m.known)
	}
	s.checkProgress(m, target-next)
}

// checkProgress asks for a snapshot if the game is far behind and not gaining.
func (s *Session) checkProgress(m *match, lag int64) {
	if s.now < m.checkAt {
		return
	}
	backlog := m.sim.knownTicks()-m.sim.line.Next() > m.sim.maxSteps
	m.outrun = backlog && m.lag > 0 && lag >= m.lag
	m.lag, m.checkAt = 0, s.now+progressInterval
	if backlog {
		m.lag = lag
	}
	jumpAfter := cmp.Or(s.cfg.JumpAfter, 3*time.Second)
	canJump := jumpAfter > 0 && m.following && m.sim.states.CanSerialize() && m.target < m.sim.last()
	if m.outrun && canJump && m.base.duration(lag) > jumpAfter && (m.wanted == 0 || s.now-m.askedAt > snapshotPatience) {
		m.wanted, m.askedAt = m.known.highest, s.now
		s.follow(m)
	}
}

// receiveFrames takes in a run of confirmed records.
func (s *Session) receiveFrames(msg []byte) bool {
	in, m := codec.NewReader(msg), s.match
	l, turn := readLabel(&in), in.Index()
	if m == nil || !s.welcomed || l != s.label() {
		return in.Err() == nil
	}
	for ; in.Len() > 0; turn++ {
		if sealed := m.arrival.readSealed(&in, m.rules); sealed != nil && m.known.wants(turn) {
			s.checkOwnInputs(m, turn, &m.arrival)
			m.known.confirm(turn, sealed, &m.arrival)
		}
	}
	return in.Err() == nil
}

func (s *Session) label() label { return label{s.status.Match, s.greeting.epoch.Number} }
