// Package link turns a connection that keeps no order and may push back into
// what lockstep needs: a Stream of ordered control messages, the Handshake that
// opens one, snapshots in chunks, and datagrams of a bounded size.
//
// Only a Pipe and a Parcel are safe for concurrent use.
package link

import (
	"bytes"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// Limits on the control messages that wait in a Stream.
const (
	// MaxWaitingBytes holds in each direction.
	MaxWaitingBytes = 4 << 20
	// MaxUnsentMessages is how many may wait for the connection to take them.
	MaxUnsentMessages = 8192
	// EarlyOverhead is about what it takes to hold a message that came early, and
	// is added to its size. That leaves room for a seat's whole backlog of the
	// smallest commands, which a Session sends at once when it leaves.
	EarlyOverhead = 96
)

// A Conn sends messages. It is lockstep.Link, which documents it.
type Conn interface {
	Send(channel uint8, msg []byte) error
	SendUnreliable(channel uint8, msg []byte) error
}

// A MeteredConn is lockstep.MeteredLink, which documents it.
type MeteredConn interface {
	Conn
	Unacked(channel uint8) int
}

// A bulkConn can send a message behind more urgent ones, and without copies.
// *session.Peer is one.
type bulkConn interface {
	SendBulk(channel uint8, msg []byte) error
}

// A Stream puts the control messages of one handshake in order, and holds them
// while the connection pushes back. Each handshake has a new id, so nothing left
// over from an earlier connection can enter it.
type Stream struct {
	conn  Conn
	meter MeteredConn // conn, or nil if it is not one
	id    uint32

	sent     int64
	outbox   [][]byte
	outBytes int
	scratch  []byte

	received   int64
	early      map[int64]wire.Envelope
	earlyBytes int

	overflowed bool
}

// NewStream starts a stream on conn.
func NewStream(conn Conn, id uint32) Stream {
	meter, _ := conn.(MeteredConn)
	return Stream{conn: conn, meter: meter, id: id}
}

// Conn returns the stream's connection.
func (s *Stream) Conn() Conn { return s.conn }

// Unacked returns the bytes that the connection holds for a channel, or 0 if it does not say.
func (s *Stream) Unacked(channel uint8) int {
	if s.meter == nil {
		return 0
	}
	return s.meter.Unacked(channel)
}

// ID returns the id that the stream's messages carry.
func (s *Stream) ID() uint32 { return s.id }

// Memory returns about how many bytes wait in the stream.
func (s *Stream) Memory() int {
	return s.outBytes + len(s.outbox)*EarlyOverhead + s.earlyBytes + cap(s.scratch)
}

// Overflowed reports whether a message was lost because too many were waiting.
// The stream is then of no more use.
func (s *Stream) Overflowed() bool { return s.overflowed }

// TrySend is Send if the connection takes m now. Otherwise it reports false, and m
// is no part of the stream.
func (s *Stream) TrySend(m wire.Message) bool {
	s.scratch = wire.AppendControl(s.scratch[:0], s.id, s.sent+1, m)
	if !s.Retry() || s.conn.Send(wire.ChannelControl, s.scratch) != nil {
		return false
	}
	s.sent++
	return true
}

// Send sends m after all that was sent before it. It does not keep m.
func (s *Stream) Send(m wire.Message) {
	if s.TrySend(m) {
		return
	}
	s.sent++
	if s.outBytes+len(s.scratch) > MaxWaitingBytes || len(s.outbox) == MaxUnsentMessages {
		s.overflowed = true
		return
	}
	s.outbox = append(s.outbox, bytes.Clone(s.scratch))
	s.outBytes += len(s.scratch)
}

// SendBulk is Send at the least cost to the connection. If m is lost, the messages after
// it wait for a resend.
func (s *Stream) SendBulk(m wire.Message) {
	s.scratch = wire.AppendControl(s.scratch[:0], s.id, s.sent+1, m)
	if conn, ok := s.conn.(bulkConn); ok && s.Retry() && conn.SendBulk(wire.ChannelControl, s.scratch) == nil {
		s.sent++
		return
	}
	s.Send(m)
}

// SendUnordered sends m outside the order, and reports whether the connection
// took it.
func (s *Stream) SendUnordered(m wire.Message) bool {
	s.scratch = wire.AppendControl(s.scratch[:0], s.id, wire.Unordered, m)
	return s.conn.Send(wire.ChannelControl, s.scratch) == nil
}

// Retry sends what the connection refused, and reports whether all of it has gone.
func (s *Stream) Retry() bool { return len(s.outbox) == 0 || s.retry() }

func (s *Stream) retry() bool {
	for len(s.outbox) > 0 && s.conn.Send(wire.ChannelControl, s.outbox[0]) == nil {
		s.outBytes -= len(s.outbox[0])
		s.outbox[0] = nil
		s.outbox = s.outbox[1:]
	}
	return len(s.outbox) == 0
}

// Accept takes in a numbered message, and reports whether it is the next in
// order. If it is, handle it, and then each one that Next returns.
func (s *Stream) Accept(e wire.Envelope) bool {
	_, held := s.early[e.Number]
	switch {
	case e.Stream != s.id || e.Number <= s.received || held:
		return false
	case e.Number == s.received+1:
		s.received++
		return true
	case s.earlyBytes+earlyCost(e) > MaxWaitingBytes:
		s.overflowed = true
		return false
	}
	if s.early == nil {
		s.early = make(map[int64]wire.Envelope)
	}
	e.Body = bytes.Clone(e.Body)
	s.early[e.Number] = e
	s.earlyBytes += earlyCost(e)
	return false
}

func earlyCost(e wire.Envelope) int { return len(e.Body) + EarlyOverhead }

// Next returns the next message in order, if it came early.
func (s *Stream) Next() (wire.Envelope, bool) {
	e, ok := s.early[s.received+1]
	if ok {
		s.received++
		s.earlyBytes -= earlyCost(e)
		delete(s.early, s.received)
	}
	return e, ok
}
