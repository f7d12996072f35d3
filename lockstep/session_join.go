package lockstep

import (
	"bytes"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A roomView is the room as a Session was last told of it.
type roomView struct {
	phase    Phase
	turns    wire.Turn     // confirmed at the time
	snapshot wire.Turn     // that the room has, or expects; or NoSnapshot
	origin   time.Duration // when tick 0 is due, on the Sequencer's clock
	seats    []SeatInfo
	// started says that the session has seen a match start. Until then it has nothing of
	// the room's to lose, and its transport may take it to another.
	started bool

	charter       *wire.Charter // nil until the first welcome
	sealedCharter []byte
}

func (s *Session) receiveControl(msg []byte) bool {
	e, ok := wire.ParseEnvelope(msg)
	if !ok {
		return false
	}
	if e.Number == wire.Unordered {
		return s.receiveUnordered(e)
	}
	for ready := s.join.Accept(e); ready && s.err == nil; e, ready = s.join.Next() {
		ok = s.receiveOrdered(e) && ok
	}
	return ok
}

func (s *Session) receiveUnordered(e wire.Envelope) bool {
	in := codec.NewReader(e.Body)
	switch e.Type {
	case wire.KindGreeting:
		if greeting := wire.ParseGreeting(&in); in.Err() == nil {
			s.receiveGreeting(e.Stream, greeting)
		}
	case wire.KindGoodbye:
		cause := dropErrors[wire.ParseGoodbye(&in).Cause]
		if s.match != nil && s.match.desync != nil {
			cause = &DesyncError{s.closeCase(s.match)}
		}
		// Before the welcome, a goodbye may have overtaken the greeting of its stream.
		if e.Stream == s.join.ID() || !s.join.Welcomed() {
			s.fail(cause)
		}
	}
	return in.Err() == nil
}

// receiveGreeting starts a handshake, and says what the session holds.
func (s *Session) receiveGreeting(stream uint32, g wire.Greeting) {
	rejoining := s.join.Greeted()
	greet := s.join.Greet
	if !s.room.started {
		greet = s.join.GreetFromAnyEpoch
	}
	if !greet(s.now, stream, g) {
		return
	}
	if rejoining {
		s.status.Rejoins++
	}
	if Epoch(g.Epoch) != s.status.Epoch || rejoining && !s.room.started {
		s.clock = pace.Clock{} // each Sequencer has its own
	}
	s.wishes.reseat(s.local, g.Seats)
	s.follows = 0
	s.local = g.Seats
	s.status.Epoch = Epoch(g.Epoch)
	s.status.Seat = g.Seats.First()
	s.status.Seats = SeatSet(g.Seats)
	s.status.Role = Role(g.Role)

	hello := wire.Hello{Version: wire.Version, Charter: s.room.sealedCharter}
	if m := s.match; m != nil {
		s.local &= m.rules.AllSeats()
		m.disconnect()
		hello.TurnsRun = m.turnsInState()
	}
	s.join.Send(hello)
	if g.Rebuilding {
		s.reportHeld()
	}
}

func (s *Session) receiveOrdered(e wire.Envelope) bool {
	if e.Type != wire.KindRoom && !s.join.Welcomed() {
		return false
	}
	in, m := codec.NewReader(e.Body), s.match
	switch e.Type {
	case wire.KindRoom:
		return s.receiveRoom(wire.ParseRoom(&in))
	case wire.KindSeat:
		if news := wire.ParseSeatNews(&in, &s.room.charter.Rules); in.Err() == nil {
			s.room.seats[news.Seat] = SeatInfo{
				Occupied: news.Occupied, Ready: news.Ready, Loaded: news.Loaded, Lagging: news.Lagging,
				Name: news.Name, Role: Role(news.Role), Choice: news.Choice, Values: news.Values,
			}
		}
	case wire.KindAccess:
		if access := wire.ParseAccess(&in); in.Err() == nil {
			s.receiveAccess(access)
		}
	case wire.KindConnection:
		if news := wire.ParseConnectionNews(&in, &s.room.charter.Rules); in.Err() == nil {
			s.company.noteConnection(news)
		}
	case wire.KindSpectator:
		if news := wire.ParseSpectatorNews(&in); in.Err() == nil {
			s.company.noteSpectator(news)
		}
	case wire.KindHeard:
		if heard := wire.ParseHeard(&in); in.Err() == nil {
			s.cfg.notify(Message{From: heard.From, Name: heard.Name, Data: bytes.Clone(heard.Data)})
		}
	case wire.KindDesync:
		if verdict := wire.ParseDesync(&in); in.Err() == nil && m != nil {
			s.receiveDesync(m, verdict)
		}
	case wire.KindOtherEvidence:
		if theirs := wire.ParseEvidence(&in); in.Err() == nil && m != nil {
			s.receiveEvidence(m, theirs)
		}
	case wire.KindUpload:
		if upload := wire.ParseUpload(&in); in.Err() == nil && m != nil {
			s.beginUpload(m, upload.Turn)
		}
	case wire.KindRecall:
		if ask := wire.ParseRecall(&in); in.Err() == nil && m != nil {
			s.answerRecall(m, ask)
		}
	}
	return in.Err() == nil
}

// receiveRoom takes in the state of the room, and reports whether it made sense.
func (s *Session) receiveRoom(room wire.Room) bool {
	c, ok := wire.ParseCharter(room.Charter)
	if !ok || room.Phase == wire.Connecting || c.Frozen == (room.Phase == wire.Lobby) {
		return false
	}
	rules := rulesOf(&c.Rules)
	if rules.Validate() != nil {
		return false
	}
	c.Rules = rules.toWire()
	s.enterRoom(roomView{
		phase: Phase(room.Phase), turns: room.Turns, snapshot: room.Snapshot, origin: room.Origin,
		seats: s.room.seats, charter: c, sealedCharter: bytes.Clone(room.Charter),
	})
	return true
}

func (s *Session) enterRoom(room roomView) {
	old, c := s.room.charter, room.charter
	welcome, newLobby := !s.join.Welcomed(), old != nil && old.Match != c.Match
	if room.phase != s.room.phase || newLobby {
		s.wishes.request = wire.NoVerb
	}
	if welcome {
		s.company = company{}
		s.status.Locked = s.status.Locked && s.join.Greeting().Version >= wire.Version2
	}
	if newLobby {
		s.wishes.ready = !s.cfg.Lobby
	}
	if m := s.match; m != nil {
		switch {
		case !c.Frozen || !c.SameMatch(old) || !c.Rules.Equal(m.rules):
			s.abandon(m, c.Match)
		case welcome:
			s.rejoin(m, history.Fork(old, c), room.turns)
		default:
			room.origin = max(room.origin, s.room.origin) // a pong may have overtaken this news
		}
	}
	if s.match == nil && c.Frozen && room.phase != Ended {
		s.match = s.newMatch(c, room.turns)
	}
	if len(room.seats) != c.Rules.Seats {
		room.seats = make([]SeatInfo, c.Rules.Seats)
	}
	room.started = s.room.started || room.phase > Loading
	s.room = room
	s.join.Welcome()
	s.local = s.join.Greeting().Seats & c.Rules.AllSeats()
	s.status.Phase = room.phase
	s.status.Match = c.Match
	if welcome || newLobby {
		s.tellWishes()
	}
}

// abandon drops a match that the room has replaced by the one numbered next. If
// that is no later, the room was rebuilt without it.
func (s *Session) abandon(m *match, next uint64) {
	if m.sim != nil {
		m.sim.CancelPredictions()
		s.given.used = s.given.used && m.sim.Next() > 0 // a match that never began has not touched it
		if next <= m.charter.Match && m.sim.Confirmed() > 0 {
			s.cfg.notify(FramesLost{From: 0, To: Tick(m.sim.Confirmed())})
		}
	}
	s.match = nil
	st := &s.status
	st.Tick = 0
	st.Confirmed = 0
	st.Checksum = 0
	st.Fraction = 0
	st.Done = false
	st.CatchingUp = false
}

// rejoin goes on with a match in which the Sequencer has confirmed that many
// turns, and whose history may differ from fork on.
func (s *Session) rejoin(m *match, fork, confirmed wire.Turn) {
	m.sync.Welcome(confirmed)
	if fork == wire.NoTurn {
		return
	}
	if m.turnsInState() > fork {
		from := m.base.FirstTick(fork)
		s.cfg.notify(FramesLost{From: Tick(from), To: Tick(m.sim.Confirmed())})
		m.sync.Void(wire.AnySnapshot)
		m.desync = nil
		m.runner.unconfirmFrom(from)
	}
	m.sync.Forked()
	m.known.Forget(fork, s.local)
	if s.local != 0 {
		m.sampler.Rewind(m.known.Inputs(s.local.First()).Next())
	}
}

// reseat lets the local players' profiles follow them to as many other seats.
func (w *wishes) reseat(from, to wire.Seats) {
	if from == to || from.Len() != to.Len() {
		return
	}
	moved, old := map[int]wire.Profile{}, slices.Collect(from.All())
	for i, seat := range slices.Collect(to.All()) {
		if profile, ok := w.profiles[old[i]]; ok {
			moved[seat] = profile
		}
	}
	w.profiles = moved
}
