// Package wire is what every message of authority mode shares: its channel, and
// the kind that its first byte names. The format is in docs/authority-protocol.md.
package wire

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// The channels. Each carries one kind of message in each direction, and optional ones.
const (
	Prediction = 6 // unreliable: inputs up, states down
	Diffs      = 7 // reliable: requests up, diffs down
	Motions    = 8 // unreliable: receipts up, motion down
)

// MaxUnreliable is the most bytes that a lockstep.Link sends unreliably.
const MaxUnreliable = 1024

// A Kind is a message's first byte.
type Kind byte

// KindSize is what a Kind adds to a message.
const KindSize = 1

// The kinds of message.
const (
	Inputs Kind = 1 + iota
	State
	Request
	Diff
	Receipt
	Motion
)

// The optional kinds, which a receiver skips unless it knows them. A host sends one only
// after a client's offer has asked for it.
const (
	Offer Kind = firstOptional + 1 + iota
	Report
	Skip
	MarkedMotion

	firstOptional = 0x80
)

// Starts reports whether msg is of this kind.
func (k Kind) Starts(msg []byte) bool { return len(msg) > 0 && Kind(msg[0]) == k }

// Begin starts a message of this kind in buffer's memory.
func (k Kind) Begin(buffer []byte) []byte { return append(buffer[:0], byte(k)) }

// Receive gives the rest of msg to handle if it is of this kind. It skips an
// optional message, and refuses any other. An error matches lockstep.ErrProtocol.
func (k Kind) Receive(msg []byte, handle func(body codec.Reader) error) (err error) {
	body := codec.NewReader(msg)
	switch got := Kind(body.Byte()); {
	case got == k:
		err = handle(body)
	case got < firstOptional:
		err = fmt.Errorf("a message of kind %d came where kind %d belongs", got, k)
	}
	if err != nil {
		return fmt.Errorf("authority: %w: %w", lockstep.ErrProtocol, err)
	}
	return nil
}
