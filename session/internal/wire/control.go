package wire

import (
	"encoding/binary"
	"errors"
	"strings"
)

// MaxControlMessage is the size of the largest message on a control channel.
const MaxControlMessage = 64 << 10

// A Type is the first byte of a message on the control channel.
type Type byte

// The types of control message.
const (
	TypeRecord Type = iota
	TypePing        // a [Record] to be confirmed at once
	TypeHello
	TypeResume
	TypeWelcome
	TypeRefusal
	TypeKey
	TypeClose
	TypeSignal

	firstOptional Type = 0x80
	TypeNudge          = firstOptional
)

// Optional reports whether an end that has no use for the type may skip it.
func (t Type) Optional() bool { return t >= firstOptional }

// Split returns a control message's type, and the body for that type's parser.
func Split(msg []byte) (Type, []byte, error) {
	if len(msg) == 0 {
		return 0, nil, errors.New("empty control message")
	}
	return Type(msg[0]), msg[1:], nil
}

// RecordHeader is the length of a [Record] without its payload.
const RecordHeader = 5

// A Record carries package ack's messages on the control channel:
//
//	type | count (2) | clock (2) | payload
type Record struct {
	Ping    bool   // it is to be confirmed at once
	Count   uint16 // of the records that the sender has received
	Clock   uint16 // the sender's, in milliseconds
	Payload []byte
}

// Counted reports whether the record must be confirmed. One that only confirms
// others is not, or the two ends would confirm each other for ever.
func (r Record) Counted() bool { return r.Ping || len(r.Payload) > 0 }

// PutHeader writes the first RecordHeader bytes of msg, which the payload follows.
func (r Record) PutHeader(msg []byte) {
	msg[0] = byte(TypeRecord)
	if r.Ping {
		msg[0] = byte(TypePing)
	}
	binary.BigEndian.PutUint16(msg[1:], r.Count)
	binary.BigEndian.PutUint16(msg[3:], r.Clock)
}

// ParseRecord reads a message of TypeRecord or TypePing.
func ParseRecord(typ Type, body []byte) (Record, error) {
	if len(body) < RecordHeader-1 {
		return Record{}, errors.New("truncated record")
	}
	return Record{
		Ping:    typ == TypePing,
		Count:   binary.BigEndian.Uint16(body),
		Clock:   binary.BigEndian.Uint16(body[2:]),
		Payload: body[RecordHeader-1:],
	}, nil
}

// Texts longer than these, in bytes, are cut short.
const (
	maxCode          = 64
	maxCloseReason   = 256
	maxRefusalReason = 1024
)

// A Close says why a connection ends. It travels as a control message, and in a [Probe]:
//
//	1 if a reply, else 0 | length of the code | code | reason
type Close struct {
	Reply        bool
	Code, Reason string
}

// Encode returns the control message.
func (c Close) Encode() []byte { return c.appendBody([]byte{byte(TypeClose)}) }

func (c Close) appendBody(dst []byte) []byte {
	var reply byte
	if c.Reply {
		reply = 1
	}
	code := clip(c.Code, maxCode)
	dst = append(dst, reply, byte(len(code)))
	dst = append(dst, code...)
	return append(dst, clip(c.Reason, maxCloseReason)...)
}

// ParseClose reads a message of TypeClose.
func ParseClose(body []byte) (Close, error) {
	if len(body) < 2 || len(body) < 2+int(body[1]) {
		return Close{}, errors.New("truncated close")
	}
	text, codeLength := string(body[2:]), body[1]
	return Close{Reply: body[0] == 1, Code: clip(text[:codeLength], maxCode), Reason: clip(text[codeLength:], maxCloseReason)}, nil
}

func clip(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }

// A Signal is a carrier's own message. It is the whole body.
type Signal []byte

// Encode returns the control message.
func (s Signal) Encode() []byte { return append([]byte{byte(TypeSignal)}, s...) }

// A Nudge means nothing. A client sends it so that TCP has something to ack.
type Nudge struct{}

// Encode returns the control message.
func (Nudge) Encode() []byte { return []byte{byte(TypeNudge)} }
