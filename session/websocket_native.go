//go:build !js

package session

import (
	"context"
	"io"

	"github.com/coder/websocket"
)

// A webSocket carries a control channel's messages. It passes the library no context,
// which would cost each call an allocation: Close is what ends a call that waits.
type webSocket struct{ conn *websocket.Conn }

func newWebSocket(conn *websocket.Conn) *webSocket {
	conn.SetReadLimit(MaxControlMessage)
	return &webSocket{conn}
}

// Next waits for a message to begin, and returns a reader of it.
func (w *webSocket) Next() (io.Reader, error) {
	_, msg, err := w.conn.Reader(context.Background())
	return msg, err
}

func (w *webSocket) Write(msg []byte) error {
	return w.conn.Write(context.Background(), websocket.MessageBinary, msg)
}

func (w *webSocket) Close() { w.conn.CloseNow() }
