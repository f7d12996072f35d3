package wire

import (
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// MaxEvidence is the most bytes in the patch of an Evidence.
const MaxEvidence = 32 << 10

// Evidence is a player's state after the tick of a tied desync, for the other side.
// It needs Version2.
type Evidence struct {
	Match    uint64
	Tick     Tick
	Relative bool   // the patch is to the last state before Tick that was summed, and not to an empty one
	Checksum uint64 // of the state's bytes
	Patch    []byte // empty if the sender lacks the state, or it does not fit
}

// Kind implements Message.
func (Evidence) Kind() Kind { return KindEvidence }

// Append implements Message.
func (m Evidence) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, m.Match)
	dst = codec.AppendInt(dst, m.Tick)
	dst = codec.AppendBool(dst, m.Relative)
	dst = binary.BigEndian.AppendUint64(dst, m.Checksum)
	return codec.AppendBytes(dst, m.Patch)
}

// ParseEvidence reads the body of an Evidence or of an OtherEvidence.
func ParseEvidence(in *codec.Reader) Evidence {
	return Evidence{Match: in.Uvarint(), Tick: Tick(in.Index()), Relative: in.Bool(), Checksum: in.Uint64(), Patch: in.Bytes(MaxEvidence)}
}

// OtherEvidence is the other side's Evidence, as the Sequencer passes it on.
type OtherEvidence struct{ Evidence }

// Kind implements Message.
func (OtherEvidence) Kind() Kind { return KindOtherEvidence }
