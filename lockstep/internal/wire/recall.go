package wire

import (
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// The kinds of a recall, in version 2.
const (
	KindRecall   Kind = 13 // from the Sequencer
	KindRecalled Kind = 73 // from a Session that has a game
)

// A Recall asks a Session for the records of the turns from From up to To, which
// have left the Sequencer's log.
type Recall struct{ From, To Turn }

// Kind implements Message.
func (Recall) Kind() Kind { return KindRecall }

// Append implements Message.
func (m Recall) Append(dst []byte) []byte { return codec.AppendInt(codec.AppendInt(dst, m.From), m.To) }

// ParseRecall reads the body of a Recall.
func ParseRecall(in *codec.Reader) Recall { return Recall{From: parseTurn(in), To: parseTurn(in)} }

// A Recalled answers a Recall with the first of those records, or with none.
type Recalled struct {
	Match uint64
	Run   Run
}

// Kind implements Message.
func (Recalled) Kind() Kind { return KindRecalled }

// Append implements Message.
func (m Recalled) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, m.Match)
	dst = codec.AppendInt(dst, m.Run.First)
	return codec.AppendBytes(dst, m.Run.Records)
}

// ParseRecalled reads the body of a Recalled.
func ParseRecalled(in *codec.Reader) Recalled {
	return Recalled{Match: in.Uvarint(), Run: Run{First: parseTurn(in), Records: in.Bytes(in.Len())}}
}
