package netsim

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"slices"
)

// Why a stream ended, other than by io.EOF after its peer's Close.
var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset")
	errTimeout = errors.New("connection timed out")
	errNoRoute = errors.New("no route to host")
)

// A StreamHandler receives a stream's events. Any function may be nil.
type StreamHandler struct {
	// Open reports that a dialled stream has connected.
	Open func()
	// Message passes the next message, which is valid during the call.
	Message func(msg []byte)
	// Closed is the last call, unless the stream was closed from this end. The
	// error is io.EOF after the other end's Close.
	Closed func(err error)

	drained func() // reports that queued has fallen
}

// A Stream carries whole messages, reliably and in order, over a small TCP. Its
// segments cross the same links as datagrams do, so one loss stalls everything
// behind it, and after an outage it stays quiet until its backed-off timer fires.
type Stream struct {
	host    *Host
	flow    flow
	handler StreamHandler
	peer    *Stream // for CutStreams only
	state   streamState
	out     sender
	in      receiver
}

type streamState uint8

const (
	connecting streamState = iota
	established
	gone
)

// A flow names a stream on its host.
type flow struct{ local, remote netip.AddrPort }

// A Listener accepts streams on one port of all its host's addresses.
type Listener struct {
	host   *Host
	port   uint16
	accept func(*Stream) StreamHandler
}

// Listen calls accept for each stream dialled to a port, or to a free one if
// port is 0. The stream can be used at once.
func (h *Host) Listen(port uint16, accept func(*Stream) StreamHandler) (*Listener, error) {
	port, err := h.pickPort(port, func(p uint16) bool { return h.listeners[p] != nil })
	if err != nil {
		return nil, err
	}
	l := &Listener{host: h, port: port, accept: accept}
	h.listeners[port] = l
	return l, nil
}

// Port returns the listener's port.
func (l *Listener) Port() uint16 { return l.port }

// Close frees the port. Streams that were accepted carry on.
func (l *Listener) Close() {
	if l.host.listeners[l.port] == l {
		delete(l.host.listeners, l.port)
	}
}

// Dial starts to connect. The handler hears Open, or Closed with the reason.
func (h *Host) Dial(to netip.AddrPort, handler StreamHandler) *Stream {
	local := h.source(to.Addr())
	from := func(port uint16) flow { return flow{netip.AddrPortFrom(local, port), unmap(to)} }
	port, err := h.pickPort(0, func(p uint16) bool { return h.streams[from(p)] != nil })
	if !local.IsValid() {
		err = errNoRoute
	}
	s := h.newStream(from(port))
	s.handler = handler
	if err != nil {
		s.failSoon(err)
	} else {
		s.connect()
	}
	return s
}

func (h *Host) newStream(f flow) *Stream {
	s := &Stream{host: h, flow: f, out: sender{window: initialWindow, threshold: maxWindow}}
	s.out.timer = h.NewTimer(s.timeout)
	h.streams[f] = s
	return s
}

// CutStreams resets both ends of each of the host's streams at once, as a
// middlebox might.
func (h *Host) CutStreams() {
	byFlow := func(a, b *Stream) int {
		return cmp.Or(a.flow.local.Compare(b.flow.local), a.flow.remote.Compare(b.flow.remote))
	}
	for _, s := range slices.SortedFunc(maps.Values(h.streams), byFlow) {
		s.failSoon(errReset)
		if s.peer != nil {
			s.peer.failSoon(errReset)
		}
	}
}

// RemoteAddr returns the other end's address, as seen from here.
func (s *Stream) RemoteAddr() netip.AddrPort { return s.flow.remote }

// Send queues a copy of msg, however much is queued already. It does nothing
// once the stream has ended.
func (s *Stream) Send(msg []byte) {
	if s.state == gone || s.out.closing {
		return
	}
	s.out.buf = append(binary.BigEndian.AppendUint32(s.out.buf, uint32(len(msg))), msg...)
	s.pump()
}

// queued returns how many bytes the peer has yet to acknowledge, counting four
// of framing for each message.
func (s *Stream) queued() int { return len(s.out.buf) }

// Close ends the stream after what is queued has been delivered. The handler
// hears no more.
func (s *Stream) Close() {
	s.handler = StreamHandler{}
	if s.state != gone && !s.out.closing {
		s.out.buf = binary.BigEndian.AppendUint32(s.out.buf, endOfStream)
		s.out.closing = true
		s.pump()
	}
}

// Abort drops what is queued and sends a reset, which may be lost. The handler
// hears no more.
func (s *Stream) Abort() {
	s.handler = StreamHandler{}
	if s.state != gone {
		s.transmit(segment{kind: reset}, nil)
		s.discard()
	}
}

func (s *Stream) discard() {
	if s.state != gone {
		s.state, s.out.buf, s.out.flight = gone, nil, nil
		s.out.timer.Stop()
		delete(s.host.streams, s.flow)
	}
}

func (s *Stream) fail(err error) {
	s.discard()
	closed := s.handler.Closed
	s.handler = StreamHandler{}
	if closed != nil {
		closed(err)
	}
}

// failSoon is fail for use outside the clock's callbacks.
func (s *Stream) failSoon(err error) {
	if s.state != gone {
		s.discard()
		s.host.NewTimer(func() { s.fail(err) }).Reset(0)
	}
}
