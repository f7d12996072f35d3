// Package netmodel is a model of a connection on a virtual clock, for lockstep's
// tests and its test kit. Like a real connection, it sends at a flush, and
// delivers reliable messages exactly once and in any order.
package netmodel

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/udp/netsim"
)

// echoGap is how long after a packet its echo leaves.
const echoGap = 4 * time.Millisecond

// A Model says how a Lane makes packets and repairs their loss.
type Model struct {
	// Payload is how many bytes of messages share a packet. With 0, each message
	// travels alone.
	Payload int
	// PacketHeader and MessageHeader are the bytes that each adds on the link.
	PacketHeader, MessageHeader int
	// Repeats are the waits before each new try of a lost reliable message. The
	// last one applies from then on. There must be at least one.
	Repeats []time.Duration
}

// A Lane is one direction of a connection. In the steady state it allocates nothing.
type Lane struct {
	Dark   bool // every packet is lost
	Echoes bool // each packet is sent twice, as package ack does on a lossy path
	Closed bool // nothing more arrives, not even what is in flight

	model   Model
	clock   *netsim.Clock
	link    *netsim.Link
	deliver func(channel uint8, msg []byte)
	queue   []*packet // until the next flush
	free    []*packet
}

type packet struct {
	data     []byte
	messages []message
	losses   int
	arrive   *netsim.Timer
	repeat   *netsim.Timer
}

type message struct {
	channel    uint8
	reliable   bool
	start, end int // in the packet's data
}

// NewLane returns a lane over link. A message is valid during the call of deliver.
func NewLane(model Model, clock *netsim.Clock, link *netsim.Link, deliver func(channel uint8, msg []byte)) *Lane {
	return &Lane{model: model, clock: clock, link: link, deliver: deliver}
}

// Send queues a reliable message.
func (l *Lane) Send(channel uint8, msg []byte) error {
	l.add(channel, msg, true)
	return nil
}

// SendUnreliable queues a message that is not repeated.
func (l *Lane) SendUnreliable(channel uint8, msg []byte) error {
	l.add(channel, msg, false)
	return nil
}

// Flush sends what is queued.
func (l *Lane) Flush() {
	for _, p := range l.queue {
		l.transmit(p)
	}
	l.queue = l.queue[:0]
}

func (l *Lane) add(channel uint8, msg []byte, reliable bool) {
	if len(l.queue) == 0 || l.payload(l.queue[len(l.queue)-1])+len(msg) > l.model.Payload {
		l.queue = append(l.queue, l.newPacket())
	}
	p := l.queue[len(l.queue)-1]
	p.messages = append(p.messages, message{channel, reliable, len(p.data), len(p.data) + len(msg)})
	p.data = append(p.data, msg...)
}

func (l *Lane) payload(p *packet) (size int) {
	for _, m := range p.messages {
		size += l.model.MessageHeader + m.end - m.start
	}
	return size
}

func (l *Lane) newPacket() *packet {
	if last := len(l.free) - 1; last >= 0 {
		p := l.free[last]
		l.free = l.free[:last]
		return p
	}
	p := &packet{data: make([]byte, 0, 256)}
	p.arrive = l.clock.NewTimer(func() { l.receive(p) })
	p.repeat = l.clock.NewTimer(func() { l.transmit(p) })
	return p
}

func (l *Lane) recycle(p *packet) {
	clear(p.data) // so that a reader which kept a message is found out
	p.data = p.data[:0]
	p.messages = p.messages[:0]
	p.losses = 0
	l.free = append(l.free, p)
}

func (l *Lane) transmit(p *packet) {
	now, size := l.clock.Elapsed(), l.model.PacketHeader+l.payload(p)
	fate := l.link.Send(now, size)
	if fate.Copies == 0 && l.Echoes {
		fate = l.link.Send(now, size)
		fate.At[0] += echoGap
	}
	if fate.Copies > 0 && !l.Dark {
		p.arrive.Reset(fate.At[0] - now)
		return
	}
	p.messages = slices.DeleteFunc(p.messages, func(m message) bool { return !m.reliable })
	if len(p.messages) == 0 || l.Closed {
		l.recycle(p)
		return
	}
	p.repeat.Reset(l.model.Repeats[min(p.losses, len(l.model.Repeats)-1)])
	p.losses++
}

func (l *Lane) receive(p *packet) {
	for _, m := range p.messages {
		if !l.Closed {
			l.deliver(m.channel, p.data[m.start:m.end:m.end])
		}
	}
	l.recycle(p)
}
