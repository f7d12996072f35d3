// Package replay records a match to a file, plays it back and verifies it.
//
// A match is its set-up and its confirmed frames, so that is what a replay
// holds. [Record] hooks a recorder into a session, and a [Playback] runs a game
// through the file, or to any tick of it. [Writer] and [Reader] are the file
// format beneath them.
//
// The file is written as the match goes and checksummed as it goes, so one that
// was cut short or damaged still plays up to that point, and then says so.
// Nothing here is safe for concurrent use.
package replay

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/stepwire/stepwire/lockstep"
)

// Errors from reading a replay.
var (
	ErrNotReplay = errors.New("not a replay file")
	ErrVersion   = errors.New("the replay needs a newer program")
	ErrCut       = errors.New("the replay is cut short")
	ErrCorrupt   = errors.New("the replay is damaged")

	// ErrCrashed comes with ErrCut, after the frame in which the recorder's game panicked.
	ErrCrashed = errors.New("the recorded game crashed")
)

// Header is what a game needs to know before the first frame.
type Header struct {
	Game  string // the application's name for itself and its version, such as "arena/1"
	Setup lockstep.Setup
}

const (
	// The magic's high bit and line ends show up a transfer in text mode.
	magic   = "\x89SWR\r\n\x1a\n"
	version = 1

	// The most bytes in a record. A reader allocates only as much as has arrived, but what
	// it decodes from a header or a frame is several times larger.
	maxRecord  = 1 << 30
	maxDecoded = 1 << 20
)

func recordLimit(kind byte) int {
	if kind == kindHeader || kind == kindFrame {
		return maxDecoded
	}
	return maxRecord
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// The kinds of record.
const (
	kindHeader = 1 + iota
	kindFrame
	kindState
	kindEnd

	kindOptional = 0x80 // a reader skips unknown kinds from here up

	kindCrash = kindOptional + 1
)

// The flags of a frame record.
const (
	flagPaused = 1 << iota
	flagLast
	flagTick
	flagCommands
	flagChecksum

	knownFlags = flagChecksum<<1 - 1
)

// A seat's presence byte is its lockstep.InputStatus, plus these bits.
const (
	presenceJoined = 4
	presenceLeft   = 8
)

// headerJSON is the header record. It is JSON, unlike a Setup on the wire, so
// that the file outlives changes to the protocol.
type headerJSON struct {
	Game    string         `json:"game"`
	Match   uint64         `json:"match"`
	Rules   lockstep.Rules `json:"rules"`
	Seed    uint64         `json:"seed,string"`
	Seats   uint64         `json:"seats,string"`
	Choices [][]byte       `json:"choices,omitempty"`
}

// completed returns a set-up as a session would give it to a game, or says why none would.
func completed(s lockstep.Setup) (lockstep.Setup, error) {
	if err := s.Rules.Validate(); err != nil {
		return s, err
	}
	if s.Seats>>s.Rules.Seats != 0 || len(s.Choices) > s.Rules.Seats {
		return s, fmt.Errorf("seats %v and %d choices do not fit a room of %d", s.Seats, len(s.Choices), s.Rules.Seats)
	}
	choices := make([][]byte, s.Rules.Seats)
	copy(choices, s.Choices)
	s.Rules, s.Choices = s.Rules.WithDefaults(), choices
	return s, nil
}

func presence(in lockstep.Input) byte {
	return byte(in.Status) | bit(in.Joined, presenceJoined) | bit(in.Left, presenceLeft)
}

func bit(set bool, mask byte) byte {
	if set {
		return mask
	}
	return 0
}

// copyInput keeps dst's own buffer.
func copyInput(dst *lockstep.Input, src lockstep.Input) {
	dst.Data = append(dst.Data[:0], src.Data...)
	dst.Status = src.Status
	dst.Joined = src.Joined
	dst.Left = src.Left
}

// absentInputs returns what the first frame is coded against.
func absentInputs(rules lockstep.Rules) []lockstep.Input {
	inputs := make([]lockstep.Input, rules.Seats)
	for seat := range inputs {
		inputs[seat].Data = make([]byte, rules.InputSize)
	}
	return inputs
}
