package session

import (
	"errors"
	"strings"
	"time"
)

const (
	maxCode   = 64
	maxReason = 256

	closeLinger    = 5 * time.Second // for a close that nobody waits on
	replyLinger    = time.Second     // for our own last messages, once the other end has closed
	farewellRepeat = 100 * time.Millisecond
	lastCopies     = 3 // of a farewell that will not be repeated
)

// A farewell is the closing handshake. The closer waits until its reliable
// messages are acked, then says why it goes until it has a reply. On the control
// channel and in a probe alike, it says:
//
//	1 if a reply, else 0 | length of the code | code | reason
type farewell struct {
	why      ClosedError
	deadline time.Time
	repeatAt time.Time
	written  *stream // the control channel on which it was said
	heard    bool    // the other end has said its farewell
	replied  bool
	err      error // the outcome, once the connection has ended
}

// Disconnect returns at once, and ends the connection when its reliable messages
// have arrived, or after five seconds. The other end gets a [ClosedError] with
// the code and reason. What it sends meanwhile reaches no handler.
func (p *Peer) Disconnect(code Code, reason string) {
	p.beginClose(&ClosedError{Code: code, Reason: reason}, closeLinger)
}

func (p *Peer) beginClose(why *ClosedError, linger time.Duration) {
	now := p.group.now
	switch p.stage {
	case stageLogin:
		p.abort(why)
	case stageOpen:
		p.stage, p.cause = stageClosing, why
		p.farewell = farewell{why: *why, deadline: now.Add(linger)}
		p.flushBy(now)
		p.group.dismiss(p)
	case stageClosing:
		p.farewell.deadline = earliest(p.farewell.deadline, now.Add(linger))
	}
	p.review()
}

func (p *Peer) receiveFarewell(now time.Time, body []byte) error {
	if len(body) < 2 || len(body) < 2+int(body[1]) {
		return errors.New("truncated close")
	}
	if isReply := body[0] == 1; isReply && p.stage == stageClosing {
		p.end(nil, p.ack.Idle(), Pipe.Abort)
		return nil
	}
	code, reason := string(body[2:][:body[1]]), string(body[2+int(body[1]):])
	p.heard = now
	p.beginClose(&ClosedError{Code: Code(clip(code, maxCode)), Reason: clip(reason, maxReason), Remote: true}, replyLinger)
	p.farewell.heard = true
	return nil
}

func clip(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }

func (p *Peer) tendFarewell(a *agenda) {
	f := &p.farewell
	switch idle := p.ack.Idle(); {
	case f.heard && idle && p.carrier != nil && !a.due(f.deadline):
		if !f.replied { // a carrier sends in its own time, and must not be closed first
			p.sayFarewell(a.now, lastCopies)
			f.replied, f.deadline = true, a.now.Add(farewellRepeat)
			a.add(f.deadline)
		}
	case a.due(f.deadline) || f.heard && idle:
		f.written = nil
		p.sayFarewell(a.now, lastCopies)
		p.end(nil, f.heard && idle, Pipe.Close)
	case idle && a.due(f.repeatAt):
		p.sayFarewell(a.now, 1)
		f.repeatAt = a.now.Add(farewellRepeat)
		a.add(f.repeatAt)
	}
}

func (p *Peer) sayFarewell(now time.Time, copies int) {
	f := &p.farewell
	code := clip(string(f.why.Code), maxCode)
	msg := append([]byte{byte(msgClose), 0, byte(len(code))}, code+clip(f.why.Reason, maxReason)...)
	if f.heard {
		msg[1] = 1
	}
	if f.written != p.stream && p.writeControl(msg) {
		f.written = p.stream
	}
	if !p.canSendPackets(now) {
		return
	}
	msg[0] = byte(probeClose)
	for range copies {
		buffer := p.group.turn.buffer()
		p.transmit(p.sealNext(now, kindProbe, buffer, copy(buffer[maxHeader:], msg)), address{})
	}
}

// violate ends a connection whose other end broke the protocol.
func (p *Peer) violate(err error) {
	p.fail(&ClosedError{Code: ErrViolation, Reason: err.Error()})
}

// fail ends the connection at once, and tells the other end if it can.
func (p *Peer) fail(why *ClosedError) {
	if p.stage == stageOpen || p.stage == stageClosing {
		p.farewell = farewell{why: *why}
		p.sayFarewell(p.group.now, lastCopies)
	}
	p.end(why, false, Pipe.Close)
}

// abort ends the connection without a word.
func (p *Peer) abort(cause error) { p.end(cause, false, Pipe.Abort) }

// end is the one way out. An earlier cause stands.
func (p *Peer) end(cause error, delivered bool, hangUp func(Pipe)) {
	if p.stage == stageEnded {
		return
	}
	p.stage, p.path = stageEnded, NoPath
	if p.cause == nil {
		p.cause = cause
	}
	if !delivered {
		p.farewell.err = errors.Join(ErrUndelivered, cause)
	}
	if p.stream != nil {
		hangUp(p.stream.control.pipe)
		p.stream = nil
	}
	if p.dialer != nil {
		p.dialer.spares.abort()
	}
	if p.carrier != nil {
		p.carrier.Close()
	}
	if m := p.e.mesh.Load(); m != nil {
		m.close()
	}
	p.keys = keys{}
	p.group.dismiss(p)
	p.e.forget(p)
	if p.ended != nil {
		close(p.ended)
	}
}
