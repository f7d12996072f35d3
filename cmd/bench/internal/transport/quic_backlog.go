package transport

import (
	"context"
	"sync/atomic"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/qlog"
	"github.com/quic-go/quic-go/qlogwriter"
)

// A backlog counts the datagrams that quic-go has taken but not yet sent. Only a connection's trace
// tells when they leave, so a backlog is one.
type backlog struct {
	waiting atomic.Int32
	left    chan struct{}
}

func newBacklog(context.Context, bool, quic.ConnectionID) qlogwriter.Trace {
	return &backlog{left: make(chan struct{}, 1)}
}

func (b *backlog) AddProducer() qlogwriter.Recorder { return b }
func (*backlog) SupportsSchemas(string) bool        { return true }
func (*backlog) Close() error                       { return nil }

func (b *backlog) RecordEvent(event qlogwriter.Event) {
	packet, ok := event.(qlog.PacketSent)
	if !ok {
		return
	}
	for _, frame := range packet.Frames {
		if _, ok := frame.Frame.(*qlog.DatagramFrame); ok {
			b.waiting.Add(-1)
			signal(b.left)
		}
	}
}

// send returns once the datagram has left q, whose trace b must be.
func (b *backlog) send(q *quic.Conn, datagram []byte) error {
	b.waiting.Add(1)
	if err := q.SendDatagram(datagram); err != nil {
		return err
	}
	for b.waiting.Load() > 0 {
		select {
		case <-b.left:
		case <-q.Context().Done():
			return context.Cause(q.Context())
		}
	}
	return nil
}

// signal wakes the reader of a channel that has room for one, and never blocks.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
