package lockstep

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// SetHost gives m the host's role, or takes it away. Without it, m is a Player if it
// has seats, and a Spectator if not. A Referee stays one. Advance afterwards.
func (q *Sequencer) SetHost(m *Member, host bool) {
	role := wire.Spectator
	if host {
		role = wire.Host
	} else if m.seats != 0 {
		role = wire.Player
	}
	if m.gone() || m.role == role || m.role == wire.Referee {
		return
	}
	q.unlistSpectator(m)
	m.role = role
	q.listSpectator(m)
	q.board.Touch(m.seats)
	if m.speaksVersion2() {
		m.news.TouchAccess()
	}
}

// mustGreetAgain reports whether m has yet to hear of its role, and speaks a version in
// which only a greeting can tell it.
func (m *Member) mustGreetAgain() bool {
	return m.welcomed() && !m.speaksVersion2() && m.greetedAs != m.role
}

func (q *Sequencer) receiveKickSpectator(from *Member, in *codec.Reader) {
	id := wire.ParseKickSpectator(in).ID
	if in.Err() != nil || id == 0 || !from.role.GivesOrders() {
		in.Fail()
		return
	}
	if i := slices.IndexFunc(q.members, func(m *Member) bool { return m.spectatorID == id }); i >= 0 {
		q.drop(q.members[i], wire.CauseKicked)
	}
}

func (q *Sequencer) receiveSetLocked(from *Member, in *codec.Reader) {
	order := wire.ParseSetLocked(in)
	if in.Err() != nil || !from.role.GivesOrders() {
		in.Fail()
		return
	}
	q.memo = q.memo.For(q.match())
	switch {
	case order.Locked:
		q.memo.Lock = wire.Locked
	case q.phase == Lobby:
		q.memo.Lock = wire.LockByPolicy
	default:
		q.memo.Lock = wire.Unlocked
	}
	q.reportMemo()
}

// locked reports whether the room's free seats are closed to newcomers.
func (q *Sequencer) locked() bool {
	switch lock := q.memo.For(q.match()).Lock; {
	case lock == wire.Locked:
		return true
	case q.rebuild != nil: // it may turn out to have a match, and a later one than the host unlocked
		return q.cfg.Policy.LockAtStart
	case lock == wire.Unlocked:
		return false
	}
	return q.cfg.Policy.LockAtStart && q.phase != Lobby && !q.lobby.deserted
}

func (q *Sequencer) announceLock() {
	if q.locked() == q.shownLocked {
		return
	}
	q.shownLocked = !q.shownLocked
	for _, m := range q.members {
		if m.speaksVersion2() {
			m.news.TouchAccess()
		}
	}
}

// reportMemo gives the owner the memo, if that has changed.
func (q *Sequencer) reportMemo() {
	q.scratch = q.memo.Append(q.scratch[:0])
	if q.cfg.OnMemo != nil && !bytes.Equal(q.scratch, q.reportedMemo) {
		q.reportedMemo = bytes.Clone(q.scratch)
		q.cfg.OnMemo(bytes.Clone(q.scratch))
	}
}

// LoadMemo takes back what an earlier Sequencer of the room gave to its OnMemo, during
// the rebuild or after it. Its error matches ErrBadCheckpoint.
func (q *Sequencer) LoadMemo(memo []byte) error {
	parsed, ok := wire.ParseMemo(memo)
	if !ok {
		return fmt.Errorf("%w: its memo is malformed", ErrBadCheckpoint)
	}
	q.memo = parsed
	q.reportedMemo = bytes.Clone(memo)
	return nil
}
