package lockstep

import (
	"bytes"
	"encoding/binary"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// Limits on the control messages that wait in a stream, in each direction.
const (
	maxStreamBytes    = 4 << 20
	maxStreamMessages = 8192
)

// A stream puts the control messages of one handshake in order, and holds them
// while the link pushes back. Each handshake has a new id, so nothing left over
// from an earlier connection can enter it.
type stream struct {
	link Link
	id   uint32

	sent     int64
	outbox   [][]byte
	outBytes int
	scratch  []byte

	received   int64
	early      map[int64][]byte
	earlyBytes int

	overflowed bool
}

// An envelope is a control message with its header read.
type envelope struct {
	stream uint32
	number int64 // from 1; 0 for a message that stands outside the order
	body   []byte
}

func readEnvelope(msg []byte) (envelope, bool) {
	in := codec.NewReader(msg)
	e := envelope{in.Uint32(), in.Index(), in.Rest()}
	return e, len(e.body) > 0
}

func (s *stream) header(number int64, k kind) []byte {
	return append(codec.AppendInt(binary.BigEndian.AppendUint32(s.scratch[:0], s.id), number), byte(k))
}

// begin returns a buffer to append a message's body to, and then pass to send.
func (s *stream) begin(k kind) []byte { return s.header(s.sent+1, k) }

func (s *stream) send(msg []byte) {
	s.sent++
	s.scratch = msg
	if len(s.outbox) == 0 && s.link.Send(channelControl, msg) == nil {
		return
	}
	if s.outBytes+len(msg) > maxStreamBytes || len(s.outbox) == maxStreamMessages {
		s.overflowed = true
		return
	}
	s.outbox = append(s.outbox, bytes.Clone(msg))
	s.outBytes += len(msg)
}

// post sends a message whose body is ready.
func (s *stream) post(k kind, body []byte) { s.send(append(s.begin(k), body...)) }

// shout sends a message outside the order, and reports whether it was queued.
func (s *stream) shout(k kind, body []byte) bool {
	return s.link.Send(channelControl, append(s.header(0, k), body...)) == nil
}

// drain retries what the link refused, and reports whether all of it has gone.
func (s *stream) drain() bool {
	for len(s.outbox) > 0 && s.link.Send(channelControl, s.outbox[0]) == nil {
		s.outBytes -= len(s.outbox[0])
		s.outbox[0] = nil
		s.outbox = s.outbox[1:]
	}
	return len(s.outbox) == 0
}

// accept takes in e, and returns the next message in order if that is e.
// Further ones may then be ready: call next until it returns nil.
func (s *stream) accept(e envelope) []byte {
	switch {
	case e.stream != s.id || e.number <= s.received || s.early[e.number] != nil:
		return nil
	case e.number == s.received+1:
		s.received++
		return e.body
	case s.earlyBytes+len(e.body) > maxStreamBytes || len(s.early) == maxStreamMessages:
		s.overflowed = true
		return nil
	case s.early == nil:
		s.early = make(map[int64][]byte)
	}
	s.early[e.number] = bytes.Clone(e.body)
	s.earlyBytes += len(e.body)
	return nil
}

func (s *stream) next() []byte {
	body := s.early[s.received+1]
	if body != nil {
		s.received++
		s.earlyBytes -= len(body)
		delete(s.early, s.received)
	}
	return body
}
