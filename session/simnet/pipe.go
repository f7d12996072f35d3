package simnet

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// headStart is what each of a server's addresses gets over the next, as in Go's
// own dialer.
const headStart = 300 * time.Millisecond

// A pipe is a control channel over a simulated stream.
type pipe struct {
	network
	control *session.Control
	stream  *netsim.Stream // nil until one of the attempts has opened

	attempts []*netsim.Stream
	untried  int
	queued   [][]byte
	closed   bool
}

func (d *driver) accept(stream *netsim.Stream) netsim.StreamHandler {
	p := &pipe{network: d.network, stream: stream}
	p.control = d.e.Accept(p, stream.RemoteAddr())
	return netsim.StreamHandler{Message: p.receive, Closed: p.broke}
}

func (d *driver) Dial(u session.URL, c *session.Control) session.Pipe {
	p := &pipe{network: d.network, control: c}
	name, port, _ := splitHostPort(u.Host) // ParseURL has checked it
	var addrs []netip.AddrPort
	for _, addr := range d.host.Network().Lookup(name) {
		addrs = append(addrs, netip.AddrPortFrom(addr, port))
	}
	if len(addrs) == 0 {
		d.AfterFunc(0, func() { p.broke(fmt.Errorf("simnet: no host is named %q", name)) })
	}
	p.untried = len(addrs)
	for i := range addrs {
		d.AfterFunc(time.Duration(i)*headStart, func() { p.try(slices.Concat(addrs[i:], addrs[:i])) })
	}
	return p
}

// try dials the first of the server's addresses.
func (p *pipe) try(addrs []netip.AddrPort) {
	p.untried--
	if p.closed || p.stream != nil {
		return
	}
	var stream *netsim.Stream
	withdraw := func() { p.attempts = slices.DeleteFunc(p.attempts, func(s *netsim.Stream) bool { return s == stream }) }
	stream = p.host.Dial(addrs[0], netsim.StreamHandler{
		Open: func() {
			withdraw()
			p.abandonAttempts()
			p.stream = stream
			p.control.Connected(addrs)
			for _, msg := range p.queued {
				stream.Send(msg)
			}
			p.queued = nil
		},
		Message: p.receive,
		Closed: func(err error) {
			if withdraw(); p.stream != nil || len(p.attempts)+p.untried == 0 {
				p.broke(err)
			}
		},
	})
	p.attempts = append(p.attempts, stream)
}

func (p *pipe) abandonAttempts() {
	for _, s := range p.attempts {
		s.Abort()
	}
	p.attempts, p.untried = nil, 0
}

// receive does not pause for a rate limit, as a simulated stream cannot be left
// unread.
func (p *pipe) receive(msg []byte) {
	if len(msg) > session.MaxControlMessage {
		p.Abort()
		p.broke(errors.New("simnet: control message too large"))
		return
	}
	p.control.Receive(p.Now(), msg)
}

func (p *pipe) broke(err error) { p.control.Broke(p.Now(), err) }

func (p *pipe) Write(msg []byte) {
	if p.stream == nil {
		p.queued = append(p.queued, bytes.Clone(msg))
	} else {
		p.stream.Send(msg)
	}
}

func (p *pipe) Close() { p.end((*netsim.Stream).Close) }
func (p *pipe) Abort() { p.end((*netsim.Stream).Abort) }

func (p *pipe) end(hangUp func(*netsim.Stream)) {
	p.closed = true
	p.abandonAttempts()
	if p.stream != nil {
		hangUp(p.stream)
	}
}
