package session

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/ack"
)

func (p *Peer) streamWorks(now time.Time) bool {
	return p.streamOpen() && !p.stream.window.stalled(now)
}

// bestRoute returns the lanes that messages should take now.
func (p *Peer) bestRoute(now time.Time) ack.Route {
	switch {
	case p.want == UDP && p.canSendPackets(now):
		return ack.Datagrams
	case p.want == UDP:
		return ack.None
	case p.prober.healthy && p.want == Hybrid && p.streamWorks(now):
		return ack.Hybrid
	case p.prober.healthy:
		return ack.Datagrams
	case p.streamOpen() && p.want != WebSocket && p.canSendPackets(now) && !p.stream.window.progress.After(p.prober.doubted):
		// The whole link is silent, as a cellular one often is. When it returns,
		// datagrams flow at once, and TCP only after its back-off.
		return ack.Datagrams
	case p.streamOpen():
		return ack.Stream
	}
	return ack.None
}

// chooseRoute moves the messages to the best route, and says so.
func (p *Peer) chooseRoute(now time.Time) {
	if route := p.bestRoute(now); route != p.route {
		p.route = route
		p.ack.SetRoute(now, route)
	}
	if path := p.pathInUse(now); path != p.path {
		p.path = path
		p.report(PathChanged, p.explainPath(now))
	}
}

func (p *Peer) pathInUse(now time.Time) Path {
	switch {
	case p.route == ack.Hybrid:
		return Hybrid
	case p.route == ack.Stream && p.streamWorks(now):
		return WebSocket
	case p.route != ack.Datagrams || !p.prober.healthy:
		return NoPath
	case p.carrier != nil:
		return p.want
	}
	return UDP
}

func (p *Peer) explainPath(now time.Time) string {
	switch {
	case p.path == UDP && p.want == Hybrid:
		return "the control channel is not answering"
	case p.path == Hybrid:
		return "datagrams and the control channel both answer"
	case p.prober.healthy:
		return "datagrams are answered"
	case p.path == WebSocket && p.prober.changed.IsZero():
		return "the control channel is open"
	case p.want != WebSocket && !p.keys.live(now):
		return "the packet key expired while the control channel was down"
	case p.path == WebSocket:
		return "datagrams are not answered"
	}
	return "nothing is answered"
}

// tendOutage ends a connection that nothing has got through to for the resume
// window, and for a little more: the time that it takes to find a way back.
func (p *Peer) tendOutage(a *agenda) {
	p.contact = latest(p.contact, p.prober.proof)
	if p.want != UDP && p.streamOpen() {
		p.contact = latest(p.contact, p.stream.window.progress)
	}
	window := p.e.opts.ResumeWindow
	if a.due(p.contact.Add(window + min(max(window/4, 2*pingInUse), 6*time.Second))) {
		p.fail(&ClosedError{Code: ErrTimeout, Reason: fmt.Sprintf("no answer for over %v", window)})
	}
}
