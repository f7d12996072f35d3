package lockstep

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/stepwire/stepwire/lockstep/internal/evidence"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	defaultDesyncMemory = 32 << 20

	// cheapState is the most that a game is asked to serialise on every tick for the trail
	// alone. Package snapshot takes about 25 µs for so much.
	cheapState = 8 << 10
)

// A desyncCase is what a Session knows of its latest desync. It outlasts the match.
type desyncCase struct {
	*evidence.Case
	charter *wire.Charter
	seats   wire.Seats
}

// WriteDesyncReport writes what the session knows of its latest desync, for
// locksteptest.Explain: the last seconds of play, and its state after the first bad tick.
// If there was no majority, it usually has the other side's state too.
//
// Call it after a [*DesyncError], or on or after a [Desync] notice. The game must be able
// to serialise. A report holds the match's set-up, inputs and commands, and no chat or keys.
func (s *Session) WriteDesyncReport(w io.Writer) error {
	c := s.desyncCase
	if c == nil {
		return errors.New("there is no desync to report: none has happened, the game cannot serialise, or Config.DesyncMemory is negative")
	}
	report := evidence.Report[Setup, *Frame]{Setup: setupOf(c.charter), Seats: c.seats, Tick: c.Tick}
	if c.Before != nil {
		report.Start = &c.Start
		report.Frames = c.frames()
	}
	if c.After != nil {
		report.Ours = append(report.Ours, *c.After)
	}
	if c.Theirs != nil {
		report.Theirs = append(report.Theirs, *c.Theirs)
		if c.After == nil || c.After.Tick != c.Ours.Tick {
			report.Ours = append(report.Ours, *c.Ours)
		}
	}
	return report.Write(w)
}

func (c *desyncCase) frames() (frames []evidence.ReportedFrame[*Frame]) {
	rules := &c.charter.Rules
	record, f := wire.NewRecord(rules), Frame{Seed: c.charter.Seed, Inputs: make([]Input, rules.Seats)}
	for i, step := range c.Steps {
		record.Load(step.Record, rules)
		f.fill(rules.Timebase(), c.Start.Tick+wire.Tick(i), &record, step.Before)
		frames = append(frames, evidence.ReportedFrame[*Frame]{Frame: f.Clone(), Checksum: step.Checksum})
	}
	return frames
}

// startTrail begins the trail anew, at the state before tick, if the match can desync
// and the game can show how.
func (s *Session) startTrail(m *match, tick wire.Tick, state []byte) {
	if s.cfg.DesyncMemory < 0 || m.rules.ChecksumInterval == 0 || !m.sim.States().CanSerialize() {
		return
	}
	if m.trail == nil {
		m.trail = evidence.NewTrail(cmp.Or(s.cfg.DesyncMemory, defaultDesyncMemory))
	}
	m.trail.Start(s.now, evidence.State{Tick: tick, Data: state})
}

// extendTrail adds a confirmed tick, and the state after it if that is at hand.
func (s *Session) extendTrail(m *match, step *rollback.Step, sum uint64) {
	if m.trail == nil {
		return
	}
	m.trail.Add(evidence.Step{Record: m.known.Sealed(m.base.TurnOf(step.Tick)), Before: step.Before, Checksum: sum})
	switch {
	case m.sim.SnapshotDue(step) && m.taken.Turn == m.known.TurnsRun():
		if _, state, err := m.taken.Split(m.rules); err == nil {
			m.trail.Keep(s.now, state)
		}
	case m.sim.ChecksumDue(step) && s.affordsState(m) && m.trail.Wants(s.now):
		m.trail.Keep(s.now, m.sim.ViewState())
	}
}

// affordsState reports whether the state that has just been summed is cheap to get, or the
// application has asked for it at any price.
func (s *Session) affordsState(m *match) bool {
	return m.sim.States().HoldsBytes() || m.trail.StateSize() <= cheapState || s.cfg.DesyncMemory > defaultDesyncMemory
}

// openCase starts to gather evidence on a verdict. After a tie it offers the other side
// ours, and reports that theirs may follow.
func (s *Session) openCase(m *match, verdict wire.Desync) (exchanging bool) {
	if m.trail == nil {
		s.desyncCase = nil
		return false
	}
	s.desyncCase = &desyncCase{evidence.Open(m.trail, verdict.Tick), m.charter, s.local}
	if verdict.Culprits != 0 || s.local == 0 || s.join.Greeting().Version < wire.Version2 {
		return false
	}
	offer := s.desyncCase.Offer()
	offer.Match = m.charter.Match
	s.join.Send(offer)
	return true
}

func (s *Session) receiveEvidence(m *match, theirs wire.Evidence) {
	if c := s.desyncCase; c != nil && c.charter == m.charter {
		c.Accept(theirs)
	}
	if m.desync != nil {
		m.desync.evidenceBy = s.now
	}
}

// closeCase completes the case of the open desync, and returns the desync with the earliest
// pair of states that is known.
func (s *Session) closeCase(m *match) Desync {
	d, c := m.desync.Desync, s.desyncCase
	if c == nil || c.charter != m.charter || Tick(c.Tick) != d.Tick {
		return d
	}
	c.Update(m.trail)
	if d.Ours != nil {
		c.Compare(wire.Tick(d.StateTick), d.Ours, d.Theirs)
	}
	if c.Theirs != nil {
		d.StateTick, d.Ours, d.Theirs = Tick(c.Theirs.Tick), bytes.Clone(c.Ours.Data), bytes.Clone(c.Theirs.Data)
	}
	return d
}
