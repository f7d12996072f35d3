package lockstep

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// takeSnapshot keeps the state after last, and vouches for it.
func (s *Session) takeSnapshot(m *match, last *wire.Record) {
	var data []byte
	if !m.upload.Active() {
		data = m.taken.Data[:0]
	}
	head := wire.SnapshotHead{Last: *last, Commands: make([]int64, len(m.outboxes))}
	for seat := range m.outboxes {
		head.Commands[seat] = m.outboxes[seat].Confirmed()
	}
	m.taken = wire.Snapshot{Turn: m.known.TurnsRun(), Data: m.sim.AppendState(head.Append(data, m.rules))}
	if m.sync.Following() {
		s.join.Send(wire.Vouch{Match: m.charter.Match, Voucher: m.taken.Voucher()})
	}
}

// beginUpload starts to send the snapshot of turn, if the session still has it.
func (s *Session) beginUpload(m *match, turn wire.Turn) {
	if m.taken.Turn != turn {
		return
	}
	coding := link.AsHeld
	if s.join.Greeting().Version >= wire.Version2 {
		coding = link.Deflate
	}
	m.upload = link.NewUpload(m.charter.Match, link.ParcelOf(m.taken), coding)
}

func (s *Session) pumpUpload(m *match) {
	if !m.upload.Active() {
		return
	}
	m.upload.Pump(&s.join.Stream, link.ShareAmong(1))
	if !m.upload.Active() && m.desync != nil {
		m.desync.uploaded(s.now)
	}
}

// jumpIfLosing asks for a snapshot if the game is far behind and not gaining, or is
// joining and would get there sooner that way.
func (s *Session) jumpIfLosing(m *match, lag wire.Tick) {
	backlog, behind := m.sim.Known()-m.sim.Next() > m.sim.MaxSteps, m.base.Duration(lag)
	losing := m.lag.Check(s.now, lag, backlog) && m.lag.Losing() && behind > cmp.Or(s.cfg.JumpAfter, 3*time.Second)
	slow := !m.sampler.Started() && behind > s.cfg.JumpAfter && m.chase.JumpIsQuicker(s.now, behind, backlog)
	if !losing && !slow {
		return
	}
	wanted := m.known.Highest()
	if slow {
		wanted = m.base.TurnOf(m.target)
	}
	canJump := s.cfg.JumpAfter >= 0 && m.sync.Following() && m.sim.States().CanSerialize() && m.target < m.sim.Last()
	if canJump && m.sync.Jump(s.now, wanted) {
		s.follow(m)
	}
}

// joinFromSnapshot makes a latecomer start from a snapshot, if the room has one that
// it can use. A fresher one might be past StopAt.
func (s *Session) joinFromSnapshot(m *match) {
	snapshot := s.room.snapshot
	if snapshot == wire.NoSnapshot || !m.sim.States().CanSerialize() || s.cfg.JumpAfter < 0 || m.base.FirstTick(snapshot) >= m.sim.StopAt {
		return
	}
	if m.sim.StopAt == wire.NoTick {
		snapshot = wire.AnySnapshot
	}
	m.sync.Void(snapshot)
}

func (s *Session) receiveChunk(msg []byte) bool {
	chunk, ok := wire.ParseChunk(msg)
	m := s.match
	if !ok || m == nil || !m.sync.Following() {
		return ok
	}
	if chunk.Stream != s.join.ID() || chunk.Match != m.charter.Match || chunk.Turn == wire.NoSnapshot {
		return true
	}
	m.sync.Receiving(s.now)
	if m.download.Memory() == 0 {
		m.downloadAt = s.now
	}
	m.download.Add(chunk)
	if parcel := m.download.Parcel(); parcel.Complete() {
		m.download = link.Download{}
		s.fail(s.receiveSnapshot(m, parcel))
	}
	return true
}

// receiveSnapshot loads a snapshot if it is of use, and follows on either way.
func (s *Session) receiveSnapshot(m *match, parcel link.Parcel) error {
	snapshot, err := parcel.Open()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoSnapshot, err)
	}
	head, state, err := snapshot.Split(m.rules)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoSnapshot, err)
	}
	tick := m.base.FirstTick(snapshot.Turn)
	needed := m.sync.Takes(snapshot.Turn > m.known.TurnsRun(), tick > m.sim.StopAt)
	if m.desync != nil && m.desync.awaits(tick) {
		if repair := s.compareStates(m, snapshot.Turn, state); !repair {
			return nil
		}
		needed = true
	}
	if needed {
		m.chase.Loaded(s.now - m.downloadAt)
		return s.load(m, snapshot.Turn, head, state)
	}
	s.followOn(m)
	return nil
}

// startOver loads the state before tick 0, to follow the frames from there.
func (s *Session) startOver(m *match) error {
	if !m.sim.States().CanSerialize() {
		return nil
	}
	head := wire.SnapshotHead{Last: wire.NewRecord(m.rules), Commands: make([]int64, m.rules.Seats)}
	return s.load(m, 0, head, bytes.Clone(m.opening))
}

// load moves the match to the state before turn. The application is given state to keep.
func (s *Session) load(m *match, turn wire.Turn, head wire.SnapshotHead, state []byte) error {
	tick := m.base.FirstTick(turn)
	if tick > m.sim.StopAt {
		return fmt.Errorf("%w: the snapshot is of tick %d, past StopAt", ErrNoSnapshot, tick)
	}
	if err := m.sim.Load(turn, &head.Last, state); err != nil {
		return fmt.Errorf("%w: the game refused the state before tick %d: %w", ErrNoSnapshot, tick, err)
	}
	for seat, count := range head.Commands {
		m.outboxes[seat].Confirm(count)
	}
	m.runner.overAt = wire.NoTick
	s.startTrail(m, tick, state)
	m.sums.Clear()
	m.lag.Jumped()
	s.status.Checksum = m.sim.Checksum()
	s.status.Jumps++
	s.cfg.notify(Restored{Tick: Tick(tick), State: state})
	s.followOn(m)
	return nil
}

// followOn tells the Sequencer that the session needs no snapshot any more.
func (s *Session) followOn(m *match) {
	m.sync.Answered()
	s.follow(m)
}
