package session

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/session/internal/keyset"
	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	closeLinger = 5 * time.Second // for a close that nobody waits on
	replyLinger = time.Second     // for our own last messages, once the other end has closed
)

// Disconnect returns at once, and ends the connection when its reliable messages
// have arrived, or after five seconds. The other end gets a [ClosedError] with
// the code and reason. What it sends meanwhile reaches no handler.
func (p *Peer) Disconnect(code Code, reason string) {
	p.beginClose(&ClosedError{Code: code, Reason: reason}, closeLinger)
}

// beginClose starts the closing handshake, or shortens the one under way.
func (p *Peer) beginClose(why *ClosedError, linger time.Duration) {
	now := p.group.now
	switch p.stage {
	case stageLogin:
		p.abort(why)
	case stageOpen:
		p.stage = stageClosing
		p.cause = why
		p.closer = newCloser(why, now.Add(linger))
		p.flushBy(now)
		p.group.dismiss(p)
	case stageClosing:
		p.closer.endBy(now.Add(linger))
	}
	p.requestTimers()
}

func (p *Peer) receiveClose(now time.Time, c wire.Close) {
	if c.Reply && p.stage == stageClosing {
		p.end(nil, p.ack.Idle(), Pipe.Abort)
		return
	}
	p.heard = now
	p.beginClose(&ClosedError{Code: Code(c.Code), Reason: c.Reason, Remote: true}, replyLinger)
	p.closer.heardClose()
}

func (p *Peer) advanceClose(a *timing.Agenda) {
	if _, handled := p.group.sink.(handlerSink); handled {
		p.ack.StopReceiving() // the handler hears no more
	}
	step := p.closer.advance(a, p.ack.Idle(), p.carrier != nil)
	if step.copies > 0 {
		p.sendClose(a.Now, step.copies)
	}
	if step.end {
		p.end(nil, step.delivered, Pipe.Close)
	}
}

// sendClose sends the close once on each control channel, and in so many probes.
func (p *Peer) sendClose(now time.Time, copies int) {
	msg := p.closer.message()
	if p.closer.written != p.control.current && p.control.write(msg.Encode()) {
		p.closer.written = p.control.current
	}
	if !p.canSendPackets(now) {
		return
	}
	for range copies {
		p.sendProbe(now, wire.Probe{Type: wire.ProbeClose, Close: msg}, route.Address{})
	}
}

// failViolation ends a connection whose other end broke the protocol.
func (p *Peer) failViolation(err error) {
	p.fail(&ClosedError{Code: ErrViolation, Reason: err.Error()})
}

// fail ends the connection at once, and tells the other end if it can.
func (p *Peer) fail(why *ClosedError) {
	if p.stage == stageOpen || p.stage == stageClosing {
		p.closer = newCloser(why, p.group.now)
		p.sendClose(p.group.now, lastCopies)
	}
	p.end(why, false, Pipe.Close)
}

// abort ends the connection without telling the other end.
func (p *Peer) abort(cause error) { p.end(cause, false, Pipe.Abort) }

// end is the only way to stageEnded. If the connection has a cause already, it keeps that.
func (p *Peer) end(cause error, delivered bool, hangUp func(Pipe)) {
	if p.stage == stageEnded {
		return
	}
	p.stage = stageEnded
	p.path = NoPath
	if p.cause == nil {
		p.cause = cause
	}
	if !delivered {
		p.undelivered = errors.Join(ErrUndelivered, cause)
	}
	p.control.drop(hangUp)
	if p.dialer != nil {
		p.dialer.login.finish()
	}
	if p.carrier != nil {
		p.carrier.Close()
	}
	if m := p.e.mesh.Load(); m != nil {
		m.core.Close()
	}
	p.keys = keyset.Set{}
	p.group.dismiss(p)
	p.e.forget(p)
	if p.ended != nil {
		close(p.ended)
	}
}
