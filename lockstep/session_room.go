package lockstep

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Rules returns the room's rules with their defaults filled in, or zero Rules
// while Connecting.
func (s *Session) Rules() Rules {
	if s.charter == nil {
		return Rules{}
	}
	return s.charter.Rules.WithDefaults()
}

// Setup returns the match's set-up. It reports false until the lobby closes.
func (s *Session) Setup() (Setup, bool) {
	if s.charter == nil || !s.charter.frozen {
		return Setup{}, false
	}
	return s.charter.clone(), true
}

// Players returns what the room shows of each seat. The caller may keep it.
func (s *Session) Players() []SeatInfo {
	seats := slices.Clone(s.seats)
	for i := range seats {
		seats[i].Choice, seats[i].Values = bytes.Clone(seats[i].Choice), maps.Clone(seats[i].Values)
	}
	return seats
}

// SetDelay changes the input delay. The change is spread over ten ticks for
// each tick of difference.
func (s *Session) SetDelay(d Delay) error {
	if err := d.validate(); err != nil {
		return err
	}
	s.cfg.Delay = d
	return nil
}

// SetReady says whether the next match may start; see Config.Lobby.
func (s *Session) SetReady(ready bool) {
	if ready != s.ready {
		s.ready = ready
		s.tellReady()
	}
}

// Choose sets a local seat's choice, such as a character, of up to 256 bytes.
// Everybody sees it in Players, and it is frozen into the next Setup.
func (s *Session) Choose(seat int, choice []byte) error {
	if err := s.owns(seat); err != nil {
		return err
	}
	if len(choice) > maxChoice {
		return tooLarge("a choice", len(choice), maxChoice)
	}
	if p := s.profiles[seat]; !bytes.Equal(p.choice, choice) {
		s.profiles[seat] = profile{bytes.Clone(choice), p.values}
		s.tellProfile(seat)
	}
	return nil
}

// Publish sets a value that everybody sees in Players, outside the simulation.
// A seat has up to 8 keys of 32 bytes, with values of 256. An empty value
// removes its key. The others may miss a value that is soon replaced.
func (s *Session) Publish(seat int, key, value string) error {
	if err := s.owns(seat); err != nil {
		return err
	}
	p := s.profiles[seat]
	switch old, known := p.values[key]; {
	case len(key) > maxKey:
		return tooLarge("a key", len(key), maxKey)
	case len(value) > maxValue:
		return tooLarge("a value", len(value), maxValue)
	case old == value:
		return nil
	case value == "":
		delete(p.values, key)
	case !known && len(p.values) == maxValues:
		return fmt.Errorf("the set of values is %w: a seat may have %d keys", ErrTooLarge, maxValues)
	case p.values == nil:
		p.values = map[string]string{key: value}
	default:
		p.values[key] = value
	}
	s.profiles[seat] = p
	s.tellProfile(seat)
	return nil
}

// Say sends up to 1,024 bytes to the holders of some seats, or to everybody
// else in the room if to is empty. They get a Message, outside the simulation
// and in order, unless a connection is replaced on the way. Past 4 KiB a
// second, or while there is no connection, it returns ErrBacklog.
func (s *Session) Say(to SeatSet, data []byte) error {
	if len(data) > maxMessage {
		return tooLarge("a message", len(data), maxMessage)
	}
	if !s.welcomed || !s.chatter.spend(s.now, len(data), sayBurst) {
		return ErrBacklog
	}
	s.stream.send(codec.AppendBytes(binary.AppendUvarint(s.stream.begin(kindSay), uint64(to)), data))
	return nil
}

// Start closes the lobby without waiting for everybody. It is for a Host.
func (s *Session) Start() error { return s.request(verbStart, "start a match", Lobby) }

// Pause asks for the match to stop on its next frame; see Role.
func (s *Session) Pause() error { return s.request(verbPause, "pause", Running) }

// Resume ends a pause. A Player cannot end one that a Host still present made.
func (s *Session) Resume() error { return s.request(verbResume, "resume", Paused) }

// End asks for the match to end on its next frame; see Role. To end on what
// happens in the game, which may yet be rolled back, use Frame.End.
func (s *Session) End() error { return s.request(verbEnd, "end a match", Running, Paused) }

// Rematch asks for the lobby to open again after the end; see Role.
func (s *Session) Rematch() error { return s.request(verbRematch, "ask for a rematch", Ended) }

// Kick drops whoever holds seat, connected or not. It is for a Host.
func (s *Session) Kick(seat int) error {
	if err := s.may(verbKick, "kick"); err != nil {
		return err
	}
	if seat < 0 || seat >= len(s.seats) {
		return fmt.Errorf("%w: the room has no seat %d", ErrNotAllowed, seat)
	}
	if !s.welcomed {
		return ErrBacklog
	}
	s.tellRequest(verbKick, seat)
	return nil
}

func (r Role) may(v verb) bool {
	return r == Host || r == Referee || r == Player && v != verbStart && v != verbKick
}

func (s *Session) may(v verb, what string) error {
	if !s.greeting.role.may(v) {
		return fmt.Errorf("%w: a %v may not %s", ErrNotAllowed, s.greeting.role, what)
	}
	return nil
}

func (s *Session) request(v verb, what string, phases ...Phase) error {
	if !slices.Contains(phases, s.room.phase) {
		return fmt.Errorf("%w: cannot %s in the %v phase", ErrNotAllowed, what, s.room.phase)
	}
	if err := s.may(v, what); err != nil {
		return err
	}
	s.ask(v)
	return nil
}

func (s *Session) ask(v verb) {
	s.vote = v
	s.tellRequest(v, 0)
}

// owns accepts any possible seat until the room has said which are local.
func (s *Session) owns(seat int) error {
	if s.local.Has(seat) || s.stream.id == 0 && Seats(seat) != 0 {
		return nil
	}
	return fmt.Errorf("seat %d is %w, which has %v", seat, ErrNotYourSeat, s.local)
}

func (s *Session) tellWishes() {
	for seat := range s.local.All() {
		if _, ok := s.profiles[seat]; ok {
			s.tellProfile(seat)
		}
	}
	s.tellReady()
	if s.vote != 0 {
		s.tellRequest(s.vote, 0)
	}
}

func (s *Session) tellProfile(seat int) {
	if s.welcomed {
		s.stream.send(s.profiles[seat].encode(append(s.stream.begin(kindProfile), byte(seat))))
	}
}

func (s *Session) tellReady() {
	if s.welcomed {
		s.stream.send(codec.AppendBool(s.about(kindReady), s.ready))
	}
}

func (s *Session) tellRequest(v verb, seat int) {
	if s.welcomed {
		s.stream.send(append(s.about(kindRequest), byte(v), byte(seat)))
	}
}

// about begins a control message about the present match.
func (s *Session) about(k kind) []byte {
	return binary.AppendUvarint(s.stream.begin(k), s.charter.Match)
}
