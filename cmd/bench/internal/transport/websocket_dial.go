//go:build !js

package transport

import (
	"context"
	"net"
	"net/http"
	"net/netip"

	"github.com/coder/websocket"
)

func (t webSocket) Dial(ctx context.Context, host netip.Addr, invite Invite, handle Handler) (Conn, error) {
	config, err := clientTLS(httpProtocol, invite.Credential)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Control: t.control}
	client := &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: config}}
	url := "wss://" + netip.AddrPortFrom(host, invite.Port).String()
	ws, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library owns the body
	if err != nil {
		return nil, err
	}
	return newWebSocketConn(ctx, ws, handle), nil
}
