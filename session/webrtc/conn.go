package webrtc

import (
	"bytes"
	"context"
	"encoding/json"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session"
)

const (
	// overhead is a DTLS record with its nonce and tag, and SCTP's headers and padding.
	overhead = 13 + 8 + 16 + 12 + 20 + 3

	queueLength = 512 // datagrams waiting to be sent; more are dropped
	maxAddrs    = 8   // of a server's, that a client checks

	// A live session sends several packets a second, so a channel that is silent
	// for this long is dead, and the client makes another. The wait doubles while
	// channels fail to open.
	minPatience = 2 * time.Second
	maxPatience = 30 * time.Second
	// offerGap is the least time between two offers that a server answers, so that
	// a client cannot keep a core busy with them.
	offerGap = 250 * time.Millisecond
)

// A signal is a client's offer or a server's answer, in JSON.
type signal struct {
	Attempt int              `json:"attempt"` // an answer repeats its offer's
	SDP     string           `json:"sdp"`
	Addrs   []netip.AddrPort `json:"addrs,omitempty"` // in an answer
}

// A conn carries one connection over a succession of channels.
type conn struct {
	link     *session.CarrierLink
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	outgoing chan []byte
	signals  chan []byte
	channel  atomic.Pointer[channel]
}

// start returns a conn whose channels are made by run.
func start(link *session.CarrierLink, run func(*conn)) *conn {
	c := &conn{link: link, outgoing: make(chan []byte, queueLength), signals: make(chan []byte, 4)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	go c.write()
	go func() {
		run(c)
		c.channel.Swap(nil).close()
	}()
	return c
}

func (c *conn) Overhead() int        { return overhead }
func (c *conn) Send(datagram []byte) { enqueue(c.outgoing, datagram) }
func (c *conn) Signal(msg []byte)    { enqueue(c.signals, msg) }
func (c *conn) Tunneled([]byte)      {}
func (c *conn) Close()               { c.cancel() }

// Rekey has nothing to do: the packets inside the channel have keys of their own.
func (c *conn) Rekey(auth.Generation, auth.Secret, time.Time) {}

func enqueue(queue chan<- []byte, data []byte) {
	select {
	case queue <- bytes.Clone(data):
	default:
	}
}

func (c *conn) write() {
	for {
		select {
		case datagram := <-c.outgoing:
			c.channel.Load().send(datagram)
		case <-c.ctx.Done():
			return
		}
	}
}

// replaceChannel closes the present channel, and starts another.
func (c *conn) replaceChannel(api *webrtc.API) (*channel, error) {
	ch, err := newChannel(api, c.link.Deliver)
	c.channel.Swap(ch).close()
	return ch, err
}

// say describes this end to the other.
func (c *conn) say(ch *channel, typ webrtc.SDPType, s signal) (err error) {
	if s.SDP, err = ch.describe(typ); err != nil {
		return err
	}
	msg, err := json.Marshal(s)
	c.link.Signal(msg) // if it is lost, the client's patience runs out
	return err
}

// dial keeps a client supplied with a working channel.
func (c *conn) dial() {
	patience := minPatience
	for attempt := 1; c.ctx.Err() == nil; attempt++ {
		ch, opened := c.offer(attempt, patience)
		patience = min(2*patience, maxPatience)
		for opened && c.ctx.Err() == nil && ch.heard.Swap(false) {
			patience = minPatience
			c.await(minPatience, func(signal) {})
		}
	}
}

// offer starts a channel, and gives it some time to open. Every failure has one
// remedy, a new offer once that time is up, so errors end here.
func (c *conn) offer(attempt int, patience time.Duration) (*channel, bool) {
	known := c.link.ServerAddrs()
	ch, err := c.replaceChannel(clientAPI(known))
	if err == nil {
		err = c.say(ch, webrtc.SDPTypeOffer, signal{Attempt: attempt})
	}
	c.await(patience, func(answer signal) {
		if err == nil && answer.Attempt == attempt {
			err = ch.connect(answer, known)
		}
	})
	return ch, err == nil
}

// connect prefers the addresses that the control channel has shown to work.
func (ch *channel) connect(answer signal, known []netip.AddrPort) error {
	if err := ch.accept(webrtc.SDPTypeAnswer, answer.SDP); err != nil {
		return err
	}
	if len(known) == 0 {
		known = answer.Addrs
	}
	return ch.aimAt(known[:min(len(known), maxAddrs)])
}

// await handles signals for a time, or until the conn is closed.
func (c *conn) await(d time.Duration, handle func(signal)) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	for {
		select {
		case msg := <-c.signals:
			var s signal
			if json.Unmarshal(msg, &s) == nil {
				handle(s)
			}
		case <-timer.C:
			return
		case <-c.ctx.Done():
			return
		}
	}
}

// serve answers each of a client's offers with a new channel.
func (c *conn) serve(p *port) {
	for c.ctx.Err() == nil {
		c.await(time.Hour, func(offer signal) {
			if c.answer(p, offer) != nil {
				c.channel.Swap(nil).close()
			}
			select {
			case <-time.After(offerGap):
			case <-c.ctx.Done():
			}
		})
	}
}

func (c *conn) answer(p *port, offer signal) error {
	ch, err := c.replaceChannel(p.api)
	if err != nil {
		return err
	}
	if err := ch.accept(webrtc.SDPTypeOffer, offer.SDP); err != nil {
		return err
	}
	return c.say(ch, webrtc.SDPTypeAnswer, signal{Attempt: offer.Attempt, Addrs: p.public})
}
