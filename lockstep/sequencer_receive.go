package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A handler that is given a reader fails it if the message is bad.

func (q *Sequencer) receiveControl(m *Member, msg []byte) bool {
	e, ok := wire.ParseEnvelope(msg)
	if !ok {
		return false
	}
	if e.Number == wire.Unordered {
		if e.Type == wire.KindKnock {
			q.receiveKnock(m)
		}
		return true
	}
	for ready := m.stream.Accept(e); ready && !m.gone(); e, ready = m.stream.Next() {
		in := codec.NewReader(e.Body)
		q.receiveOrdered(m, e, &in)
		ok = ok && in.Err() == nil
	}
	return ok
}

// receiveKnock greets again. Either the application read the greeting before it
// made its Session, or it has made a new one.
func (q *Sequencer) receiveKnock(m *Member) {
	if !q.chargeForCostlyRequest(m, link.SenderBurst) {
		return
	}
	if used := m.handshake.Knock(); used {
		q.beginHandshake(m, m.stream.Conn())
	}
}

// chargeForCostlyRequest counts a small message that causes much sending as a
// large one, and reports whether m can afford it.
func (q *Sequencer) chargeForCostlyRequest(m *Member, burst int) bool {
	return m.allowance.Spend(q.now, wire.MaxChat, burst)
}

func (q *Sequencer) receiveOrdered(m *Member, e wire.Envelope, in *codec.Reader) {
	switch {
	case e.Type == wire.KindLeave:
		q.advanceAudit() // while its last checksums still count
		q.drop(m, wire.CauseLeft)
	case e.Type == wire.KindHello && m.handshake.AwaitsHello():
		q.receiveHello(m, in)
	case e.Type >= wire.KindHeldFrames && e.Type <= wire.KindHeldAll:
		q.receiveHeld(m, e.Type, in)
	case m.welcomed():
		q.receiveWelcomed(m, e, in)
	default:
		in.Fail()
	}
}

func (q *Sequencer) receiveHello(m *Member, in *codec.Reader) {
	hello := wire.ParseHello(in)
	if in.Err() != nil {
		q.drop(m, wire.CauseProtocol)
		return
	}
	m.version = hello.Version
	m.handshake.Hello(q.rebuild != nil)
	if q.rebuild != nil {
		q.beginReport(m, hello)
	}
}

func (q *Sequencer) receiveWelcomed(m *Member, e wire.Envelope, in *codec.Reader) {
	if e.Type == wire.KindFollow {
		m.follows++ // whatever match it is about, since the Session counts them all
	}
	if match, ok := e.Match(); ok && match != q.match() {
		return
	}
	switch e.Type {
	case wire.KindProfile:
		q.receiveProfile(m, in)
	case wire.KindSay:
		q.receiveSay(m, in)
	case wire.KindReady:
		m.ready = wire.ParseReady(in).Ready
		q.board.Touch(m.seats)
	case wire.KindRequest:
		q.receiveRequest(m, in)
	case wire.KindSetLocked:
		q.receiveSetLocked(m, in)
	case wire.KindKickSpectator:
		q.receiveKickSpectator(m, in)
	case wire.KindFollow:
		q.receiveFollow(m, in)
	case wire.KindCommand:
		q.receiveCommand(m, in)
	case wire.KindChecksums:
		q.receiveChecksums(m, in)
	case wire.KindEvidence:
		q.receiveEvidence(m, in)
	case wire.KindVouch:
		q.receiveVouch(m, in)
	case wire.KindRecalled:
		q.receiveRecalled(m, in)
	case wire.KindResult:
		q.receiveResult(m, in)
	}
}

func (q *Sequencer) receiveCommand(m *Member, in *codec.Reader) {
	c := wire.ParseNewCommand(in, &q.rules).Command
	if in.Err() != nil || !m.seats.Has(c.Seat) || !m.following() {
		in.Fail()
		return
	}
	if !q.table.AddCommand(c) {
		in.Fail()
	}
}

// receiveInputs takes in m's bundles and its ping.
func (q *Sequencer) receiveInputs(m *Member, msg []byte) bool {
	in := codec.NewReader(msg)
	if wire.ParseLabel(&in) != q.label() || !m.welcomed() {
		return in.Err() == nil
	}
	ok := true
	for in.Len() > 0 {
		switch tag := wire.ParseTag(&in); {
		case tag == wire.TagClock:
			q.receivePing(m, &in)
		case tag == wire.TagStanding:
			q.receiveStanding(m, &in)
		case !m.seats.Has(tag):
			return false
		case q.phase < Running:
			return true
		default:
			receipt := q.table.Receive(q.now, tag, &in, &q.last, &q.schedule)
			q.status.LateInputs += receipt.Late
			if receipt.Recovered {
				q.board.Touch(1 << tag)
			}
			ok = ok && !receipt.TooFar
		}
	}
	return ok && in.Err() == nil
}

func (q *Sequencer) receivePing(m *Member, in *codec.Reader) {
	ping := wire.ParsePing(in)
	if in.Err() != nil {
		return
	}
	m.pong = wire.Pong{Stamp: ping.Stamp, Arrived: q.now}
	m.pongDue = true
	if m.following() && ping.Follows == m.follows {
		m.feed.Acknowledge(q.now, ping.TurnsRun)
	}
}
