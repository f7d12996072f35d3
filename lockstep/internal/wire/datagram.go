package wire

import (
	"encoding/binary"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// MaxDatagram is the most bytes in an unreliable message.
	MaxDatagram = 1024
	// MaxBundle lets two bundles and a clock field share one message.
	MaxBundle = 470
)

// A Label starts every message of frames or inputs, and keeps out those of
// another match or an earlier relay.
type Label struct{ Match, Epoch uint64 }

// Append appends the label.
func (l Label) Append(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, l.Match), l.Epoch)
}

// ParseLabel reads a label.
func ParseLabel(in *codec.Reader) Label { return Label{Match: in.Uvarint(), Epoch: in.Uvarint()} }

// Frames is a whole message of the frames channel.
type Frames struct {
	Label Label
	Run   Run
}

// Append appends the message.
func (f Frames) Append(dst []byte) []byte { return f.Run.Append(f.Label.Append(dst)) }

// ParseFrames reads a message of the frames channel.
func ParseFrames(msg []byte) (Frames, bool) {
	in := codec.NewReader(msg)
	f := Frames{Label: ParseLabel(&in), Run: ParseRun(&in)}
	return f, in.Err() == nil
}

// TagClock starts a Ping or a Pong. A message of the inputs channel is a Label and
// then fields, each of which starts with a tag: this one, or a seat for a bundle.
const TagClock = MaxSeats

// ParseTag reads the start of a field.
func ParseTag(in *codec.Reader) int { return int(in.Byte()) }

// AppendBundle appends a field with a seat's unbroken run of inputs from a turn,
// in at most limit bytes after the tag. It returns the first turn left out.
func AppendBundle(dst []byte, seat int, log *InputLog, from Turn, limit int) ([]byte, Turn) {
	return codec.AppendBundle(append(dst, byte(seat)), log, from, limit)
}

// A BundleReader reads the bundle after a seat's tag.
type BundleReader = codec.BundleReader[Turn]

// A Ping asks for the Sequencer's time, and acknowledges frames.
type Ping struct {
	Stamp    uint32 // the sender's clock, in microseconds
	Follows  byte   // how many it has sent on this stream, so that a stale ack is seen
	TurnsRun Turn
}

// Append appends the ping as a field.
func (p Ping) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, TagClock), p.Stamp)
	dst = append(dst, p.Follows)
	return codec.AppendInt(dst, p.TurnsRun)
}

// ParsePing reads a ping after its tag.
func ParsePing(in *codec.Reader) Ping {
	return Ping{Stamp: in.Uint32(), Follows: in.Byte(), TurnsRun: parseTurn(in)}
}

// A Pong answers a Ping, and acknowledges inputs.
type Pong struct {
	Stamp   uint32
	Arrived time.Duration // on the Sequencer's clock
	Held    time.Duration // from then until the pong left
	Origin  time.Duration // when tick 0 is due; it only ever moves later
	Needed  Turn          // no input below this turn is needed
}

// Append appends the pong as a field.
func (p Pong) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, TagClock), p.Stamp)
	dst = appendTime(dst, p.Arrived)
	dst = appendTime(dst, p.Held)
	dst = appendTime(dst, p.Origin)
	return codec.AppendInt(dst, p.Needed)
}

// ParsePong reads a pong after its tag.
func ParsePong(in *codec.Reader) Pong {
	return Pong{Stamp: in.Uint32(), Arrived: parseTime(in), Held: parseTime(in), Origin: parseTime(in), Needed: parseTurn(in)}
}
