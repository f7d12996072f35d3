package transport

import (
	"context"
	"io"
	"net/netip"
	"time"

	"github.com/quic-go/quic-go"
)

// quicTransport is quic-go, used in one of three ways.
type quicTransport struct {
	use  quicUse
	size int
}

type quicUse int

const (
	streamEach        quicUse = iota // a stream for each message, so that no loss delays another
	repeatedDatagrams                // each datagram carries every unacked message
	plainDatagrams                   // at its cheapest, and unreliable
)

const quicProtocol = "bench"

func (t quicTransport) config() *quic.Config {
	config := &quic.Config{
		MaxIncomingUniStreams:   1 << 20, // a sender never waits for credit
		MaxIdleTimeout:          5 * time.Minute,
		DisablePathMTUDiscovery: true, // its probes would only add bytes
		EnableDatagrams:         t.use != streamEach,
	}
	if t.use == repeatedDatagrams {
		config.Tracer = newBacklog
	}
	return config
}

func (t quicTransport) Listen(ctx context.Context, host netip.Addr, handle Handler) (Server, error) {
	config, credential, err := serverTLS(quicProtocol)
	if err != nil {
		return nil, err
	}
	listener, err := quic.ListenAddr(netip.AddrPortFrom(host, 0).String(), config, t.config())
	if err != nil {
		return nil, err
	}
	closeWith(ctx, listener)
	clients := &roster{invite: Invite{portOf(listener.Addr()), credential}}
	go func() {
		for {
			q, err := listener.Accept(ctx)
			if err != nil {
				return
			}
			clients.add(t.start(ctx, q, handle))
		}
	}()
	return clients, nil
}

func (t quicTransport) Dial(ctx context.Context, host netip.Addr, invite Invite, handle Handler) (Conn, error) {
	config, err := clientTLS(quicProtocol, invite.Credential)
	if err != nil {
		return nil, err
	}
	q, err := quic.DialAddr(ctx, netip.AddrPortFrom(host, invite.Port).String(), config, t.config())
	if err != nil {
		return nil, err
	}
	return t.start(ctx, q, handle), nil
}

func (t quicTransport) start(ctx context.Context, q *quic.Conn, handle Handler) Conn {
	context.AfterFunc(ctx, func() { _ = q.CloseWithError(0, "") }) // nobody is left to tell
	switch t.use {
	case repeatedDatagrams:
		return startQUICRepeats(q, t.size, handle)
	case plainDatagrams:
		c := quicDatagrams{q}
		go c.read(handle)
		return c
	default:
		c := quicStreams{q, t.size}
		go c.accept(handle)
		return c
	}
}

type quicStreams struct {
	q    *quic.Conn
	size int
}

func (c quicStreams) Send(msg []byte) error {
	stream, err := c.q.OpenUniStreamSync(context.Background())
	if err != nil {
		return err
	}
	if _, err := stream.Write(msg); err != nil {
		return err
	}
	return stream.Close()
}

// accept reads each stream in a goroutine of its own. Streams are accepted in order, even those
// whose data was lost, so reading them here would bring head-of-line blocking back.
func (c quicStreams) accept(handle Handler) {
	for {
		stream, err := c.q.AcceptUniStream(context.Background())
		if err != nil {
			return
		}
		go c.read(stream, handle)
	}
}

// read hands the message over without waiting for the stream's end, which may be in a later packet.
func (c quicStreams) read(stream *quic.ReceiveStream, handle Handler) {
	msg := make([]byte, c.size)
	if _, err := io.ReadFull(stream, msg); err == nil {
		handle(c, msg)
		_, _ = stream.Read(msg) // seeing the end frees the stream
	}
}

type quicDatagrams struct{ q *quic.Conn }

func (c quicDatagrams) Send(msg []byte) error { return c.q.SendDatagram(msg) }

func (c quicDatagrams) read(handle Handler) {
	for {
		msg, err := c.q.ReceiveDatagram(context.Background())
		if err != nil {
			return
		}
		handle(c, msg)
	}
}
