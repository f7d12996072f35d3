package session

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/stepwire/stepwire/session/internal/browser"
	"github.com/stepwire/stepwire/session/internal/knock"
)

type webSocket = browser.WebSocket

// gate is shared by all of a page's connections, as is the browser's memory of failures.
var gate knock.Gate

// autoPath returns what [Auto] means in a browser, which has no UDP.
func autoPath(carriers []Carrier) Path {
	if (&Options{Carriers: carriers}).carrier(WebRTC) != nil {
		return WebRTC
	}
	return WebSocket
}

// dialWebSocket leaves TLS to the browser, which cannot pin a key and does not
// reveal the address that a name stands for. ctx lasts as long as the channel.
func (*sockets) dialWebSocket(ctx context.Context, u URL) (*webSocket, []netip.AddrPort, error) {
	browser.KeepTime(ctx)
	answers := func() bool { return browser.Answers(ctx, "http"+strings.TrimPrefix(u.webSocket(), "ws")) }
	knocks := !gate.Admit(time.Now(), u.Host)
	if knocks && !answers() {
		return nil, nil, errors.New("its last WebSocket failed, and it does not answer yet")
	}
	conn, err := browser.Dial(ctx, u.webSocket(), MaxControlMessage)
	if err != nil {
		gate.Failed(time.Now(), u.Host)
		return nil, nil, err
	}
	gate.Opened(u.Host)
	go func() { // Only while the server is up can a page learn that it answers knocks.
		if knocks || answers() {
			gate.Answered(u.Host)
		}
	}()
	if addr, notLiteral := netip.ParseAddrPort(strings.Replace(u.Host, "localhost:", "127.0.0.1:", 1)); notLiteral == nil {
		return conn, []netip.AddrPort{addr}, nil
	}
	return conn, nil, nil
}

// serve refuses, and so keeps an HTTP server out of every page's program.
func (*sockets) serve(string, *ListenOptions) error {
	return fmt.Errorf("session: a page cannot listen, except on a simulated Network: %w", errors.ErrUnsupported)
}
