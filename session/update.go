package session

import (
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
)

// An event changes a connection's state, and asks for an update. The group runs
// that once, after the whole batch of events, so that one packet answers them all.

// requestUpdate has the connection updated when its group settles.
func (p *Peer) requestUpdate() {
	if !p.dirty {
		p.dirty = true
		p.group.dirty = append(p.group.dirty, p)
	}
}

// requestTimers has the timers run too, because something that they depend on changed.
func (p *Peer) requestTimers() {
	p.timersAt = p.group.now
	p.requestUpdate()
}

// flushBy has the queued messages sent at t, if not before.
func (p *Peer) flushBy(t time.Time) {
	if p.flushAt.IsZero() || t.Before(p.flushAt) {
		p.flushAt = t
		p.requestUpdate()
	}
}

// update sends whatever is ready to go, and sets the connection's timer.
func (p *Peer) update(now time.Time) {
	defer func() { p.dirty = false }()
	if p.stage != stageEnded && (p.stage == stageClosing || !p.timersAt.After(now)) {
		p.timersAt = p.runTimers(now)
	}
	if p.stage == stageEnded {
		return
	}
	a := timing.Agenda{Now: now}
	if p.stage != stageLogin {
		p.sendMessages(&a)
	}
	a.WakeAt(p.timersAt)
	p.group.shard.schedule(now, &p.timer, a.Next)
}

func (p *Peer) sendMessages(a *timing.Agenda) {
	if !p.flushAt.IsZero() && a.Await(p.flushAt) {
		p.flushAt = time.Time{}
		p.ack.Flush(a.Now)
	}
	p.sendPackets(a.Now)
	if p.control.state == controlOpen {
		p.control.lane.Send(a, p.ack, &p.group.batch.records)
	}
	if next := p.ack.Deadline(); next.After(a.Now) {
		a.WakeAt(next)
	}
}

// runTimers advances each part of the connection, and returns the first of their
// next deadlines. A packet can only postpone nearly all of those, so the timers
// do not run for each packet: they run when the first deadline would have come.
func (p *Peer) runTimers(now time.Time) time.Time {
	a := timing.Agenda{Now: now}
	if p.dialer != nil {
		p.advanceLogin(&a)
	}
	if p.stage == stageLogin || p.stage == stageEnded {
		return a.Next
	}
	p.advanceControl(&a)
	if p.dialer != nil {
		p.advanceRedial(&a)
	}
	p.advanceKeys(&a)
	p.advanceProbes(&a)
	if m := p.e.mesh.Load(); m != nil {
		m.core.Advance(&a, p.addresses.Current(), p.addresses.Candidates())
	}
	p.chooseRoute(now)
	p.advanceOutage(&a)
	if p.stage == stageClosing {
		p.advanceClose(&a)
	}
	return a.Next
}
