package lockstep

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// wishes are what a participant wants of the room. It tells them again after each
// handshake.
type wishes struct {
	profiles map[int]wire.Profile // by seat
	ready    bool
	request  wire.Verb
}

// Rules returns the room's rules with their defaults filled in, or zero Rules
// while Connecting.
func (s *Session) Rules() Rules {
	if s.room.charter == nil {
		return Rules{}
	}
	return rulesOf(&s.room.charter.Rules)
}

// Setup returns the match's set-up. It reports false until the lobby closes.
func (s *Session) Setup() (Setup, bool) {
	if s.room.charter == nil || !s.room.charter.Frozen {
		return Setup{}, false
	}
	return setupOf(s.room.charter), true
}

// Players returns what the room shows of each seat. The caller may keep it.
func (s *Session) Players() []SeatInfo {
	seats := slices.Clone(s.room.seats)
	for i := range seats {
		seats[i].Choice = bytes.Clone(seats[i].Choice)
		seats[i].Connection = s.company.connections[i]
		seats[i].Values = maps.Clone(seats[i].Values)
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
	if ready != s.wishes.ready {
		s.wishes.ready = ready
		s.tell(wire.Ready{Match: s.status.Match, Ready: ready})
	}
}

// Choose sets a local seat's choice, such as a character, of up to 256 bytes.
// Everybody sees it in Players, and it is frozen into the next Setup.
func (s *Session) Choose(seat int, choice []byte) error {
	if err := s.owns(seat); err != nil {
		return err
	}
	if len(choice) > wire.MaxChoice {
		return tooLarge("a choice", len(choice), wire.MaxChoice)
	}
	if p := s.wishes.profiles[seat]; !bytes.Equal(p.Choice, choice) {
		s.setProfile(seat, wire.Profile{Choice: bytes.Clone(choice), Values: p.Values})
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
	p := s.wishes.profiles[seat]
	switch old, known := p.Values[key]; {
	case len(key) > wire.MaxKey:
		return tooLarge("a key", len(key), wire.MaxKey)
	case len(value) > wire.MaxValue:
		return tooLarge("a value", len(value), wire.MaxValue)
	case old == value:
		return nil
	case value == "":
		delete(p.Values, key)
	case !known && len(p.Values) == wire.MaxValues:
		return fmt.Errorf("the set of values is %w: a seat may have %d keys", ErrTooLarge, wire.MaxValues)
	case p.Values == nil:
		p.Values = map[string]string{key: value}
	default:
		p.Values[key] = value
	}
	s.setProfile(seat, p)
	return nil
}

// Say sends up to 1,024 bytes to the holders of some seats, or to everybody
// else in the room if to is empty. They get a Message, in order and outside the
// simulation. A receiver can miss it if their connection is replaced, or if they
// are sent more chat than their link can spare. Say returns ErrBacklog if it is
// given more than 4 KiB a second, or while there is no connection.
func (s *Session) Say(to SeatSet, data []byte) error {
	if len(data) > wire.MaxChat {
		return tooLarge("a message", len(data), wire.MaxChat)
	}
	if !s.join.Welcomed() || !s.allowance.Spend(s.now, len(data), link.SenderBurst) {
		return ErrBacklog
	}
	s.join.Send(wire.Say{To: wire.Seats(to), Data: data})
	return nil
}

// Start closes the lobby without waiting for everybody. It is for a Host.
func (s *Session) Start() error { return s.request(wire.VerbStart, "start a match", Lobby) }

// Pause asks for the match to stop on its next frame; see Role.
func (s *Session) Pause() error { return s.request(wire.VerbPause, "pause", Running) }

// Resume ends a pause. If a Host made the pause and is still in the room, a Player
// cannot end it.
func (s *Session) Resume() error { return s.request(wire.VerbResume, "resume", Paused) }

// End asks for the match to end on its next frame; see Role. To end on what
// happens in the game, which may yet be rolled back, use Frame.End.
func (s *Session) End() error { return s.request(wire.VerbEnd, "end a match", Running, Paused) }

// Rematch asks for the lobby to open again after the end; see Role.
func (s *Session) Rematch() error { return s.request(wire.VerbRematch, "ask for a rematch", Ended) }

func (s *Session) may(v wire.Verb, what string) error {
	if !s.join.Greeting().Role.May(v) {
		return fmt.Errorf("%w: a %v may not %s", ErrNotAllowed, s.status.Role, what)
	}
	return nil
}

func (s *Session) request(v wire.Verb, what string, phases ...Phase) error {
	if !slices.Contains(phases, s.room.phase) {
		return fmt.Errorf("%w: cannot %s in the %v phase", ErrNotAllowed, what, s.room.phase)
	}
	if err := s.may(v, what); err != nil {
		return err
	}
	s.ask(v)
	return nil
}

func (s *Session) ask(v wire.Verb) {
	s.wishes.request = v
	s.tell(wire.Request{Match: s.status.Match, Verb: v})
}

// owns accepts any possible seat until the room has said which are local.
func (s *Session) owns(seat int) error {
	if s.local.Has(seat) || !s.join.Greeted() && Seats(seat) != 0 {
		return nil
	}
	return fmt.Errorf("seat %d is %w, which has %v", seat, ErrNotYourSeat, SeatSet(s.local))
}

func (s *Session) setProfile(seat int, p wire.Profile) {
	s.wishes.profiles[seat] = p
	s.tell(wire.SetProfile{Seat: seat, Profile: p})
}

// tell sends a wish, unless the next welcome will.
func (s *Session) tell(wish wire.Message) {
	if s.join.Welcomed() {
		s.join.Send(wish)
	}
}

func (s *Session) tellWishes() {
	for seat := range s.local.All() {
		if p, ok := s.wishes.profiles[seat]; ok {
			s.tell(wire.SetProfile{Seat: seat, Profile: p})
		}
	}
	s.tell(wire.Ready{Match: s.status.Match, Ready: s.wishes.ready})
	if s.wishes.request != wire.NoVerb {
		s.tell(wire.Request{Match: s.status.Match, Verb: s.wishes.request})
	}
}
