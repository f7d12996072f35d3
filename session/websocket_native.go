//go:build !js

package session

import (
	"bytes"
	"context"

	"github.com/coder/websocket"
)

// A webSocket carries a control channel's messages. It passes the library no context,
// which would cost each call an allocation: Close is what ends a call that waits.
type webSocket struct{ conn *websocket.Conn }

func newWebSocket(conn *websocket.Conn) *webSocket {
	conn.SetReadLimit(MaxControlMessage)
	return &webSocket{conn}
}

// Read waits for a message, and adds it to msg.
func (w *webSocket) Read(msg *bytes.Buffer) error {
	_, r, err := w.conn.Reader(context.Background())
	if err != nil {
		return err
	}
	_, err = msg.ReadFrom(r)
	return err
}

func (w *webSocket) Write(msg []byte) error {
	return w.conn.Write(context.Background(), websocket.MessageBinary, msg)
}

func (w *webSocket) Close() { w.conn.CloseNow() }
