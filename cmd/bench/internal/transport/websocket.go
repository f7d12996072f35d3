package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"syscall"

	"github.com/coder/websocket"
)

// webSocket is coder/websocket over TLS 1.3 and the kernel's TCP, without Nagle's delay or
// compression, and with Linux's linear timeouts for thin streams.
type webSocket struct{ congestion string }

const httpProtocol = "http/1.1"

func (t webSocket) control(_, _ string, raw syscall.RawConn) error {
	var tuning error
	err := raw.Control(func(fd uintptr) { tuning = tuneTCP(fd, t.congestion) })
	return errors.Join(err, tuning)
}

func (t webSocket) Listen(ctx context.Context, host netip.Addr, handle Handler) (Server, error) {
	config, credential, err := serverTLS(httpProtocol)
	if err != nil {
		return nil, err
	}
	listen := net.ListenConfig{Control: t.control} // accepted sockets inherit the options
	listen.SetMultipathTCP(false)
	listener, err := listen.Listen(ctx, "tcp4", netip.AddrPortFrom(host, 0).String())
	if err != nil {
		return nil, err
	}
	clients := &roster{invite: Invite{portOf(listener.Addr()), credential}}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			clients.add(newWebSocketConn(ctx, ws, handle))
		}
	})}
	closeWith(ctx, server)
	go server.Serve(tls.NewListener(listener, config)) //nolint:errcheck // it returns when closed
	return clients, nil
}

// webSocketConn reads and writes under a context that cannot end, which spares the library a
// cancellation hook for each message.
type webSocketConn struct{ ws *websocket.Conn }

func newWebSocketConn(ctx context.Context, ws *websocket.Conn, handle Handler) Conn {
	c := webSocketConn{ws}
	context.AfterFunc(ctx, func() { ws.CloseNow() })
	go c.read(handle)
	return c
}

func (c webSocketConn) Send(msg []byte) error {
	return c.ws.Write(context.Background(), websocket.MessageBinary, msg)
}

func (c webSocketConn) read(handle Handler) {
	buf := make([]byte, MaxMessage+1)
	for {
		_, r, err := c.ws.Reader(context.Background())
		if err != nil {
			return
		}
		msg, err := readMessage(r, buf)
		if err != nil {
			return
		}
		handle(c, msg)
	}
}

// readMessage reads r to its end, which must come before buf is full.
func readMessage(r io.Reader, buf []byte) ([]byte, error) {
	for size := 0; size < len(buf); {
		n, err := r.Read(buf[size:])
		size += n
		if errors.Is(err, io.EOF) {
			return buf[:size], nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, io.ErrShortBuffer
}

func portOf(addr net.Addr) uint16 { return netip.MustParseAddrPort(addr.String()).Port() }
