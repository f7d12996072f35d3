package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// checksumsInterval is how long a checksum waits for others to be sent with.
const checksumsInterval = 250 * time.Millisecond

// confirmed does what follows from one more tick being final.
func (s *Session) confirmed(m *match, f *Frame, step *rollback.Step) {
	if len(f.Commands) > 0 {
		m.confirmCommands(step)
	}
	var sum uint64
	if m.sim.ChecksumDue(step) {
		sum = m.sim.Checksum()
		s.status.Checksum = sum
		if m.rules.SumFollows(step.Tick) && m.sync.Following() {
			s.queueChecksum(m, m.rules.SumsIn(step.Tick), sum)
		}
	}
	if m.sim.SnapshotDue(step) && m.base.Duration(m.sim.Known()-step.Tick) < vote.VouchTime {
		s.takeSnapshot(m, step.Record)
	}
	s.extendTrail(m, step, sum)
	if s.cfg.OnConfirmed != nil {
		s.cfg.OnConfirmed(f, sum)
	}
}

func (s *Session) queueChecksum(m *match, index wire.SumIndex, sum uint64) {
	if m.sums.Len() == wire.MaxChecksums {
		s.sendChecksums(m)
	}
	if m.sums.Len() == 0 {
		m.sums.First = index
		m.sumsDue = s.now + checksumsInterval
	}
	m.sums.Add(sum)
}

func (s *Session) sendChecksums(m *match) {
	if m.sums.Len() > 0 {
		s.join.Send(&m.sums) // a pointer, which unlike a value does not allocate
		m.sums.Clear()
	}
}

// reportEnd sends the last checksums, and asks for the end of a match whose game
// is over.
func (s *Session) reportEnd(m *match) {
	if m.sim.Done() {
		s.sendChecksums(m)
	}
	over := m.runner.overAt < m.sim.Confirmed() && !m.sync.Stateless()
	if over && s.wishes.request != wire.VerbEnd && s.room.phase != Ended && s.join.Greeting().Role.May(wire.VerbEnd) {
		s.ask(wire.VerbEnd)
	}
}

// sendResult sends the result once the last turn has been run.
func (s *Session) sendResult(m *match) {
	if !m.known.RanToEnd() {
		return
	}
	m.endReplay()
	if !m.sync.Finish() {
		return
	}
	var result []byte
	if s.cfg.Result != nil {
		result = s.cfg.Result()
	}
	if len(result) > wire.MaxResult {
		s.fail(tooLarge("the result", len(result), wire.MaxResult))
		return
	}
	s.join.Send(wire.Result{Match: m.charter.Match, Checksum: s.status.Checksum, Data: result})
}
