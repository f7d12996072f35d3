package locksteptest

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	packetOverhead = 56 // bytes of IP, UDP and session headers
	packetPayload  = 1200
	messageFraming = 3

	// A real connection repeats a reliable message in its next packets.
	repeatAfter = 15 * time.Millisecond
)

type message struct {
	channel  uint8
	data     []byte
	reliable bool
}

// wire is one direction of a model connection. Like a real one, it gathers
// messages into packets at a flush, and delivers reliable ones exactly once
// and in any order.
type wire struct {
	clock   *netsim.Clock
	link    *netsim.Link
	deliver func(message)
	queue   []message
}

func (w *wire) Send(channel uint8, msg []byte) error {
	w.queue = append(w.queue, message{channel, bytes.Clone(msg), true})
	return nil
}

func (w *wire) SendUnreliable(channel uint8, msg []byte) error {
	w.queue = append(w.queue, message{channel, bytes.Clone(msg), false})
	return nil
}

func (w *wire) Flush() {
	for len(w.queue) > 0 {
		count, size := 0, 0
		for count < len(w.queue) && (count == 0 || size+len(w.queue[count].data) <= packetPayload) {
			size += messageFraming + len(w.queue[count].data)
			count++
		}
		w.transmit(w.queue[:count], packetOverhead+size)
		w.queue = w.queue[count:]
	}
}

func (w *wire) transmit(packet []message, size int) {
	now := w.clock.Elapsed()
	if fate := w.link.Send(now, size); fate.Copies > 0 {
		w.clock.AfterFunc(fate.At[0]-now, func() {
			for _, m := range packet {
				w.deliver(m)
			}
		})
		return
	}
	w.clock.AfterFunc(repeatAfter, func() {
		for _, m := range packet {
			if m.reliable {
				w.queue = append(w.queue, m)
			}
		}
		w.Flush()
	})
}

// transport is a player's end of a model connection.
type transport struct {
	*wire
	inbox []message
}

func (t *transport) Poll(handle func(channel uint8, msg []byte)) error {
	for _, m := range t.inbox {
		handle(m.channel, m.data)
	}
	t.inbox = t.inbox[:0]
	return nil
}
