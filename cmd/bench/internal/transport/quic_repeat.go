package transport

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
)

// quicRepeats runs a repeater over QUIC datagrams.
type quicRepeats struct {
	q    *quic.Conn
	size int
	wake chan struct{} // there is a new message

	mu       sync.Mutex
	repeater repeater
}

// repeatIdle is how long repeats and acks wait for a new message to ride with. It is longer than a
// tick at 60 Hz, so that a steady stream sends one datagram for each message.
const repeatIdle = 25 * time.Millisecond

func startQUICRepeats(q *quic.Conn, size int, handle Handler) Conn {
	c := &quicRepeats{q: q, size: size, wake: make(chan struct{}, 1), repeater: repeater{size: size}}
	go c.read(handle)
	go c.write()
	return c
}

func (c *quicRepeats) Send(msg []byte) error {
	if len(msg) != c.size {
		return fmt.Errorf("%s was set up for messages of %d bytes, not %d", QUICRepeat, c.size, len(msg))
	}
	for !c.add(msg) {
		if err := context.Cause(c.q.Context()); err != nil {
			return err
		}
		time.Sleep(retry)
	}
	signal(c.wake)
	return nil
}

func (c *quicRepeats) add(msg []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.repeater.add(msg)
}

// write waits for each datagram to leave. Messages that come while QUIC's congestion control holds
// one up then share the next, where they would otherwise wait behind a queue of stale repeats.
func (c *quicRepeats) write() {
	queue := c.q.QlogTrace().(*backlog)
	idle := time.NewTimer(repeatIdle)
	defer idle.Stop()
	for {
		select {
		case <-c.q.Context().Done():
			return
		case <-c.wake:
		case <-idle.C:
		}
		c.mu.Lock()
		datagrams := c.repeater.flush()
		c.mu.Unlock()
		for _, datagram := range datagrams {
			if queue.send(c.q, datagram) != nil {
				return
			}
		}
		idle.Reset(repeatIdle)
	}
}

func (c *quicRepeats) read(handle Handler) {
	for {
		datagram, err := c.q.ReceiveDatagram(context.Background())
		if err != nil {
			return
		}
		c.mu.Lock()
		fresh := c.repeater.receive(datagram)
		c.mu.Unlock()
		for _, msg := range fresh {
			handle(c, msg)
		}
	}
}
