package lockstep

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// A Session asks for a greeting if it has had none after knockInterval, or
	// no welcome after welcomeTimeout, which outlasts any rebuild.
	knockInterval  = time.Second
	welcomeTimeout = 15 * time.Second

	// Limits on the frames that a Session reports for a rebuild.
	maxHeldBytes     = 2 << 20
	heldMessageBytes = 8 << 10
)

func (s *Session) knock() {
	if !s.welcomed && s.now >= s.knockAt && s.err == nil {
		s.stream.shout(kindKnock, nil)
		s.knockAt = s.now + knockInterval
	}
}

func (s *Session) receiveControl(msg []byte) bool {
	e, ok := readEnvelope(msg)
	if !ok {
		return false
	}
	if e.number == 0 {
		return s.receiveShout(e)
	}
	for body := s.stream.accept(e); body != nil && s.err == nil; body = s.stream.next() {
		ok = s.receiveOrdered(body) && ok
	}
	return ok
}

func (s *Session) receiveShout(e envelope) bool {
	in := codec.NewReader(e.body)
	switch kind(in.Byte()) {
	case kindGreeting:
		if g := readGreeting(&in); in.Err() == nil {
			s.greeted(e.stream, g)
		}
	case kindGoodbye:
		cause := goodbyes[in.Int(len(goodbyes)-1)]
		if s.match != nil && s.match.desync != nil {
			cause = &DesyncError{s.match.desync.Desync}
		}
		if e.stream == s.stream.id || !s.welcomed {
			s.fail(cause)
		}
	}
	return in.Err() == nil
}

// greeted starts a handshake, unless the greeting is from a deposed Sequencer.
func (s *Session) greeted(id uint32, g greeting) {
	if id == s.stream.id || g.epoch.Compare(s.greeting.epoch) < 0 {
		return
	}
	if s.stream.id != 0 {
		s.status.Rejoins++
	}
	if g.epoch != s.greeting.epoch {
		s.clock = clock{}
	}
	s.stream, s.greeting = stream{link: s.transport, id: id}, g
	s.welcomed, s.knockAt, s.follows = false, s.now+welcomeTimeout, 0
	s.status.Epoch, s.status.Seat, s.status.Seats, s.status.Role = g.epoch, g.seats.First(), g.seats, g.role

	m, used := s.match, int64(0)
	if s.local = g.seats; m != nil {
		s.local &= m.rules.allSeats()
		m.disconnect()
		used = m.turnsRun()
	}
	hello := append(s.stream.begin(kindHello), protocolVersion)
	s.stream.send(codec.AppendBytes(codec.AppendInt(hello, used), s.room.charter))
	if g.rebuilding {
		if m != nil {
			s.reportFrames(m.known)
			s.reportOwn(m)
		}
		s.stream.post(kindHeldAll, nil)
	}
}

// reportFrames sends the newest frames that the session holds, in runs.
func (s *Session) reportFrames(k *knowledge) {
	from, total := k.highest, 0
	for from > max(k.highest-int64(len(k.records)), 0) && total < maxHeldBytes {
		from--
		total += len(k.sealed(from))
	}
	for turn := from; turn < k.highest; {
		if k.sealed(turn) == nil {
			turn++
			continue
		}
		msg := codec.AppendInt(s.stream.begin(kindHeldFrames), turn)
		for ; k.sealed(turn) != nil && len(msg) < heldMessageBytes; turn++ {
			msg = append(msg, k.sealed(turn)...)
		}
		s.stream.send(msg)
	}
}

// reportOwn sends the local inputs and commands that no frame has shown yet.
func (s *Session) reportOwn(m *match) {
	for seat := range s.local.All() {
		log := m.known.inputs[seat]
		for turn := log.Floor(); turn < log.End(); {
			if _, ok := log.Get(turn); !ok {
				turn++
				continue
			}
			var msg []byte
			msg, turn = codec.AppendBundle(append(s.stream.begin(kindHeldInputs), byte(seat)), log, turn, heldMessageBytes)
			s.stream.send(msg)
		}
		for _, c := range m.orders[seat].queue {
			if c.number != unnumbered {
				s.stream.send(c.encode(s.stream.begin(kindHeldCommand)))
			}
		}
	}
}

func (s *Session) receiveOrdered(body []byte) bool {
	in := codec.NewReader(body)
	k := kind(in.Byte())
	if k != kindRoom && !s.welcomed {
		return false
	}
	switch k {
	case kindRoom:
		view := readRoomView(&in)
		c, ok := parseCharter(view.charter)
		if !ok || view.phase == Connecting || c.frozen == (view.phase == Lobby) {
			return false
		}
		s.enter(view, c)
	case kindSeat:
		if seat, info := in.Int(len(s.seats)-1), readSeatInfo(&in); in.Err() == nil {
			s.seats[seat] = info
		}
	case kindHeard:
		heard := Message{in.Int(MaxSeats) - 1, string(in.Bytes(maxName)), bytes.Clone(in.Bytes(maxMessage))}
		if in.Err() == nil {
			s.cfg.notify(heard)
		}
	case kindDesync:
		if v := readVerdict(&in); in.Err() == nil && s.match != nil {
			s.judged(s.match, v)
		}
	case kindUpload:
		if turn := in.Index(); s.match != nil && s.match.taken.turn == turn {
			s.match.upload = upload{snapshot: s.match.taken, match: s.match.setup.Match}
		}
	}
	return in.Err() == nil
}

// enter takes in the state of the room.
func (s *Session) enter(view roomView, c *charter) {
	old, welcome := s.charter, !s.welcomed
	newLobby := old != nil && old.Match != c.Match
	if view.phase != s.room.phase || newLobby {
		s.vote = 0
	}
	if newLobby {
		s.ready = !s.cfg.Lobby
	}
	if m := s.match; m != nil && (!c.frozen || !c.sameMatch(&old.Setup) || c.Rules.Diff(*m.rules) != "") {
		s.abandon(m, c)
	} else if m != nil && welcome {
		s.rejoin(m, old.fork(c), view.turns)
	} else if m != nil {
		view.origin = max(view.origin, s.room.origin)
	}
	if s.match == nil && c.frozen && view.phase != Ended {
		s.match = newMatch(&c.Setup, view.turns)
	}
	if len(s.seats) != c.Rules.Seats {
		s.seats = make([]SeatInfo, c.Rules.Seats)
	}
	view.charter = bytes.Clone(view.charter)
	s.room, s.charter, s.welcomed = view, c, true
	s.local = s.status.Seats & c.Rules.allSeats()
	s.status.Phase, s.status.Match = view.phase, c.Match
	if welcome || newLobby {
		s.tellWishes()
	}
}

// abandon drops a match that the room has replaced by the one in c.
func (s *Session) abandon(m *match, c *charter) {
	if m.sim != nil {
		m.sim.cancelFrom(m.sim.confirmed)
		if c.Match <= m.setup.Match && m.sim.confirmed > 0 {
			s.cfg.notify(FramesLost{0, Tick(m.sim.confirmed)})
		}
	}
	st := &s.status
	s.match = nil
	st.Tick, st.Confirmed, st.Checksum, st.Done, st.CatchingUp, st.Fraction = 0, 0, 0, false, false, 0
}

// rejoin goes on with a match whose history may differ from fork on, and in
// which the Sequencer has confirmed that many turns.
func (s *Session) rejoin(m *match, fork, turns int64) {
	m.settled = turns
	if fork == noTurn {
		return
	}
	if m.turnsRun() > fork && !m.stateless {
		s.cfg.notify(FramesLost{Tick(m.base.firstTick(fork)), Tick(m.sim.confirmed)})
		m.stateless, m.wanted, m.desync = true, 1, nil
		m.sim.told = min(m.sim.told, m.base.firstTick(fork))
	}
	m.wanted = min(m.wanted, 1)
	m.known.forget(fork, s.local)
	m.sampler.rewind(m.known, s.local)
}
