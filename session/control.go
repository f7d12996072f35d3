package session

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
)

// A Control is the receiving half of a control channel. A [Driver] calls its
// methods one at a time, in the order in which things happened: it is not
// safe for concurrent use.
type Control struct {
	e     *Endpoint
	pipe  Pipe
	addrs []netip.AddrPort // of the other end; the first is the one connected
	peer  *Peer            // nil until a server has admitted the client
	lobby *lobbyPass       // nil on a client
}

// Connected tells a client that the channel has opened, before any message goes
// either way. It gives the addresses of the server, of which the one that the
// channel reached comes first. It keeps addrs.
func (c *Control) Connected(addrs []netip.AddrPort) {
	if c.e.side == auth.Server {
		c.addrs = addrs
		return
	}
	c.peer.group.Do(func(time.Time) { c.peer.connected(c, addrs) })
}

// Receive handles a whole message, and does not keep it. On a server, the first
// one runs the login hook, which may block. If the other end is over its rate
// limit, the driver should wait for pause before it reads on.
func (c *Control) Receive(now time.Time, msg []byte) (pause time.Duration) {
	p := c.peer
	if p == nil {
		c.e.listener.greet(now, c, msg)
		return 0
	}
	p.group.run(now, func(now time.Time) {
		if !p.uses(c) {
			return
		}
		pause = p.limiter.pause(now, len(msg))
		if err := p.receiveControl(now, msg); err != nil {
			p.violate(err)
		}
	})
	return pause
}

// Broke reports that the channel has ended, or could not be opened.
func (c *Control) Broke(now time.Time, err error) {
	p := c.peer
	if p == nil {
		c.lobby.leave()
		return
	}
	p.group.run(now, func(now time.Time) {
		if p.uses(c) {
			p.loseStream(now, err)
		}
	})
}

// uses reports whether c is still the connection's control channel.
func (p *Peer) uses(c *Control) bool { return p.stream != nil && p.stream.control == c }

func (p *Peer) receiveControl(now time.Time, msg []byte) error {
	if len(msg) == 0 {
		return errors.New("empty control message")
	}
	typ, body := messageType(msg[0]), msg[1:]
	if typ >= msgOptional {
		return nil
	}
	if !p.stream.open {
		return p.receiveAnswer(now, typ, body)
	}
	p.heard = now
	p.touch()
	switch {
	case typ == msgRecord || typ == msgPing:
		return p.receiveRecord(now, typ, body)
	case typ == msgKey && p.dialer != nil:
		return p.receiveKey(now, body)
	case typ == msgClose:
		return p.receiveFarewell(now, body)
	case typ == msgSignal && p.carrier != nil:
		p.carrier.Signal(body)
		return nil
	}
	return fmt.Errorf("unexpected control message of type %d", typ)
}

// writeControl reports whether there was a control channel to write to.
func (p *Peer) writeControl(msg []byte) bool {
	if !p.streamOpen() {
		return false
	}
	p.stream.control.pipe.Write(msg)
	return true
}

func (p *Peer) streamOpen() bool { return p.stream != nil && p.stream.open }

// loseStream gives up on the control channel. A client will dial another.
func (p *Peer) loseStream(now time.Time, cause error) {
	wasOpen := p.stream.open
	p.stream.control.pipe.Abort()
	p.stream = nil
	p.review()
	if wasOpen {
		p.ack.StreamBroke(now)
		p.report(ControlLost, cause.Error())
	}
	if p.dialer != nil {
		p.dialFailed(now, cause)
	}
}

// resumed starts to use the control channel that replaces a lost one.
func (p *Peer) resumed(now time.Time) {
	p.stream.start(now)
	p.heard, p.contact = now, now
	p.resumes++
	p.report(Resumed, "the control channel is back")
	p.review()
}
