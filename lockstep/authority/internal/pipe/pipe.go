// Package pipe is a transport for tests, which decide the fate of each message themselves.
package pipe

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
)

// ErrFull is what a Pipe's sends return while it is Full.
var ErrFull = errors.New("pipe: full")

// A Message is one send.
type Message struct {
	Channel  uint8
	Reliable bool
	Data     []byte
}

// A Receiver is the far end of a Pipe.
type Receiver interface {
	Receive(channel uint8, msg []byte) error
}

// To delivers the message.
func (m Message) To(r Receiver) error { return r.Receive(m.Channel, m.Data) }

// A Pipe holds what was sent in one direction. It is not safe for concurrent use.
type Pipe struct {
	Full     bool
	Messages []Message
	buffer   []byte
}

// Send queues a reliable message.
func (p *Pipe) Send(channel uint8, msg []byte) error { return p.add(Message{channel, true, msg}) }

// SendUnreliable queues an unreliable message, and panics if no real path would take it.
func (p *Pipe) SendUnreliable(channel uint8, msg []byte) error {
	if len(msg) > wire.MaxUnreliable {
		panic(fmt.Sprintf("pipe: an unreliable message of %d bytes", len(msg)))
	}
	return p.add(Message{channel, false, msg})
}

func (p *Pipe) add(m Message) error {
	if p.Full {
		return ErrFull
	}
	start := len(p.buffer)
	p.buffer = append(p.buffer, m.Data...)
	m.Data = slices.Clip(p.buffer[start:])
	p.Messages = append(p.Messages, m)
	return nil
}

// Take empties the pipe.
func (p *Pipe) Take() []Message {
	taken := p.Messages
	p.Messages, p.buffer = nil, nil
	return taken
}

// Drain delivers everything in order, and stops at the first error. It keeps the pipe's
// memory for later sends, so that a test can count the allocations of what it drives.
func (p *Pipe) Drain(r Receiver) error {
	for _, m := range p.Messages {
		if err := m.To(r); err != nil {
			return err
		}
	}
	p.Messages, p.buffer = p.Messages[:0], p.buffer[:0]
	return nil
}
