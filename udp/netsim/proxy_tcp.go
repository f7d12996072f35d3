package netsim

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	// tunnelBytes is how much of one direction of a connection the proxy holds
	// before it stops reading, so that a sender feels the link.
	tunnelBytes = 128 << 10
	// maxEnds allows 1,024 connections. More are closed as they come.
	maxEnds = 2 * 1024
)

// A tunnelEnd joins a real connection to one end of a Stream. Each message is a
// piece of the byte stream, and an empty one stands for a half close. It lives
// under its proxy's lock.
type tunnelEnd struct {
	proxy   *Proxy
	stream  *Stream
	conn    *net.TCPConn // nil while the target is being dialled
	other   *tunnelEnd   // nil until the stream is accepted
	changed *sync.Cond

	pending []byte // to write to conn
	eof     bool   // nothing will follow pending
	ended   bool   // the stream is gone
}

func (p *Proxy) acceptClients() {
	for {
		conn, err := p.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors; some may come free
			continue
		}
		var e *tunnelEnd
		p.do(func() {
			if len(p.ends) < maxEnds {
				e = &tunnelEnd{proxy: p, conn: conn, changed: sync.NewCond(&p.mu)}
				e.stream = p.near.Dial(netip.AddrPortFrom(p.far.Addr(), tunnelPort), e.handler())
				p.ends[e.stream] = e
			}
		})
		if e == nil {
			conn.Close()
			continue
		}
		p.workers.Go(e.run)
	}
}

func (p *Proxy) dialTarget(s *Stream) StreamHandler {
	e := &tunnelEnd{proxy: p, stream: s, other: p.ends[s.peer], changed: sync.NewCond(&p.mu)}
	if e.other != nil {
		e.other.other = e
	}
	p.ends[s] = e
	p.workers.Go(func() {
		conn, err := new(net.Dialer).DialTCP(p.ctx, "tcp", netip.AddrPort{}, p.target)
		if err != nil {
			e.finish()
			return
		}
		p.mu.Lock()
		e.conn = conn
		p.mu.Unlock()
		e.run()
	})
	return e.handler()
}

func (e *tunnelEnd) handler() StreamHandler {
	return StreamHandler{
		Message: func(msg []byte) {
			e.pending, e.eof = append(e.pending, msg...), len(msg) == 0
			e.changed.Broadcast()
		},
		drained: e.changed.Broadcast,
		Closed: func(err error) {
			if errors.Is(err, io.EOF) {
				e.ended = true
				e.changed.Broadcast()
			} else {
				e.abort()
			}
		},
	}
}

// abort resets the real connection.
func (e *tunnelEnd) abort() {
	e.pending, e.ended = nil, true
	e.changed.Broadcast()
	if e.conn != nil {
		_ = e.conn.SetLinger(0) // otherwise it closes in the ordinary way
		e.conn.Close()
	}
}

func (e *tunnelEnd) run() {
	var writer sync.WaitGroup
	writer.Go(e.write)
	if !e.read() {
		e.proxy.do(e.abort)
	}
	writer.Wait()
	e.conn.Close()
	e.finish()
}

func (e *tunnelEnd) finish() {
	e.proxy.do(func() {
		e.stream.Close()
		delete(e.proxy.ends, e.stream)
	})
}

// read feeds the stream, and reports whether the connection ended cleanly.
func (e *tunnelEnd) read() bool {
	buf := make([]byte, 16<<10)
	for {
		e.await(func() bool {
			return e.stream.queued() < tunnelBytes && (e.other == nil || len(e.other.pending) < tunnelBytes)
		})
		n, err := e.conn.Read(buf)
		if err != nil && !errors.Is(err, io.EOF) {
			return false
		}
		e.proxy.do(func() { e.stream.Send(buf[:n]) })
		if n == 0 {
			return true
		}
	}
}

// write empties pending until the stream ends or a write fails.
func (e *tunnelEnd) write() {
	for {
		e.await(func() bool { return len(e.pending) > 0 || e.eof })
		chunk, eof, ended := e.take()
		if _, err := e.conn.Write(chunk); err != nil {
			e.proxy.do(e.abort)
			return
		}
		if eof {
			_ = e.conn.CloseWrite() // if it is broken, read finds out
			return
		}
		if ended {
			e.conn.Close()
			return
		}
	}
}

func (e *tunnelEnd) take() (chunk []byte, eof, ended bool) {
	e.proxy.mu.Lock()
	defer e.proxy.mu.Unlock()
	chunk, e.pending = e.pending, nil
	if e.other != nil {
		e.other.changed.Broadcast()
	}
	return chunk, e.eof, e.ended
}

// await blocks until ready, which runs under the lock, or the stream's end.
func (e *tunnelEnd) await(ready func() bool) {
	e.proxy.mu.Lock()
	defer e.proxy.mu.Unlock()
	for !e.ended && !ready() {
		e.changed.Wait()
	}
}
