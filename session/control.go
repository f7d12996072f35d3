package session

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/tcplane"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

// MaxControlMessage is the size of the largest message on a control channel: 64 KiB.
const MaxControlMessage = wire.MaxControlMessage

// A Control is the receiving half of a control channel. A [Driver] calls its
// methods one at a time, in the order in which things happened: it is not
// safe for concurrent use.
type Control struct {
	e       *Endpoint
	pipe    Pipe
	addrs   []netip.AddrPort // of the other end; the first is the one connected
	peer    *Peer            // nil until a server has admitted the client
	pending *pendingLogin    // nil on a client
}

// Connected tells a client that the channel has opened, before any message goes
// either way. It gives the addresses of the server, of which the one that the
// channel reached comes first. It keeps addrs.
func (c *Control) Connected(addrs []netip.AddrPort) {
	if c.e.side == auth.Server {
		c.addrs = addrs
		return
	}
	c.peer.group.Do(func(now time.Time) {
		c.addrs = addrs
		c.peer.connected(now, c)
	})
}

// Receive handles a whole message, and does not keep it. On a server, the first
// one runs the login hook, which may block. If the other end is over its rate
// limit, the driver should wait for pause before it reads on.
func (c *Control) Receive(now time.Time, msg []byte) (pause time.Duration) {
	p := c.peer
	if p == nil {
		c.e.listener.receiveFirst(now, c, msg)
		return 0
	}
	p.group.run(now, func(now time.Time) {
		if p.control.current != c {
			return
		}
		pause = p.traffic.Charge(now, len(msg))
		if err := p.receiveControl(now, msg); err != nil {
			p.failViolation(err)
		}
	})
	return pause
}

// Broke reports that the channel has ended, or could not be opened.
func (c *Control) Broke(now time.Time, err error) {
	p := c.peer
	if p == nil {
		c.pending.finish()
		return
	}
	p.group.run(now, func(now time.Time) {
		if p.control.current == c {
			p.loseControl(now, err)
		}
	})
}

type controlState uint8

const (
	// controlDown has no channel. A client dials one, and a server waits for that.
	controlDown controlState = iota
	// controlAsking is a client that waits for the answer to its hello or resume.
	controlAsking
	// controlOpen carries records, keys and signals, until the channel breaks.
	controlOpen
)

// A controlChannel is the one control channel that a connection uses at a time.
// Events on any other, such as one that it has replaced, are ignored.
type controlChannel struct {
	state   controlState
	current *Control      // nil while down
	lane    *tcplane.Lane // nil unless open

	remote  netip.AddrPort // of the latest channel that opened
	attempt uint64         // the number of the latest attempt to resume
	resumes int
}

func (ch *controlChannel) ask(c *Control) {
	ch.state = controlAsking
	ch.current = c
}

func (ch *controlChannel) open(now time.Time, c *Control) {
	ch.state = controlOpen
	ch.current = c
	ch.lane = tcplane.New(now, c.pipe, c.e.side, c.e.opts.UnreliableTTL)
	if len(c.addrs) > 0 { // a browser may not know them
		ch.remote = c.addrs[0]
	}
}

func (ch *controlChannel) drop(hangUp func(Pipe)) {
	if ch.state != controlDown {
		hangUp(ch.current.pipe)
	}
	ch.state = controlDown
	ch.current = nil
	ch.lane = nil
}

// write sends msg if the channel is open, and reports whether it did.
func (ch *controlChannel) write(msg []byte) bool {
	if ch.state != controlOpen {
		return false
	}
	ch.current.pipe.Write(msg)
	return true
}

func (p *Peer) receiveControl(now time.Time, msg []byte) error {
	typ, body, err := wire.Split(msg)
	if err != nil || typ.Optional() {
		return err
	}
	if p.control.state == controlAsking {
		return p.receiveAnswer(now, typ, body)
	}
	p.heard = now
	p.requestUpdate()
	switch {
	case typ == wire.TypeRecord || typ == wire.TypePing:
		return p.receiveRecord(now, typ, body)
	case typ == wire.TypeKey && p.dialer != nil:
		return p.receiveKey(now, body)
	case typ == wire.TypeClose:
		c, err := wire.ParseClose(body)
		if err == nil {
			p.receiveClose(now, c)
		}
		return err
	case typ == wire.TypeSignal && p.carrier != nil:
		p.carrier.Signal(body)
		return nil
	}
	return fmt.Errorf("unexpected control message of type %d", typ)
}

func (p *Peer) receiveRecord(now time.Time, typ wire.Type, body []byte) error {
	record, err := wire.ParseRecord(typ, body)
	if err != nil {
		return err
	}
	if p.control.lane.Stalled(now) {
		p.requestTimers() // this record may end the stall, and so change the route
	}
	stale, err := p.control.lane.Receive(now, record)
	if err != nil || len(record.Payload) == 0 {
		return err
	}
	if stale {
		return p.ack.ReceiveRecord(now, record.Payload, (*staleReceiver)(p))
	}
	return p.ack.ReceiveRecord(now, record.Payload, (*receiver)(p))
}

// advanceControl has the control channel pinged, and drops it when it is dead.
func (p *Peer) advanceControl(a *timing.Agenda) {
	if p.control.state != controlOpen {
		return
	}
	var duty tcplane.Duty
	if p.prober.Health() == route.Healthy {
		duty = tcplane.Duty{Standby: p.route == ack.Datagrams, CheckAt: p.prober.SuspectAt()}
	}
	if err := p.control.lane.Advance(a, duty); err != nil {
		p.loseControl(a.Now, err)
	}
}

// loseControl gives up on the control channel. A client will dial another.
func (p *Peer) loseControl(now time.Time, cause error) {
	wasOpen := p.control.state == controlOpen
	p.control.drop(Pipe.Abort)
	p.requestTimers()
	if wasOpen {
		p.ack.StreamBroke(now)
		p.report(ControlLost, cause.Error())
	}
	if p.dialer != nil {
		p.dialFailed(now, cause)
	}
}

// resumeOn starts to use the control channel that replaces a lost one.
func (p *Peer) resumeOn(now time.Time, c *Control) {
	p.control.open(now, c)
	p.control.resumes++
	p.heard = now
	p.answered = now
	p.report(Resumed, "the control channel is back")
	p.requestTimers()
}
