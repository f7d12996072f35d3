package wire

import (
	"cmp"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Lengths of seals. A record's is short because one is sent every turn. That is
// enough, because a forger gets one guess a handshake, and only in a rebuild.
const (
	ShortSeal = 4
	LongSeal  = 16
)

// MaxEras is how many epochs of a match its charter remembers.
const MaxEras = 16

// An Epoch names one Sequencer in a room's life.
type Epoch struct{ Number, Relay uint64 }

// Compare returns -1, 0 or +1 as e is older than, equal to or newer than other.
func (e Epoch) Compare(other Epoch) int {
	return cmp.Or(cmp.Compare(e.Number, other.Number), cmp.Compare(e.Relay, other.Relay))
}

func appendEpoch(dst []byte, e Epoch) []byte {
	dst = binary.AppendUvarint(dst, e.Number)
	return binary.AppendUvarint(dst, e.Relay)
}

func parseEpoch(in *codec.Reader) Epoch { return Epoch{Number: in.Uvarint(), Relay: in.Uvarint()} }

// An Era is one epoch's part in a match.
type Era struct {
	Epoch Epoch
	Fork  Turn // the first turn that it decided itself
	End   Turn // it inherited no turn from this one on
}

// A Charter is a match's set-up and the epochs that it has lived through. The
// Sequencer seals it, and players bring it back to rebuild the room.
type Charter struct {
	Match   uint64
	Rules   Rules
	Seed    uint64
	Seats   Seats    // occupied when the lobby closed
	Choices [][]byte // by seat; missing ones are empty
	Frozen  bool     // the lobby has closed
	Eras    []Era    // oldest first; never empty
}

// Append appends the charter without its seal.
func (c *Charter) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, c.Match)
	dst = c.Rules.Append(dst)
	dst = binary.BigEndian.AppendUint64(dst, c.Seed)
	dst = appendSeats(dst, c.Seats)
	for seat := range c.Rules.Seats {
		dst = codec.AppendBytes(dst, c.Choice(seat))
	}
	dst = codec.AppendBool(dst, c.Frozen)
	dst = codec.AppendInt(dst, len(c.Eras))
	for _, e := range c.Eras {
		dst = appendEpoch(dst, e.Epoch)
		dst = codec.AppendInt(dst, e.Fork)
		dst = codec.AppendInt(dst, e.End)
	}
	return dst
}

// ParseCharter reads a copy of a sealed charter, without checking the seal.
func ParseCharter(sealed []byte) (*Charter, bool) {
	in := codec.NewReader(sealed)
	c := &Charter{Match: in.Uvarint(), Rules: ParseRules(&in), Seed: in.Uint64()}
	c.Seats = parseSubset(&in, c.Rules.AllSeats())
	for range c.Rules.Seats {
		c.Choices = append(c.Choices, cloneOrNil(in.Bytes(MaxChoice)))
	}
	c.Frozen = in.Bool()
	for range in.Int(MaxEras) {
		c.Eras = append(c.Eras, Era{Epoch: parseEpoch(&in), Fork: parseTurn(&in), End: parseTurn(&in)})
	}
	in.Take(LongSeal)
	return c, in.Done() && len(c.Eras) > 0
}

// Choice returns a copy of a seat's choice, or nil if it made none.
func (c *Charter) Choice(seat int) []byte {
	if seat >= len(c.Choices) {
		return nil
	}
	return cloneOrNil(c.Choices[seat])
}

// Epoch returns the epoch that issued the charter.
func (c *Charter) Epoch() Epoch { return c.Eras[len(c.Eras)-1].Epoch }

// SameMatch reports whether c and other describe one match. Numbers alone can
// repeat, when a room is rebuilt from nothing.
func (c *Charter) SameMatch(other *Charter) bool {
	return c.Match == other.Match && c.Seed == other.Seed
}
