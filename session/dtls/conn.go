package dtls

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/pion/dtls/v3/pkg/protocol"
	"github.com/pion/dtls/v3/pkg/protocol/handshake"
	"github.com/pion/dtls/v3/pkg/protocol/recordlayer"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/udp"
)

const (
	// queueLength is how many datagrams may wait in each direction. More are
	// dropped, which the layer above takes for congestion.
	queueLength = 512
	// handshakeGap is the least time between the starts of two handshakes, so
	// that even a client who has logged in cannot keep a core busy with them.
	handshakeGap = 100 * time.Millisecond
)

// link is the part of session.CarrierLink that a conn uses.
type link interface {
	Side() auth.Side
	Deliver(datagram []byte)
}

// A key is the pre-shared key of one generation.
type key struct {
	generation byte // the low byte, which is all that travels
	secret     auth.Secret
	expires    time.Time
}

// A conn carries one connection over a succession of associations.
type conn struct {
	link     link
	tunnel   func(packet []byte) // set before the first key comes
	side     auth.Side
	timeout  time.Duration
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	outgoing chan []byte

	// mu is never held across a call to the link, which takes its own lock first.
	mu       sync.Mutex
	keys     [2]key       // the newest first
	pending  *association // not yet known to work at both ends
	current  *association // the one to send on
	previous *association // kept for records still in flight
	started  time.Time    // the latest handshake
	number   byte         // of a client's latest handshake
}

func newConn(l link, timeout time.Duration) *conn {
	c := &conn{link: l, side: l.Side(), timeout: timeout, outgoing: make(chan []byte, queueLength)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	go c.write()
	return c
}

var _ extension.Tunneler = (*conn)(nil)

func (c *conn) Attach(tunnel func(packet []byte)) { c.tunnel = tunnel }

func (c *conn) Overhead() int { return labelSize + recordlayer.FixedHeaderSize + auth.TagSize }

func (c *conn) Signal([]byte) {}

func (c *conn) Close() { c.cancel() }

func (c *conn) Send(datagram []byte) {
	select {
	case c.outgoing <- bytes.Clone(datagram):
	default:
	}
}

func (c *conn) write() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case datagram := <-c.outgoing:
			c.mu.Lock()
			a := c.current
			c.mu.Unlock()
			if a != nil {
				_, _ = a.dtls.Write(datagram) // a failure is a lost datagram
			}
		}
	}
}

func (c *conn) Rekey(gen auth.Generation, secret auth.Secret, expires time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys = [2]key{{byte(gen), secret, expires}, c.keys[0]}
	c.dial()
}

// dial starts a handshake on a client, unless the newest key is in use or dead.
func (c *conn) dial() {
	k := c.keys[0]
	uses := func(a *association) bool { return a != nil && a.label.generation == k.generation }
	if c.side == auth.Client && !uses(c.pending) && !uses(c.current) {
		c.number++
		c.start(label{k.generation, c.number}, k)
	}
}

func (c *conn) Tunneled(packet []byte) {
	if len(packet) <= labelSize {
		return
	}
	l, records := label{packet[0], packet[1]}, packet[labelSize:]
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.find(l) == nil && c.side == auth.Server && isClientHello(records) {
		c.accept(l)
	}
	if a := c.find(l); a != nil {
		a.packets.Deliver(udp.Packet{Data: records})
	}
}

func (c *conn) find(l label) *association {
	for _, a := range [...]*association{c.current, c.pending, c.previous} {
		if a != nil && a.label == l {
			return a
		}
	}
	return nil
}

func isClientHello(records []byte) bool {
	return len(records) > recordlayer.FixedHeaderSize &&
		protocol.ContentType(records[0]) == protocol.ContentTypeHandshake &&
		handshake.Type(records[recordlayer.FixedHeaderSize]) == handshake.TypeClientHello
}

// accept starts the server's half of a handshake. A hello that the network held
// up must not displace a later one.
func (c *conn) accept(l label) {
	if time.Since(c.started) < handshakeGap || c.pending != nil && int8(l.number-c.pending.label.number) <= 0 {
		return
	}
	for _, k := range c.keys {
		if k.generation == l.generation && !k.expires.IsZero() {
			c.start(l, k)
			return
		}
	}
}

// start makes a new association the pending one.
func (c *conn) start(l label, k key) {
	if c.ctx.Err() != nil || !time.Now().Before(k.expires) {
		return
	}
	c.pending.stop()
	c.pending = newAssociation(c, l, k)
	c.started = time.Now()
}

// promote sends on a from now on, if it is the pending association.
func (c *conn) promote(a *association) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == a {
		c.previous.stop()
		c.previous = c.current
		c.current = a
		c.pending = nil
	}
}

// forget is called for each association that has ended.
func (c *conn) forget(a *association) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, slot := range [...]**association{&c.pending, &c.current, &c.previous} {
		if *slot == a {
			*slot = nil
		}
	}
	time.AfterFunc(handshakeGap, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.dial()
	})
}
