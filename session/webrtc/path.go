package webrtc

import (
	"encoding/json"
	"net/netip"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/stepwire/stepwire/session"
)

const (
	// overhead is a DTLS record with its nonce and tag, and SCTP's headers and padding.
	overhead = 13 + 8 + 16 + 12 + 20 + 3

	maxAddrs = 8 // of a server's, that a client checks

	minTimeout = 2 * time.Second
	maxTimeout = 30 * time.Second
	offerGap   = 250 * time.Millisecond
)

// A pathConn carries a connection between a client and its server.
type pathConn struct {
	*conn
	link *session.CarrierLink
}

func (c pathConn) Overhead() int { return overhead }

func (c pathConn) Signal(msg []byte) {
	var s signal
	if json.Unmarshal(msg, &s) == nil {
		enqueue(c.signals, s)
	}
}

func (c pathConn) sendSignal(s signal) error {
	msg, err := json.Marshal(s)
	c.link.Signal(msg) // if it is lost, the client times out and offers again
	return err
}

func (c pathConn) sendOffer(ch *channel, attempt int) error {
	sdp, err := ch.describe(webrtc.SDPTypeOffer)
	if err != nil {
		return err
	}
	return c.sendSignal(signal{Attempt: attempt, SDP: sdp})
}

func (c pathConn) offer(attempt int, timeout time.Duration) (*channel, error) {
	known := c.link.ServerAddrs()
	ch, err := c.replaceChannel(clientAPI(known), webrtc.Configuration{})
	if err == nil {
		err = c.sendOffer(ch, attempt)
	}
	c.await(timeout, func(answer signal) {
		if err == nil && answer.Attempt == attempt {
			err = ch.connect(answer, known)
		}
	})
	return ch, err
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

func (c pathConn) answer(p *port, offer signal) error {
	ch, sdp, err := p.answer(offer.SDP, c.deliver)
	if err != nil {
		return err
	}
	c.setChannel(ch)
	return c.sendSignal(signal{Attempt: offer.Attempt, SDP: sdp, Addrs: p.public})
}
