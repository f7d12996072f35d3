package session

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/timing"
)

// conditions gathers what package route needs to know.
func (p *Peer) conditions(now time.Time) route.Conditions {
	c := route.Conditions{
		Policy: p.want.policy(), KeyLive: p.keys.Live(now), CanSendDatagrams: p.canSendPackets(now),
		Datagrams: p.prober.Health(), FailedSince: p.prober.FailedSince(), WebSocket: route.WebSocketDown,
	}
	if p.control.state == controlOpen {
		c.Confirmed = p.control.lane.Confirmed()
		c.WebSocket = route.WebSocketWorking
		if p.control.lane.Stalled(now) {
			c.WebSocket = route.WebSocketStalled
		}
	}
	return c
}

// chooseRoute moves the messages to the best route, and reports a change of path.
func (p *Peer) chooseRoute(now time.Time) {
	c := p.conditions(now)
	if best := c.Route(); best != p.route {
		p.route = best
		p.ack.SetRoute(now, best)
	}
	if path := p.want.inUse(c.Working()); path != p.path {
		p.path = path
		p.report(PathChanged, c.Explain())
	}
}

// advanceOutage ends a connection that has gone unanswered for too long, on all
// the lanes that its path may use.
func (p *Peer) advanceOutage(a *timing.Agenda) {
	p.answered = timing.Latest(p.answered, p.prober.LastAnswer())
	if p.want != UDP && p.control.state == controlOpen {
		p.answered = timing.Latest(p.answered, p.control.lane.Confirmed())
	}
	window := p.e.opts.ResumeWindow
	if a.Await(p.answered.Add(route.GiveUpAfter(window))) {
		p.fail(&ClosedError{Code: ErrTimeout, Reason: fmt.Sprintf("no answer for over %v", window)})
	}
}
