package webrtc

import (
	"bytes"
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/pion/webrtc/v4"
)

const (
	queueLength = 512 // datagrams waiting to be sent; more are dropped

	// A live session sends several packets a second, so a channel that is silent
	// for this long is dead, and the dialling end makes another.
	deadAfter = 2 * time.Second
)

// A signal is an offer or an answer, in JSON.
type signal struct {
	Attempt int              `json:"attempt"` // an answer repeats its offer's
	SDP     string           `json:"sdp"`
	Addrs   []netip.AddrPort `json:"addrs,omitempty"` // in a server's answer
	Names   []string         `json:"names,omitempty"` // between clients: mDNS names, with ports
}

// A datagramChannel is either end of a data channel. It drops what it cannot send.
type datagramChannel interface {
	send(datagram []byte)
	close()
}

// A conn carries datagrams over a succession of channels.
type conn struct {
	deliver  func(datagram []byte)
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	outgoing chan []byte
	signals  chan signal

	mu      sync.Mutex
	channel datagramChannel // nil while there is none
}

func newConn(deliver func(datagram []byte)) *conn {
	c := &conn{deliver: deliver, outgoing: make(chan []byte, queueLength), signals: make(chan signal, 4)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// start has run make the channels, until the conn is closed.
func (c *conn) start(run func()) {
	go c.write()
	go func() {
		run()
		c.setChannel(nil)
	}()
}

func (c *conn) Send(datagram []byte) { enqueue(c.outgoing, bytes.Clone(datagram)) }
func (c *conn) Close()               { c.cancel() }

func enqueue[T []byte | signal](queue chan<- T, item T) {
	select {
	case queue <- item:
	default:
	}
}

func (c *conn) write() {
	for {
		select {
		case datagram := <-c.outgoing:
			if ch := c.currentChannel(); ch != nil {
				ch.send(datagram)
			}
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *conn) currentChannel() datagramChannel {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.channel
}

// setChannel closes the present channel, and sends on next from now on.
func (c *conn) setChannel(next datagramChannel) {
	c.mu.Lock()
	old := c.channel
	c.channel = next
	c.mu.Unlock()
	if old != nil {
		old.close()
	}
}

// replaceChannel closes the present channel, and starts another.
func (c *conn) replaceChannel(api *webrtc.API, config webrtc.Configuration) (*channel, error) {
	ch, err := newChannel(api, config, c.deliver)
	if err != nil {
		c.setChannel(nil)
		return nil, err
	}
	c.setChannel(ch)
	return ch, nil
}

// dial keeps the conn supplied with a working channel. The function offer starts
// one, and gives it some time to open, which doubles while channels fail to.
// Every failure has one remedy, a new offer, so errors end here.
func (c *conn) dial(least, most time.Duration, offer func(attempt int, timeout time.Duration) (*channel, error)) {
	timeout := least
	for attempt := 1; c.ctx.Err() == nil; attempt++ {
		ch, err := offer(attempt, timeout)
		timeout = min(2*timeout, most)
		for err == nil && c.ctx.Err() == nil && ch.heard.Swap(false) {
			timeout = least
			c.await(deadAfter, func(signal) {})
		}
	}
}

// serve answers each offer with a new channel, and then rests for gap, so that
// the other end cannot keep a core busy with offers.
func (c *conn) serve(gap time.Duration, answer func(offer signal) error) {
	for c.ctx.Err() == nil {
		c.await(time.Hour, func(offer signal) {
			if answer(offer) != nil {
				c.setChannel(nil)
			}
			c.sleep(gap)
		})
	}
}

func (c *conn) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.ctx.Done():
	}
}

// await handles signals for a time, or until the conn is closed.
func (c *conn) await(d time.Duration, handle func(signal)) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	for {
		select {
		case s := <-c.signals:
			handle(s)
		case <-timer.C:
			return
		case <-c.ctx.Done():
			return
		}
	}
}
