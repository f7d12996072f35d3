package session

import (
	"context"
	"net/netip"
	"strings"

	"github.com/coder/websocket"
)

// autoPath returns what [Auto] means in a browser, which has no UDP.
func autoPath(carriers []Carrier) Path {
	if (&Options{Carriers: carriers}).carrier(WebRTC) != nil {
		return WebRTC
	}
	return WebSocket
}

// dialWebSocket leaves TLS to the browser, which cannot pin a key and does not
// reveal the address that a name stands for.
func (*sockets) dialWebSocket(ctx context.Context, u URL) (*websocket.Conn, []netip.AddrPort, error) {
	conn, _, err := websocket.Dial(ctx, u.webSocket(), nil) //nolint:bodyclose // the library closes it
	if addr, notLiteral := netip.ParseAddrPort(strings.Replace(u.Host, "localhost:", "127.0.0.1:", 1)); notLiteral == nil {
		return conn, []netip.AddrPort{addr}, err
	}
	return conn, nil, err
}
