package ack

import (
	"errors"
	"fmt"
	"time"
)

// Sizes in bytes that hold on every path.
const (
	// MaxUnreliable is the size of the largest unreliable message.
	MaxUnreliable = 1024
	// MinPayload is the least room that a packet or record must be offered.
	MinPayload = 400
	// MaxRecord is the size of the largest record.
	MaxRecord = 16 << 10
)

var (
	// ErrBackPressure means that a message was not queued because too much is
	// outstanding. The same call succeeds once the peer has caught up.
	ErrBackPressure = errors.New("too much is waiting for the peer: send again later")
	// ErrTooLarge means that a message exceeds the limit for its kind.
	ErrTooLarge = errors.New("message too large")
	// ErrViolation means that the peer broke the protocol. The Conn is then
	// in no state to carry on.
	ErrViolation = errors.New("protocol violation")
)

func violation(cause string) error { return fmt.Errorf("%w: %s", ErrViolation, cause) }

// Delivery is the promise made for a message. It travels with the message, so
// the receiver needs no set-up.
type Delivery uint8

const (
	// Reliable messages arrive exactly once, in any order.
	Reliable Delivery = iota
	// Ordered messages arrive exactly once, after the earlier Ordered messages
	// of their channel.
	Ordered
	// Unreliable messages arrive at most once, in any order.
	Unreliable
	// Newest messages are unreliable. Each replaces an unsent one of its channel,
	// and is dropped on arrival if a later one has been delivered.
	Newest
)

func (d Delivery) reliable() bool  { return d == Reliable || d == Ordered }
func (d Delivery) sequenced() bool { return d == Ordered || d == Newest }

// A Message is what the application sends and receives.
type Message struct {
	// Channel is the application's label. Channels 0 to 15 cost the fewest bytes.
	Channel  uint8
	Delivery Delivery
	// Bulk sends a reliable message as a large one is sent, whatever its size: paced,
	// behind urgent messages, and without copies. It is not sent to the peer.
	Bulk bool
	// TTL is how long an unreliable message may wait to be sent. Zero means
	// 200 ms. It is not sent to the peer.
	TTL  time.Duration
	Data []byte
}

// A Receiver takes the messages that arrive.
type Receiver interface {
	// Deliver hands over one message, whose Data is read-only and valid until it
	// returns. It may call Send, Flush and Release. If it returns true for a
	// reliable message, that message's credit stays taken until [Conn.Release].
	Deliver(m Message) (held bool)
}
