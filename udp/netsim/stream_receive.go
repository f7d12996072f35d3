package netsim

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
)

// endOfStream stands in the byte stream where a message's length would.
const endOfStream = math.MaxUint32

type segmentKind uint8

const (
	syn segmentKind = iota + 1
	synAck
	data
	ack
	reset
)

// A segment is the header of a stream's packet.
type segment struct {
	kind   segmentKind
	offset int64   // of the data, or of the data being acknowledged
	next   int64   // in an ack: everything before this has arrived
	serial uint64  // numbers each transmission; an ack repeats it
	origin *Stream // in a syn
}

// receiver reassembles one direction of a stream.
type receiver struct {
	next  int64
	buf   []byte           // in order, but not yet a whole message
	early map[int64][]byte // by offset; bounded by the sender's window
}

func (s *Stream) transmit(seg segment, payload []byte) { s.host.transmitSegment(s.flow, seg, payload) }

func (h *Host) transmitSegment(f flow, seg segment, payload []byte) {
	p := h.net.newPacket(Datagram{From: f.local, To: f.remote, Data: payload})
	p.segment = seg
	h.transmit(p)
}

func (h *Host) receiveSegment(p *packet) {
	f, seg := flow{p.To, p.From}, p.segment
	switch s, l := h.streams[f], h.listeners[p.To.Port()]; {
	case s != nil:
		s.receive(seg, p.Data)
	case seg.kind == syn && l != nil:
		// A kernel would complete no handshake with a dialler that has gone.
		if seg.origin.state == connecting {
			l.open(f, seg.origin)
		}
	case seg.kind != reset && seg.kind != ack:
		h.transmitSegment(f, segment{kind: reset}, nil)
	}
}

func (l *Listener) open(f flow, dialler *Stream) {
	s := l.host.newStream(f)
	s.state, s.peer, dialler.peer = established, dialler, s
	s.transmit(segment{kind: synAck}, nil)
	if handler := l.accept(s); s.state != gone && !s.out.closing {
		s.handler = handler
	}
}

func (s *Stream) receive(seg segment, payload []byte) {
	switch {
	case seg.kind == reset && s.state == connecting:
		s.fail(errRefused)
		return
	case seg.kind == reset:
		s.fail(errReset)
		return
	case seg.kind == syn:
		s.transmit(segment{kind: synAck}, nil)
		return
	case s.state == connecting:
		s.connected()
	}
	switch {
	case s.state == gone:
	case seg.kind == data:
		s.in.add(seg.offset, payload)
		s.transmit(segment{kind: ack, offset: seg.offset, next: s.in.next, serial: seg.serial}, nil)
		s.deliver()
	case seg.kind == ack:
		s.acknowledged(seg)
	}
}

func (r *receiver) add(offset int64, payload []byte) {
	if offset > r.next {
		if r.early == nil {
			r.early = map[int64][]byte{}
		}
		r.early[offset] = bytes.Clone(payload)
	}
	for ok := offset == r.next; ok; payload, ok = r.early[r.next] {
		delete(r.early, r.next)
		r.buf = append(r.buf, payload...)
		r.next += int64(len(payload))
	}
}

func (s *Stream) deliver() {
	rest := s.in.buf
	for len(rest) >= 4 && s.state != gone {
		size := binary.BigEndian.Uint32(rest)
		if size == endOfStream {
			s.fail(io.EOF)
			return
		}
		end := 4 + int(size)
		if len(rest) < end {
			break
		}
		if s.handler.Message != nil {
			s.handler.Message(rest[4:end:end])
		}
		rest = rest[end:]
	}
	if len(rest) < len(s.in.buf) {
		s.in.buf = append(s.in.buf[:0], rest...)
	}
}
