package netsim

import (
	"slices"
	"time"
)

// The timers and retry counts are Linux's defaults.
const (
	segmentBytes  = 1400
	minWindow     = 4 * segmentBytes
	initialWindow = 10 * segmentBytes
	maxWindow     = 256 << 10

	initialTimeout = time.Second
	minTimeout     = 200 * time.Millisecond
	maxTimeout     = 2 * time.Minute
	connectRetries = 6
	dataRetries    = 15
)

// sender is one direction of a stream: selective acks, a resend once a later
// segment has arrived, a backed-off timer, and a window that halves on loss.
type sender struct {
	buf     []byte // from the first unacknowledged byte on
	base    int64  // the offset of buf
	sent    int    // how much of buf has been sent once
	flight  []flying
	closing bool

	serial            uint64
	recovery          uint64 // losses up to this serial have already cut the window
	window, threshold int
	rtt               time.Duration
	dialled           time.Duration
	retries           int
	timer             *Timer
}

// flying is a segment that has been sent and is not yet acknowledged.
type flying struct {
	offset int64
	size   int
	serial uint64
	at     time.Duration
}

func (s *Stream) connect() {
	s.out.dialled = s.host.net.now
	s.transmit(segment{kind: syn, origin: s}, nil)
	s.arm()
}

func (s *Stream) connected() {
	s.state, s.out.retries = established, 0
	s.out.rtt = max(s.host.net.now-s.out.dialled, 1)
	s.out.timer.Stop()
	s.pump()
	if s.handler.Open != nil {
		s.handler.Open()
	}
}

// pump sends as much new data as the window allows.
func (s *Stream) pump() {
	o := &s.out
	inFlight := 0
	for _, f := range o.flight {
		inFlight += f.size
	}
	for s.state == established && o.sent < min(len(o.buf), maxWindow) && inFlight < o.window && o.retries == 0 {
		if len(o.flight) == 0 {
			s.arm()
		}
		size := min(len(o.buf)-o.sent, segmentBytes)
		o.flight = append(o.flight, flying{offset: o.base + int64(o.sent), size: size})
		o.sent += size
		inFlight += size
		s.launch(&o.flight[len(o.flight)-1])
	}
}

func (s *Stream) launch(f *flying) {
	o := &s.out
	o.serial++
	f.serial, f.at = o.serial, s.host.net.now
	s.transmit(segment{kind: data, offset: f.offset, serial: f.serial}, o.buf[f.offset-o.base:][:f.size])
}

func (s *Stream) arm() {
	wait := initialTimeout
	if rtt := s.out.rtt; rtt > 0 {
		wait = rtt + max(rtt, minTimeout)
	}
	s.out.timer.Reset(min(wait<<s.out.retries, maxTimeout))
}

func (s *Stream) timeout() {
	o := &s.out
	o.retries++
	switch {
	case o.retries > dataRetries, s.state == connecting && o.retries > connectRetries:
		s.fail(errTimeout)
	case s.state == connecting:
		s.connect()
	default:
		o.slowDown(&o.flight[0])
		s.launch(&o.flight[0])
		s.arm()
	}
}

func (o *sender) slowDown(lost *flying) {
	if lost.serial > o.recovery {
		o.window = max(o.window/2, minWindow)
		o.threshold, o.recovery = o.window, o.serial
	}
}

func (s *Stream) acknowledged(seg segment) {
	o := &s.out
	if !o.retire(seg, s.host.net.now) {
		return
	}
	o.retries = 0
	if o.timer.Stop(); len(o.flight) > 0 {
		s.arm()
	}
	freed := int(max(seg.next-o.base, 0))
	o.buf, o.base, o.sent = o.buf[freed:], o.base+int64(freed), o.sent-freed
	for i := range o.flight {
		if f := &o.flight[i]; f.serial < seg.serial {
			o.slowDown(f)
			s.launch(f)
		}
	}
	s.pump()
	switch {
	case o.closing && len(o.buf) == 0:
		s.discard()
	case freed > 0 && s.handler.drained != nil:
		s.handler.drained()
	}
}

// retire removes what an ack covers from the flight, and reports whether the
// ack held any news.
func (o *sender) retire(seg segment, now time.Duration) bool {
	before := len(o.flight)
	o.flight = slices.DeleteFunc(o.flight, func(f flying) bool {
		if f.offset >= seg.next && f.offset != seg.offset {
			return false
		}
		if f.serial == seg.serial {
			o.measure(now - f.at)
		}
		growth := f.size
		if o.window >= o.threshold {
			growth = f.size * segmentBytes / o.window
		}
		o.window = min(o.window+growth, maxWindow)
		return true
	})
	return len(o.flight) < before || seg.next > o.base
}

func (o *sender) measure(sample time.Duration) {
	if o.rtt == 0 {
		o.rtt = sample
	}
	o.rtt = max(o.rtt+(sample-o.rtt)/8, 1)
}
