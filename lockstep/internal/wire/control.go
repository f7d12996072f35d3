package wire

import (
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// A Kind is the first byte of a control message. A reader skips kinds that it
// does not know, and ignores bytes after the fields that it knows.
type Kind byte

// From the Sequencer.
const (
	KindGreeting Kind = iota + 1 // unordered
	KindGoodbye                  // unordered
	KindRoom
	KindSeat
	KindHeard
	KindDesync
	KindUpload
	KindAccess
	KindConnection
	KindSpectator

	KindOtherEvidence Kind = 12
)

// From a Session.
const (
	KindKnock Kind = iota + 32 // unordered
	KindHello
	KindHeldFrames
	KindHeldInputs
	KindHeldCommand
	KindHeldAll
	KindProfile
	KindReady
	KindRequest
	KindSay
	KindLeave
	KindSetLocked
	KindKickSpectator
)

// From a Session that has a game.
const (
	KindFollow Kind = iota + 64
	KindCommand
	KindChecksums
	KindVouch
	KindResult

	KindEvidence Kind = 72
)

// A Message is the body of a control message.
type Message interface {
	Kind() Kind
	Append(dst []byte) []byte
}

// Unordered is the number of a message that is handled on arrival.
const Unordered = 0

// An Envelope is a control message whose body has yet to be parsed. It is also
// a Message, which writes that body again.
type Envelope struct {
	Stream uint32
	Number int64 // from 1, or Unordered
	Type   Kind
	Body   []byte
}

// Kind implements Message.
func (e Envelope) Kind() Kind { return e.Type }

// Append implements Message.
func (e Envelope) Append(dst []byte) []byte { return append(dst, e.Body...) }

// AppendControl appends m in its envelope.
func AppendControl(dst []byte, stream uint32, number int64, m Message) []byte {
	dst = binary.BigEndian.AppendUint32(dst, stream)
	dst = codec.AppendInt(dst, number)
	return m.Append(append(dst, byte(m.Kind())))
}

// ParseEnvelope reads a message of the control channel.
func ParseEnvelope(msg []byte) (Envelope, bool) {
	in := codec.NewReader(msg)
	e := Envelope{Stream: in.Uint32(), Number: in.Index(), Type: Kind(in.Byte()), Body: in.Rest()}
	return e, in.Err() == nil
}

// Match returns the match that the message is about, if its kind is about one.
func (e Envelope) Match() (match uint64, ok bool) {
	switch e.Type {
	case KindReady, KindRequest, KindFollow, KindCommand, KindChecksums, KindVouch, KindResult, KindRecalled, KindEvidence:
		match, size := binary.Uvarint(e.Body)
		return match, size > 0
	}
	return 0, false
}

// parseVersion accepts every version, since all of them can speak the first.
func parseVersion(in *codec.Reader) byte {
	version := in.Byte()
	if version == 0 {
		in.Fail()
	}
	return version
}
