package lockstep

import (
	"bytes"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// maxChoice is the most bytes in one seat's lobby choice.
const maxChoice = 256

// A Phase is a stage in a room's life.
type Phase uint8

const (
	// Connecting lasts until the room has answered.
	Connecting Phase = iota
	// Lobby is when players choose and get ready.
	Lobby
	// Loading is when the Setup is frozen and the games are built.
	Loading
	// Running is when frames are confirmed.
	Running
	// Paused is when the match clock stands still.
	Paused
	// Ended lasts until a rematch opens the lobby again.
	Ended
)

func (p Phase) String() string {
	return nameOf([]string{"connecting", "lobby", "loading", "running", "paused", "ended"}, p)
}

// A Setup is everything that a match starts from. Whoever is given one may
// keep it.
type Setup struct {
	// Match counts the room's matches from 1.
	Match uint64
	// Rules has its defaults filled in.
	Rules Rules
	// Seed is random, and the same for everybody.
	Seed uint64
	// Seats were occupied when the lobby closed.
	Seats SeatSet
	// Choices has an entry for each seat; see Session.Choose.
	Choices [][]byte
}

func (s *Setup) encode(dst []byte) []byte {
	dst = s.Rules.encode(binary.AppendUvarint(dst, s.Match))
	dst = binary.BigEndian.AppendUint64(dst, s.Seed)
	dst = binary.AppendUvarint(dst, uint64(s.Seats&s.Rules.allSeats()))
	for seat := range s.Rules.Seats {
		var choice []byte
		if seat < len(s.Choices) {
			choice = s.Choices[seat]
		}
		dst = codec.AppendBytes(dst, choice)
	}
	return dst
}

func readSetup(in *codec.Reader) Setup {
	s := Setup{Match: in.Uvarint(), Rules: readRules(in), Seed: in.Uint64()}
	s.Seats = readSeats(in, s.Rules.allSeats())
	s.Choices = make([][]byte, s.Rules.Seats)
	for seat := range s.Choices {
		if choice := in.Bytes(maxChoice); len(choice) > 0 {
			s.Choices[seat] = bytes.Clone(choice)
		}
	}
	return s
}

// clone returns a copy for the application to keep.
func (s *Setup) clone() Setup {
	in := codec.NewReader(s.encode(nil))
	return readSetup(&in)
}

// sameMatch reports whether s and other describe one match. Numbers alone can
// repeat, when a room is rebuilt from nothing.
func (s *Setup) sameMatch(other *Setup) bool { return s.Match == other.Match && s.Seed == other.Seed }
