//go:build !js

package session

import (
	"bufio"
	"net"
	"net/http"
)

// The sizes of a server's WebSocket buffers. Longer messages go round them.
const (
	readBuffer  = 256
	writeBuffer = 1024
)

// A leanWriter gives a WebSocket small buffers in place of package http's 8 KiB, which a
// connection would keep for life although its control channel is mostly idle.
type leanWriter struct{ http.ResponseWriter }

func (w leanWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, readBuffer), bufio.NewWriterSize(conn, writeBuffer)), nil
}
