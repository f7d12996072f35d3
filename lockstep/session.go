package lockstep

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Session is one participant's side of a room, through all its matches: a
// player with one or more local seats, a spectator or a referee. It is not safe
// for concurrent use, and it calls the game only from Update and SetGame. Its
// methods copy the bytes that they are given.
type Session struct {
	transport Transport
	direct    DirectTransport // nil if the transport is not one
	offline   *offlinePlay    // nil unless the transport is a localRoom
	cfg       Config
	given     givenGame

	// Bound once, because a method value passed to an interface allocates.
	onMessage func(channel uint8, msg []byte)
	onDirect  func(seats SeatSet, msg []byte)

	last time.Time     // given to the latest Update
	now  time.Duration // since the first; it never goes back

	// The latest handshake.
	join    link.Join
	local   wire.Seats // the greeting's seats, as far as the known rules have them
	follows byte       // sent on its stream
	clock   pace.Clock

	standingAt time.Duration // when the next is due

	room      roomView
	company   company
	wishes    wishes
	allowance link.Allowance
	match     *match // nil in the lobby
	presence  presence

	desyncCase *desyncCase // nil until there is one to report

	packer    link.Packer
	scratch   []byte
	bundles   wire.BundleReader
	rollbacks rollback.Stats
	status    Status
	err       error
}

// NewSession starts taking part in the room at the other end of t, which
// supplies the rules, the seats and the role. Nothing happens until Update.
//
// The game is a Game or a SlotGame, or any Stepper with Config.NoPrediction.
// For a rematch, one that can serialise is loaded with the state that it began
// with. Pass nil to build a game from each match's Setup instead: at once with
// Config.NewGame, or in your own time with SetGame.
func NewSession(t Transport, game Stepper, cfg Config) (*Session, error) {
	if t == nil {
		return nil, fmt.Errorf("%w: the Transport is nil", ErrInvalidConfig)
	}
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	if game != nil {
		if _, err := cfg.statesOf(game); err != nil {
			return nil, err
		}
	}
	s := &Session{
		transport: t, cfg: cfg, given: givenGame{game: game}, join: link.NewJoin(t),
		wishes: wishes{profiles: make(map[int]wire.Profile), ready: !cfg.Lobby},
		status: Status{Seat: -1, Waiting: WaitRelay},
	}
	s.direct, _ = t.(DirectTransport)
	s.onMessage = s.receive
	s.onDirect = s.receiveDirect
	return s, nil
}

// Update takes in what has arrived, samples the local inputs, runs as many
// steps as the clock calls for, and sends. Call it once for each drawn frame,
// and at least once a tick for the least delay. It never blocks.
//
// Waiting is not an error: see Status.Waiting. An error is final. It is the
// transport's, a *DesyncError, the game's own, or matches ErrLeft, ErrKicked,
// ErrReplaced, ErrTooSlow, ErrNoSnapshot or ErrProtocol.
func (s *Session) Update(now time.Time) (Status, error) {
	if s.err != nil {
		s.goOnLeaving()
		return s.status, s.err
	}
	var elapsed time.Duration
	if !s.last.IsZero() {
		elapsed = max(now.Sub(s.last), 0)
	}
	s.last = now
	s.now += elapsed
	s.status.Steps = 0
	s.status.LastRollback = 0

	if s.offline != nil {
		s.offline.settle(now, elapsed)
	}
	broken := s.transport.Poll(s.onMessage)
	if s.direct != nil {
		s.direct.PollDirect(s.onDirect)
	}
	if s.err == nil {
		s.join.Knock(s.now)
	}
	if s.match != nil && s.err == nil {
		s.play(s.match, elapsed)
	} else {
		s.sendInputs(nil)
	}
	s.join.Retry()
	s.transport.Flush()

	s.fail(broken)
	if s.join.Overflowed() {
		s.fail(fmt.Errorf("%w (the connection has been blocked for too long)", ErrTooSlow))
	}
	s.describe()
	return s.status, s.err
}

// Status returns what the latest Update did.
func (s *Session) Status() Status { return s.status }

// fail records the first error.
func (s *Session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *Session) receive(channel uint8, msg []byte) {
	if s.err != nil {
		return
	}
	ok := true
	switch channel {
	case wire.ChannelControl:
		ok = s.receiveControl(msg)
	case wire.ChannelFrames:
		ok = s.receiveFrames(msg)
	case wire.ChannelInputs:
		ok = s.receiveInputs(msg)
	case wire.ChannelSnapshots:
		ok = s.receiveChunk(msg)
	}
	if !ok {
		s.status.BadMessages++
	}
}

func (s *Session) label() wire.Label {
	return wire.Label{Match: s.status.Match, Epoch: s.status.Epoch.Number}
}

// describe brings the status up to date.
func (s *Session) describe() {
	st, m := &s.status, s.match
	st.RTT = s.clock.RTT()
	st.Waiting = s.waiting()
	st.Lagging = false
	st.LagCause = NoLag
	st.Pace = 1
	if m == nil || m.sim == nil {
		return
	}
	st.Tick = Tick(m.sim.Next())
	st.Confirmed = Tick(m.sim.Confirmed())
	st.Done = m.sim.Done() && m.desync == nil
	s.describePace(m)
	st.Lagging = m.lag.Losing()
	for seat := range s.local.All() {
		st.Lagging = st.Lagging || s.room.seats[seat].Lagging
	}
	st.Rollbacks = s.rollbacks.Rollbacks
	st.RollbackMax = s.rollbacks.RollbackMax
	st.ReplayedTicks = s.rollbacks.ReplayedTicks
	st.Predictions = s.rollbacks.Predictions
	st.Mispredictions = s.rollbacks.Mispredictions
}

func (s *Session) waiting() WaitReason {
	m := s.match
	switch {
	case m != nil && m.sim != nil && m.sim.Done():
		return NotWaiting
	case !s.join.Welcomed():
		return WaitRelay
	case m != nil && m.sim == nil:
		return WaitGame
	case m == nil || s.room.phase == Loading:
		return WaitPlayers
	case m.sync.Stateless():
		return WaitSnapshot
	case s.room.phase == Paused && s.status.Steps == 0:
		return WaitResume
	case m.blocked > 0:
		return WaitFrames
	case m.sim.Next() == 0:
		return WaitStart
	}
	return NotWaiting
}
