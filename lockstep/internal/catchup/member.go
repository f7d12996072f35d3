// Package catchup decides whether a participant goes on from frames or from a
// snapshot. A Member is the Sequencer's view of one participant, with a Feed for
// its frames. A Client is the participant's own view.
//
// Nothing is safe for concurrent use.
package catchup

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A member is owed a snapshot in three cases:
//
//   - It asks for one, or says that it has no state: Follow.
//   - The frames that it needs next have left the log: Overtaken.
//   - Its checksums are outvoted, and its game can load a state: Outvoted.
//
// Advance then decides whether it gets the room's snapshot, waits for a newer
// one, or does without. While it waits, Demands makes the room take one.

const (
	// Patience is how long a member waits for the room to start on a snapshot.
	Patience = 15 * time.Second
	// HaltTime is how long a Session puts off a halt, so that states can be
	// exchanged. The Sequencer drops one that has not left after twice as long.
	HaltTime = 3 * time.Second
	// fastestReplay is how many times faster than the match a Session catches up by
	// default, if its steps cost nothing. One with costly steps finds that out with a Chase.
	fastestReplay = 16
)

// A State is what a member's game is good for.
type State uint8

const (
	// Loading has no game yet, and is sent no frames. Follow leads out.
	Loading State = iota
	// Synced is sent frames, and its checksums and snapshots count.
	Synced
	// Stateless can use no frames until it has loaded a snapshot, and follows again.
	Stateless
	// Desynced is sent frames, but its state is known to differ, so it has no
	// vote. It is Synced again when it follows from a snapshot that it was sent.
	Desynced
	// DesyncedStateless is Desynced, and can use no frames either.
	DesyncedStateless
)

// Following reports whether the member has a game.
func (s State) Following() bool { return s != Loading }

// IsStateless reports whether frames are of no use to the member.
func (s State) IsStateless() bool { return s == Stateless || s == DesyncedStateless }

// IsDesynced reports whether the member's state is known to differ.
func (s State) IsDesynced() bool { return s == Desynced || s == DesyncedStateless }

func stateOf(stateless, desynced bool) State {
	switch {
	case stateless && desynced:
		return DesyncedStateless
	case stateless:
		return Stateless
	case desynced:
		return Desynced
	}
	return Synced
}

// A Member is one participant's progress in one match, on one connection.
type Member struct {
	state        State
	canChecksum  bool
	canSerialize bool

	owed   *debt         // nil if no snapshot is owed
	sent   wire.Turn     // of the snapshot that it has yet to answer, or NoTurn
	dropAt time.Duration // Never, unless it has been told to halt
}

// A debt is a snapshot that a member is owed.
type debt struct {
	earliest wire.Turn     // the snapshot must come before this turn or a later one
	since    time.Duration // when the wait began

	// A newcomer that leaves the choice to the room may hold out for a fresher one.
	choosy   bool
	declined wire.Turn     // the snapshot that it was first offered, or NoSnapshot
	settleAt time.Duration // when it takes that one after all
}

// holdsOut reports whether to wait for a fresher snapshot, although the room's would do.
func (d *debt) holdsOut(now time.Duration, room Supply) bool {
	if d.choosy && d.declined == wire.NoSnapshot && room.Fresher < room.Age/fastestReplay {
		d.declined = room.Latest
		d.settleAt = now + min(room.Age/fastestReplay, 2*room.Fresher+time.Second)
	}
	return room.Latest == d.declined && now < d.settleAt && !room.Paused
}

// NewMember returns a member that is Loading.
func NewMember() Member { return Member{sent: wire.NoTurn, dropAt: wire.Never} }

// State returns the member's state.
func (m *Member) State() State { return m.state }

// CanChecksum reports whether the member's game can be summed.
func (m *Member) CanChecksum() bool { return m.canChecksum }

// CanSerialize reports whether the member's game can save and load snapshots.
func (m *Member) CanSerialize() bool { return m.canSerialize }

// Owed reports whether the member is waiting for a snapshot.
func (m *Member) Owed() bool { return m.owed != nil }

// Demands reports whether the member needs a newer snapshot than the room's.
func (m *Member) Demands(latest wire.Turn) bool {
	return m.owed != nil && (m.owed.earliest > latest || m.owed.declined == latest)
}

// Sent returns the turn of the snapshot that the member has yet to answer, or NoTurn.
func (m *Member) Sent() wire.Turn { return m.sent }

// DropAt returns when a member that was told to halt is dropped, or Never.
func (m *Member) DropAt() time.Duration { return m.dropAt }

// Follow takes in where the member says that it stands, in a match with that
// many confirmed turns. It reports whether the member has loaded the snapshot that
// it was sent, which makes its earlier checksums void.
func (m *Member) Follow(now time.Duration, f wire.Follow, confirmed wire.Turn) (loaded bool) {
	loaded = f.From >= m.sent
	repaired := loaded && m.owed == nil && m.dropAt == wire.Never
	m.state = stateOf(f.Stateless, m.state.IsDesynced() && !repaired)
	m.canChecksum = f.CanChecksum
	m.canSerialize = f.CanSerialize
	m.sent = wire.NoTurn
	if f.Stateless || f.Snapshot != wire.NoSnapshot {
		m.owe(now, max(min(f.Snapshot, confirmed), wire.AnySnapshot))
		m.owed.choosy = f.From == 0 && f.Snapshot == wire.AnySnapshot
	}
	return loaded
}

// Overtaken notes that the member needs frames from before the start of the log.
func (m *Member) Overtaken(now time.Duration, logStart wire.Turn) {
	m.state = stateOf(true, m.state.IsDesynced())
	m.owe(now, logStart)
}

// Outvoted notes that the member's state differs from the agreed one. It is owed
// a snapshot from after the confirmed turns: to compare with, or as a repair.
func (m *Member) Outvoted(now time.Duration, confirmed wire.Turn) {
	m.state = stateOf(m.state.IsStateless(), true)
	if m.canSerialize {
		m.owe(now, confirmed+1)
	}
}

// Halt notes that the member has been told to stop. No snapshot repairs it then.
func (m *Member) Halt(now time.Duration) { m.dropAt = now + 2*HaltTime }

func (m *Member) owe(now time.Duration, earliest wire.Turn) {
	if m.owed == nil {
		m.owed = &debt{since: now}
	}
	m.owed.earliest = max(m.owed.earliest, earliest)
}

// Supply is what the room can offer a member.
type Supply struct {
	Latest    wire.Turn // of the room's snapshot, or NoSnapshot
	Uploading wire.Turn // of a newer one that a player is sending the room, or NoSnapshot
	LogStart  wire.Turn // the first turn whose frame the room has
	Paused    bool      // no snapshot can be taken for now

	Age     time.Duration // of the room's snapshot, in a running match
	Fresher time.Duration // how long a newer one would take
}

// Deciding reports whether the member's next move depends on the room's Prospect,
// so that it must be told of each change. A Loading member has yet to choose
// between frames and a snapshot, and a stateless one whether to start over.
func (m *Member) Deciding() bool { return m.state == Loading || m.state.IsStateless() }

// Prospect returns the snapshot to tell the member of. A stateless member that is
// told of none soon starts over from tick 0. So it is also told of one that is on
// its way, and of the earliest possible one if the frames from tick 0 are gone.
func (m *Member) Prospect(room Supply) wire.Turn {
	if room.Latest != wire.NoSnapshot || !m.state.IsStateless() {
		return room.Latest
	}
	return max(room.Uploading, room.LogStart)
}

// An Action is what the Sequencer does about the snapshot that a member is owed.
type Action uint8

// The actions.
const (
	Wait           Action = iota // nothing, for now
	SendSnapshot                 // send it the room's latest
	GoOnWithFrames               // it only wanted to jump ahead, and cannot
	DropDesynced                 // it cannot be repaired
	DropStateless                // it cannot catch up
)

// Advance decides for a member that is Owed a snapshot. With Wait, it also
// returns when to ask again if nothing else happens, or Never.
func (m *Member) Advance(now time.Duration, room Supply) (Action, time.Duration) {
	switch giveUpAt := m.owed.since + Patience; {
	case !m.canSerialize:
		return m.giveUp(), wire.Never
	case room.Latest >= m.owed.earliest && m.owed.holdsOut(now, room):
		return Wait, m.owed.settleAt
	case room.Latest >= m.owed.earliest:
		m.owed = nil
		m.sent = room.Latest
		return SendSnapshot, wire.Never
	case room.Uploading != wire.NoSnapshot || room.Paused:
		m.owed.since = now // this time does not count against its patience
		return Wait, wire.Never
	case now < giveUpAt:
		return Wait, giveUpAt
	}
	return m.giveUp(), wire.Never
}

func (m *Member) giveUp() Action {
	m.owed = nil
	switch {
	case m.state.IsDesynced():
		return DropDesynced
	case m.state.IsStateless():
		return DropStateless
	}
	return GoOnWithFrames
}
