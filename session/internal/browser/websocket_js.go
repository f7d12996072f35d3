package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall/js"
)

// maxUnread bounds the messages that wait for Next. Go runs the reader before it gives
// the browser its next turn, so there is seldom more than one.
const maxUnread = 1024

// A page is not told why a WebSocket failed, lest it scan the user's network.
var errNotOpened = errors.New("the WebSocket did not open; the browser's console says why")

// A WebSocket is the browser's own, for binary messages. One goroutine may read while
// others write and close.
type WebSocket struct {
	socket  js.Value
	maxSize int
	unread  chan js.Value // of Uint8Array
	latest  bytes.Buffer
	ctx     context.Context // ends with the socket, and has the cause
	end     context.CancelCauseFunc
}

// Dial opens a WebSocket that accepts messages of up to maxSize bytes. If ctx ends
// first, it has the browser give up.
func Dial(ctx context.Context, url string, maxSize int) (*WebSocket, error) {
	socket, err := construct("WebSocket", url)
	if err != nil {
		return nil, err
	}
	socket.Set("binaryType", "arraybuffer")
	w := &WebSocket{socket: socket, maxSize: maxSize, unread: make(chan js.Value, maxUnread)}
	w.ctx, w.end = context.WithCancelCause(context.Background())
	opened := make(chan struct{})
	listeners := []func(){
		listen(socket, "open", func(js.Value) { close(opened) }),
		listen(socket, "message", w.receive),
		listen(socket, "close", func(event js.Value) {
			w.end(fmt.Errorf("the WebSocket closed with code %d", event.Get("code").Int()))
		}),
	}
	context.AfterFunc(w.ctx, func() {
		for _, stop := range listeners {
			stop()
		}
		socket.Call("close") // with no code, since a page may use hardly any
	})
	select {
	case <-opened:
		return w, nil
	case <-w.ctx.Done():
		return nil, errNotOpened
	case <-ctx.Done():
		w.Close()
		return nil, ctx.Err()
	}
}

func (w *WebSocket) receive(event js.Value) {
	data := event.Get("data")
	if data.Type() == js.TypeString || data.Get("byteLength").Int() > w.maxSize {
		w.end(fmt.Errorf("the WebSocket got text, or a message of over %d bytes", w.maxSize))
	}
	if w.ctx.Err() != nil {
		return
	}
	select {
	case w.unread <- js.Global().Get("Uint8Array").New(data):
	default:
		w.end(fmt.Errorf("the WebSocket has %d messages unread", maxUnread))
	}
}

// Next waits for a message, and returns a reader of it that is good until the next call.
// Those that came before the socket ended are read before the error.
func (w *WebSocket) Next() (io.Reader, error) {
	var data js.Value
	select {
	case data = <-w.unread:
	case <-w.ctx.Done():
		if len(w.unread) == 0 {
			return nil, context.Cause(w.ctx)
		}
		data = <-w.unread
	}
	size := data.Length()
	w.latest.Reset()
	w.latest.Grow(size)
	room := w.latest.AvailableBuffer()[:size]
	js.CopyBytesToGo(room, data)
	w.latest.Write(room)
	return &w.latest, nil
}

// Write gives msg to the browser, which never pushes back.
func (w *WebSocket) Write(msg []byte) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	data := js.Global().Get("Uint8Array").New(len(msg))
	js.CopyBytesToJS(data, msg)
	w.socket.Call("send", data)
	return nil
}

// Close ends a waiting Next at once. The browser finishes the closing handshake by itself,
// which takes it a minute if the server is gone.
func (w *WebSocket) Close() { w.end(net.ErrClosed) }
