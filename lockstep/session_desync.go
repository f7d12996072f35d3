package lockstep

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A desyncState says what a session waits for after a verdict that concerns it.
type desyncState uint8

const (
	// awaitingRepair differs, and goes on from the agreed state when that comes.
	awaitingRepair desyncState = iota
	// awaitingStates differs and must halt. It first waits for the agreed state, to
	// show the application both.
	awaitingStates
	// supplyingStates must halt after a tie. It first uploads its state for the other side.
	supplyingStates
)

// evidenceTime is how long a halt waits for the other side's evidence, which an earlier
// release never sends.
const evidenceTime = time.Second

// An openDesync is one that this session must halt for, or be repaired from.
type openDesync struct {
	Desync
	state  desyncState
	haltAt time.Duration // at the latest, unless it is awaiting a repair

	evidenceBy time.Duration // it does not halt before, unless the other side's evidence comes
}

// awaits reports whether the state before tick is the agreed one that d waits for.
func (d *openDesync) awaits(tick wire.Tick) bool {
	return d.state != supplyingStates && Tick(tick) > d.Tick
}

// uploaded notes that the session has sent its snapshot.
func (d *openDesync) uploaded(now time.Duration) {
	if d.state == supplyingStates {
		d.haltAt = now
	}
}

func (s *Session) receiveDesync(m *match, verdict wire.Desync) {
	d := Desync{Tick: Tick(verdict.Tick), Culprits: SeatSet(verdict.Culprits)}
	evidenceBy := s.now
	if m.desync == nil && s.openCase(m, verdict) {
		evidenceBy += evidenceTime
	}
	var state desyncState
	switch {
	case verdict.Differs && verdict.Halt:
		state = awaitingStates
	case verdict.Differs:
		state = awaitingRepair
	case verdict.Halt:
		state = supplyingStates
	default:
		s.cfg.notify(d)
		return
	}
	if m.desync == nil {
		m.desync = &openDesync{Desync: d, state: state, haltAt: s.now + catchup.HaltTime, evidenceBy: evidenceBy}
	}
}

// compareStates gives the open desync the agreed state before turn, and ours. It
// reports whether the agreed one is to be loaded. If not, the session halts.
func (s *Session) compareStates(m *match, turn wire.Turn, agreed []byte) (repair bool) {
	d, tick := m.desync, m.base.FirstTick(turn)
	d.StateTick = Tick(tick)
	d.Theirs = bytes.Clone(agreed)
	if _, ours, err := m.taken.Split(m.rules); err == nil && m.taken.Turn == turn {
		d.Ours = bytes.Clone(ours)
	}
	if d.state != awaitingRepair || tick > m.sim.StopAt {
		d.state = awaitingStates
		d.haltAt = s.now
		return false
	}
	closed := s.closeCase(m)
	m.desync = nil
	s.cfg.notify(closed)
	return true
}

// haltIfDue halts the session once the states have been exchanged, or cannot be.
func (s *Session) haltIfDue(m *match) {
	d := m.desync
	if d == nil || d.state == awaitingRepair {
		return
	}
	canExchange := m.sim.States().CanSerialize() && m.sim.Confirmed() < m.sim.StopAt
	if canExchange && s.now < d.haltAt || s.now < d.evidenceBy {
		return
	}
	closed := s.closeCase(m)
	s.cfg.notify(closed)
	s.fail(&DesyncError{closed})
	if d.state == awaitingStates {
		s.Leave()
	}
}
