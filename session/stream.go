package session

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/stepwire/stepwire/ack"
)

const (
	recordHeader = 5 // the type, the count of records received, the sender's clock
	minRecord    = 1200

	confirmDelay = 100 * time.Millisecond // how long a confirmation waits for a ride
	confirmBytes = 2 << 10                // this much is confirmed at once

	pingInUse   = time.Second     // while the stream is all there is
	pingStandby = 5 * time.Second // while datagrams show that the other end is alive

	// A stream with no confirmation for this long is dead. The server is the more
	// patient, since it is the client that can replace it.
	clientStreamTimeout = 4 * time.Second
	serverStreamTimeout = 15 * time.Second

	// minStale is the least lateness at which unreliable messages are shed on
	// arrival. It is long enough for TCP to repair an ordinary loss.
	minStale = 500 * time.Millisecond
)

var errStreamSilent = errors.New("the control channel went silent")

// A stream carries package ack's records over one control channel:
//
//	type | records received (2) | sender's clock in ms (2) | record
//
// The count is our own flow control, since a browser's writes never push back.
// The clock exposes records that TCP held for too long.
type stream struct {
	control *Control
	open    bool // the login or resume has been answered
	began   time.Time

	window   window
	lateness lateness
	pinged   time.Time
	answered time.Time // the other end's last ping

	received  uint16
	owed      int       // bytes received and not confirmed
	confirmAt time.Time // zero if nothing is owed
}

func (s *stream) start(now time.Time) {
	s.open, s.began, s.pinged = true, now, now.Add(-pingStandby)
	s.window = newWindow(now)
}

func (s *stream) clock(now time.Time) uint16 { return uint16(now.Sub(s.began).Milliseconds()) }

// write fills in the header at the front of msg, and sends it.
func (s *stream) write(now time.Time, typ messageType, msg []byte) {
	msg[0] = byte(typ)
	binary.BigEndian.PutUint16(msg[1:], s.received)
	binary.BigEndian.PutUint16(msg[3:], s.clock(now))
	s.owed, s.confirmAt = 0, time.Time{}
	if counted(typ, msg[recordHeader:]) {
		s.window.sent(now, len(msg), typ == msgPing)
	}
	s.control.pipe.Write(msg)
}

// counted is false for a bare confirmation, which needs none of its own.
func counted(typ messageType, record []byte) bool { return typ == msgPing || len(record) > 0 }

func (p *Peer) receiveRecord(now time.Time, typ messageType, body []byte) error {
	if len(body) < recordHeader-1 {
		return errors.New("truncated record")
	}
	s, record := p.stream, body[recordHeader-1:]
	if s.window.stalled(now) {
		p.review()
	}
	if err := s.window.confirm(now, binary.BigEndian.Uint16(body)); err != nil {
		return err
	}
	late := s.lateness.measure(now, s.clock(now)-binary.BigEndian.Uint16(body[2:]), s.window.maxLateness(now))
	stale := late > max(minStale, p.e.opts.UnreliableTTL)
	if counted(typ, record) {
		s.received++
		s.confirmAt = earliest(s.confirmAt, now.Add(confirmDelay))
		if s.owed += len(body); typ == msgPing || s.owed >= confirmBytes {
			s.confirmAt = now
		}
	}
	if typ == msgPing {
		s.answered = now
	}
	if stale && s.window.pings == 0 && !s.window.crowded() {
		// The ping's confirmation will show whether only the sender's clock is late.
		s.write(now, msgPing, p.group.turn.scratch(recordHeader))
	}
	if len(record) == 0 {
		return nil
	}
	var to ack.Receiver = (*receiver)(p)
	if stale {
		to = (*freshReceiver)(p)
	}
	return p.ack.ReceiveRecord(now, record, to)
}

// sendRecords writes what the window allows, and any confirmation that is due.
func (p *Peer) sendRecords(a *agenda) {
	if !p.streamOpen() {
		return
	}
	s := p.stream
	for room := s.window.room(a.now); room > 0; room = s.window.room(a.now) {
		msg := p.group.turn.scratch(recordHeader + min(max(room, minRecord), ack.MaxRecord))
		n := p.ack.NextRecord(a.now, msg[recordHeader:])
		if n == 0 {
			break
		}
		s.write(a.now, msgRecord, msg[:recordHeader+n])
	}
	if !s.confirmAt.IsZero() && a.due(s.confirmAt) {
		s.write(a.now, msgRecord, p.group.turn.scratch(recordHeader))
	}
}

// tendStream pings the control channel, and drops it when it is dead.
func (p *Peer) tendStream(a *agenda) {
	if !p.streamOpen() {
		return
	}
	s := p.stream
	if since, waiting := s.window.waitingSince(); waiting {
		timeout := serverStreamTimeout
		if p.dialer != nil {
			timeout = clientStreamTimeout
		}
		if a.due(since.Add(timeout + 2*s.window.rtt)) {
			p.loseStream(a.now, errStreamSilent)
			return
		}
		a.due(since.Add(s.window.patience())) // a stall may change the route
	}
	if a.due(p.nextStreamPing()) {
		if !s.window.crowded() {
			s.write(a.now, msgPing, p.group.turn.scratch(recordHeader))
		}
		s.pinged = a.now
		a.add(a.now.Add(pingInUse))
	}
}

// nextStreamPing adds a ping to the routine ones when datagrams fall silent.
func (p *Peer) nextStreamPing() time.Time {
	next := p.routineStreamPing()
	if doubt := p.prober.doubtAt(); p.prober.healthy && p.stream.pinged.Before(doubt) {
		return earliest(next, doubt)
	}
	return next
}

// routineStreamPing spares a server its pings while the channel is on standby and
// the client's keep coming: TLS and TCP cost several times what a datagram does.
func (p *Peer) routineStreamPing() time.Time {
	switch s := p.stream; {
	case p.route != ack.Datagrams || !p.prober.healthy:
		return s.pinged.Add(pingInUse)
	case p.dialer != nil:
		return s.pinged.Add(pingStandby)
	default:
		return latest(s.pinged, s.answered).Add(pingStandby + pingInUse)
	}
}
