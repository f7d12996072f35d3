// Package tcplane carries package ack's records over one control channel.
//
// TCP neither sheds nor reorders what it has been given, and a browser's writes
// never push back. So a [Lane] does its own flow control: each record confirms
// those received, and a window keeps TCP's queue short. Each record also has its
// sender's clock, which exposes those that TCP held for too long.
package tcplane

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/ack"
	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	minPayload = 1200 // a record may be this large even if the window has less room

	confirmDelay = 100 * time.Millisecond // how long a confirmation waits for a record to carry it
	confirmBytes = 2 << 10                // this much is confirmed at once

	pingInUse   = time.Second
	pingStandby = 5 * time.Second

	// A lane with no confirmation for this long is dead. The server waits longer,
	// since it is the client that can replace the channel.
	clientTimeout = 4 * time.Second
	serverTimeout = 15 * time.Second

	// minStale is the least lateness at which a record is stale. It is long enough
	// for TCP to repair an ordinary loss.
	minStale = 500 * time.Millisecond
)

// ErrSilent means that the lane is dead, and that its channel should be dropped.
var ErrSilent = errors.New("the control channel went silent")

// A Writer queues a copy of a control message.
type Writer interface{ Write(msg []byte) }

// A Source supplies the payloads of records, as an *ack.Conn does.
type Source interface {
	NextRecord(now time.Time, dst []byte) int
}

// A Buffer is scratch space for one record at a time, which many lanes can share.
type Buffer struct{ bytes []byte }

func (b *Buffer) get(size int) []byte {
	if len(b.bytes) < size {
		b.bytes = make([]byte, size)
	}
	return b.bytes[:size]
}

// A Lane is the state of one control channel, from the answer to its login or
// resume until it breaks. It is not safe for concurrent use.
type Lane struct {
	out        Writer
	side       auth.Side
	began      time.Time
	staleAfter time.Duration
	empty      [wire.RecordHeader]byte // room for a record without a payload

	// Sending.
	window window
	pinged time.Time

	// Receiving.
	lateness  lateness
	received  uint16    // counted records
	owed      int       // bytes received and not confirmed
	confirmAt time.Time // zero if nothing is owed
	theirPing time.Time // the latest
}

// New returns a lane whose first ping is due at once. ttl is how long the
// application lets an unreliable message wait.
func New(now time.Time, out Writer, side auth.Side, ttl time.Duration) *Lane {
	return &Lane{
		out: out, side: side, began: now, staleAfter: max(minStale, ttl),
		window: newWindow(now), pinged: now.Add(-pingStandby),
	}
}

// RTT returns the smoothed round trip of pings, or zero.
func (l *Lane) RTT() time.Duration { return l.window.rtt }

// Confirmed returns when the other end last confirmed a record, or the lane opened.
func (l *Lane) Confirmed() time.Time { return l.window.confirmed }

// Stalled reports whether a confirmation is overdue. A stalled lane sends only pings.
func (l *Lane) Stalled(now time.Time) bool { return l.window.stalled(now) }

func (l *Lane) clock(now time.Time) uint16 { return uint16(now.Sub(l.began).Milliseconds()) }

// Receive takes a record, and reports whether it came too late for its unreliable
// messages to be of use. An error means that the other end broke the protocol.
func (l *Lane) Receive(now time.Time, r wire.Record) (stale bool, err error) {
	if err := l.window.confirm(now, r.Count); err != nil {
		return false, err
	}
	if r.Counted() {
		l.oweConfirmation(now, r)
	}
	if r.Ping {
		l.theirPing = now
	}
	stale = l.lateness.measure(now, l.clock(now)-r.Clock, l.window.maxLateness(now)) > l.staleAfter
	if stale && l.window.pings == 0 {
		// The ping's confirmation will show whether only the sender's clock is late.
		l.ping(now)
	}
	return stale, nil
}

func (l *Lane) oweConfirmation(now time.Time, r wire.Record) {
	l.received++
	l.owed += wire.RecordHeader - 1 + len(r.Payload)
	if r.Ping || l.owed >= confirmBytes {
		l.confirmAt = now
	} else {
		l.confirmAt = timing.Earliest(l.confirmAt, now.Add(confirmDelay))
	}
}

// Send writes what the window allows, and any confirmation that is due.
func (l *Lane) Send(a *timing.Agenda, source Source, buffer *Buffer) {
	for room := l.window.room(a.Now); room > 0; room = l.window.room(a.Now) {
		msg := buffer.get(wire.RecordHeader + min(max(room, minPayload), ack.MaxRecord))
		n := source.NextRecord(a.Now, msg[wire.RecordHeader:])
		if n == 0 {
			break
		}
		l.write(a.Now, msg[:wire.RecordHeader+n], false)
	}
	if !l.confirmAt.IsZero() && a.Await(l.confirmAt) {
		l.write(a.Now, l.empty[:], false)
	}
}

// write fills in the header at the front of msg, and sends it.
func (l *Lane) write(now time.Time, msg []byte, ping bool) {
	r := wire.Record{Ping: ping, Count: l.received, Clock: l.clock(now), Payload: msg[wire.RecordHeader:]}
	r.PutHeader(msg)
	l.owed = 0
	l.confirmAt = time.Time{}
	if r.Counted() {
		l.window.sent(now, len(msg), ping)
	}
	l.out.Write(msg)
}

func (l *Lane) ping(now time.Time) {
	if !l.window.crowded() {
		l.write(now, l.empty[:], true)
	}
}

// Duty is what a connection needs of its lane, which decides how often that pings.
type Duty struct {
	// Standby says that datagrams carry everything, and so show that the other end
	// is alive. TLS and TCP cost several times what a datagram does.
	Standby bool
	// CheckAt, unless it is zero, asks for a ping at that time as well.
	CheckAt time.Time
}

// Advance pings the other end when that is due, or returns [ErrSilent].
func (l *Lane) Advance(a *timing.Agenda, duty Duty) error {
	if since, waiting := l.window.waitingSince(); waiting {
		if a.Await(since.Add(l.timeout())) {
			return ErrSilent
		}
		a.Await(since.Add(l.window.stallAfter())) // a stall may change the route
	}
	if a.Await(l.nextPing(duty)) {
		l.ping(a.Now)
		l.pinged = a.Now
		a.WakeAt(a.Now.Add(pingInUse))
	}
	return nil
}

func (l *Lane) timeout() time.Duration {
	if l.side == auth.Client {
		return clientTimeout + 2*l.window.rtt
	}
	return serverTimeout + 2*l.window.rtt
}

func (l *Lane) nextPing(duty Duty) time.Time {
	var next time.Time
	switch {
	case !duty.Standby:
		next = l.pinged.Add(pingInUse)
	case l.side == auth.Client:
		next = l.pinged.Add(pingStandby)
	default: // a server need not ping while its client's pings keep coming
		next = timing.Latest(l.pinged, l.theirPing).Add(pingStandby + pingInUse)
	}
	if l.pinged.Before(duty.CheckAt) {
		return timing.Earliest(next, duty.CheckAt)
	}
	return next
}
