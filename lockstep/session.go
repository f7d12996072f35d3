package lockstep

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A Session is one participant's side of a room, through all its matches: a
// player with one or more local seats, a spectator or a referee. It is not safe
// for concurrent use, and it calls the game only from Update and SetGame. Its
// methods copy the bytes that they are given.
type Session struct {
	transport Transport
	direct    DirectTransport // nil if the transport is not one
	cfg       Config

	// Bound once, because a method value passed to an interface allocates.
	onMessage func(channel uint8, msg []byte)
	onDirect  func(seats SeatSet, msg []byte)

	game      Stepper // given to NewSession; may be nil
	gameUsed  bool
	gameStart []byte // its first state, for a rematch

	last time.Time     // given to the latest Update
	now  time.Duration // since the first; it never goes back

	// The latest handshake.
	stream   stream
	greeting greeting
	welcomed bool
	local    SeatSet // the greeting's seats, as far as the known rules have them
	knockAt  time.Duration
	follows  byte
	clock    clock

	// The room, as last told.
	room    roomView
	charter *charter // nil until the first welcome
	seats   []SeatInfo

	// What this participant wants, told again after each handshake.
	profiles map[int]profile
	ready    bool
	vote     verb
	chatter  allowance

	match   *match // nil in the lobby
	packer  packer
	field   []byte
	bundles codec.BundleReader[int64]
	status  Status
	err     error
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
		transport: t, cfg: cfg, game: game, stream: stream{link: t}, knockAt: knockInterval,
		profiles: make(map[int]profile), ready: !cfg.Lobby, status: Status{Seat: -1, Waiting: WaitRelay},
	}
	s.direct, _ = t.(DirectTransport)
	s.onMessage, s.onDirect = s.receive, s.receiveDirect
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
		return s.status, s.err
	}
	var elapsed time.Duration
	if !s.last.IsZero() {
		elapsed = max(now.Sub(s.last), 0)
	}
	s.last, s.now = now, s.now+elapsed
	s.status.Steps, s.status.LastRollback = 0, 0

	broken := s.transport.Poll(s.onMessage)
	if s.direct != nil {
		s.direct.PollDirect(s.onDirect)
	}
	s.knock()
	if s.match != nil && s.err == nil {
		s.play(s.match, elapsed)
	} else {
		s.sendInputs(nil)
	}
	s.stream.drain()
	s.transport.Flush()

	s.fail(broken)
	if s.stream.overflowed {
		s.fail(fmt.Errorf("%w (the connection has been blocked for too long)", ErrTooSlow))
	}
	s.describe()
	return s.status, s.err
}

// Status returns what the latest Update did.
func (s *Session) Status() Status { return s.status }

// Leave gives up the session's seats at once, without the wait that follows a
// lost connection. Close the transport gracefully afterwards. Update then
// returns ErrLeft.
func (s *Session) Leave() {
	if s.stream.id != 0 {
		if m := s.match; m != nil && m.following {
			s.sendCommands(m)
			s.sendChecksums(m)
		}
		s.stream.post(kindLeave, nil)
		s.stream.drain()
		s.transport.Flush()
	}
	s.fail(ErrLeft)
}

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
	case channelControl:
		ok = s.receiveControl(msg)
	case channelFrames:
		ok = s.receiveFrames(msg)
	case channelInputs:
		ok = s.receiveInputs(msg)
	case channelSnapshots:
		ok = s.receiveChunk(msg)
	}
	if !ok {
		s.status.BadMessages++
	}
}

// describe brings the status up to date.
func (s *Session) describe() {
	st, m := &s.status, s.match
	st.RTT, st.Waiting, st.Lagging = s.clock.rtt, s.waiting(), false
	if m == nil || m.sim == nil {
		return
	}
	st.Tick, st.Confirmed = Tick(m.sim.line.Next()), Tick(m.sim.confirmed)
	st.Done = m.sim.done() && m.desync == nil
	st.Delay = int(m.pacer.delay + 0.5)
	st.Lagging = m.outrun
	for seat := range s.local.All() {
		st.Lagging = st.Lagging || s.seats[seat].Lagging
	}
}

func (s *Session) waiting() WaitReason {
	m := s.match
	switch {
	case m != nil && m.sim != nil && m.sim.done():
		return NotWaiting
	case !s.welcomed:
		return WaitRelay
	case m != nil && m.sim == nil:
		return WaitGame
	case m == nil || s.room.phase == Loading:
		return WaitPlayers
	case m.stateless:
		return WaitSnapshot
	case s.room.phase == Paused && s.status.Steps == 0:
		return WaitResume
	case m.blocked:
		return WaitFrames
	case m.sim.line.Next() == 0:
		return WaitStart
	}
	return NotWaiting
}
