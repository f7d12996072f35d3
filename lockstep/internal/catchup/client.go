package catchup

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// startOverTime is how long a Session without a state waits for a room that has no
// snapshot. It is well inside Patience.
const startOverTime = 5 * time.Second

// A stage is how far a Session has come on its present connection.
type stage uint8

const (
	// connecting has not asked for frames. Follow leads out.
	connecting stage = iota
	// replaying is running the turns that were confirmed before the welcome. It
	// sends no commands, since it cannot yet tell which of them those turns hold.
	replaying
	// playing may send commands.
	playing
	// finished has run the last turn, and has sent its result.
	finished
)

// A need says what a Session's game needs from the room. It outlasts connections.
type need uint8

const (
	// needFrames is the usual case.
	needFrames need = iota
	// needJump goes on with frames, but is far behind and has asked for a snapshot.
	needJump
	// needState runs nothing until a snapshot comes.
	needState
)

// A Client is a Session's progress in one match.
type Client struct {
	stage    stage
	welcomed wire.Turn // the turns that were confirmed at the welcome

	need    need
	wanted  wire.Turn // the earliest snapshot that meets the need, or NoSnapshot
	askedAt time.Duration
}

// Disconnect goes back to the first stage, for a new connection.
func (c *Client) Disconnect() { c.stage = connecting }

// Welcome notes how many turns the room had confirmed when it answered.
func (c *Client) Welcome(confirmed wire.Turn) { c.welcomed = confirmed }

// Following reports whether the present connection has been asked for frames.
func (c *Client) Following() bool { return c.stage != connecting }

// Follow returns the part of a Follow message that says what the Session needs,
// given the turns that it has run. The caller must send it.
func (c *Client) Follow(now time.Duration, run wire.Turn) wire.Follow {
	if c.stage == connecting {
		c.stage = replaying
	}
	if c.need == needState {
		c.askedAt = now
	}
	return wire.Follow{From: run, Snapshot: c.wanted, Stateless: c.need == needState}
}

// Replayed reports whether that many turns include all from before the welcome.
func (c *Client) Replayed(run wire.Turn) bool { return c.Following() && run >= c.welcomed }

// Play ends the replay if the turns run allow it, and reports whether it did.
func (c *Client) Play(run wire.Turn) bool {
	if c.stage != replaying || c.Stateless() || !c.Replayed(run) {
		return false
	}
	c.stage = playing
	return true
}

// MaySendCommands reports whether the Session knows which commands the room lacks.
func (c *Client) MaySendCommands() bool { return c.stage >= playing && !c.Stateless() }

// Finish notes that the last turn has been run, and reports whether the result is
// to be sent now. That is once on each connection.
func (c *Client) Finish() bool {
	if c.stage != playing || c.Stateless() {
		return false
	}
	c.stage = finished
	return true
}

// Stateless reports whether the game's state is void.
func (c *Client) Stateless() bool { return c.need == needState }

// Void gives up the game's state for a snapshot from before turn, or a later one.
func (c *Client) Void(turn wire.Turn) {
	c.need = needState
	c.wanted = turn
}

// Forked notes that the room's history has changed. The turn that was wanted may
// no longer exist, so any snapshot will do.
func (c *Client) Forked() { c.wanted = min(c.wanted, wire.AnySnapshot) }

// Jump wishes for a snapshot from before turn, or a later one. It reports whether
// to Follow again, which it does not while an earlier wish may yet be met.
func (c *Client) Jump(now time.Duration, turn wire.Turn) bool {
	if c.need == needState || c.need == needJump && now-c.askedAt <= Patience {
		return false
	}
	c.need = needJump
	c.wanted = turn
	c.askedAt = now
	return true
}

// Receiving notes that part of a snapshot has arrived, so the wait is not in vain.
func (c *Client) Receiving(now time.Duration) { c.askedAt = now }

// Takes reports whether a snapshot that has arrived is to be loaded. One that
// comes unasked means that the frames before it are gone. A Session that only
// asked to jump can do without one that is past its last tick.
func (c *Client) Takes(ahead, pastLastTick bool) bool {
	switch c.need {
	case needState:
		return true
	case needJump:
		return ahead && !pastLastTick
	}
	return ahead
}

// Answered notes that a snapshot was loaded, or was of no use. The caller must
// Follow again.
func (c *Client) Answered() {
	c.need = needFrames
	c.wanted = wire.NoSnapshot
}

// MustStartOver reports whether to go back to the state before tick 0, given the
// Prospect that the room has told of. That is the way out when a rebuild has voided
// every player's state, so that nobody can supply a snapshot.
func (c *Client) MustStartOver(now time.Duration, room wire.Turn) bool {
	return c.Stateless() && c.Following() && room == wire.NoSnapshot && now-c.askedAt > startOverTime
}
