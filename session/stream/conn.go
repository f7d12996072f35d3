package stream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/session"
)

// A write of up to shortWrite bytes goes in messages of shortPiece. A session sends
// those at once and repeats them against loss, where it would pace a larger one as bulk.
const (
	shortWrite = 4 << 10
	shortPiece = 1 << 10
)

// A Conn is a [net.Conn] over a session. It is safe for concurrent use.
//
// Its errors, other than [io.EOF], are of type *[net.OpError]. One that wraps a
// [session.ClosedError] means that the stream broke.
type Conn struct {
	session    *session.Conn
	stallLimit time.Duration // for Close
	closed     atomic.Bool

	readBy, writeBy *deadline

	reading   sync.Mutex
	unread    []byte // of the latest message
	readEnded bool

	writing    sync.Mutex
	writeEnded bool
}

var _ net.Conn = (*Conn)(nil)

func newConn(s *session.Conn, resumeWindow time.Duration) *Conn {
	return &Conn{session: s, stallLimit: max(leastStallLimit, 2*resumeWindow), readBy: newDeadline(), writeBy: newDeadline()}
}

// Session returns the connection underneath, for its identity, statistics and
// events, and to abort it. Sending or receiving on it would damage the stream.
func (c *Conn) Session() *session.Conn { return c.session }

// Read returns [io.EOF] only once it has given every byte that the other end wrote
// before its Close or CloseWrite. A timeout, a crash or a shutdown is another error.
func (c *Conn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	ctx := c.readBy.context()
	if ctx.Err() != nil {
		return 0, c.fail("read", context.Cause(ctx))
	}
	for len(c.unread) == 0 && len(p) > 0 {
		if c.readEnded {
			return 0, io.EOF
		}
		if err := c.receive(ctx); err != nil {
			return 0, c.fail("read", causeOf(ctx, err))
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// receive waits for more bytes, or for their end.
func (c *Conn) receive(ctx context.Context) error {
	msg, err := c.session.Receive(ctx)
	switch {
	case isCleanEnd(err):
		c.readEnded = true
	case err != nil:
		return err
	case msg.Channel == channel:
		c.unread = msg.Data
		c.readEnded = len(msg.Data) == 0
	}
	return nil
}

func isCleanEnd(err error) bool {
	closed, ok := errors.AsType[*session.ClosedError](err)
	return ok && *closed == session.ClosedError{Code: session.ErrClosed, Reason: endReason, Remote: true}
}

// Write sends p at once, as TCP does without Nagle's delay. It waits while the
// other end has too much unread or unconfirmed. After a timeout, exactly the first
// n bytes will arrive, and the stream can carry on.
func (c *Conn) Write(p []byte) (n int, err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	defer c.session.Flush()
	ctx := c.writeBy.context()
	size := maxPiece
	if len(p) <= shortWrite {
		size = shortPiece
	}
	for piece := range slices.Chunk(p, size) {
		if err := c.send(ctx, piece); err != nil {
			return n, c.fail("write", err)
		}
		n += len(piece)
	}
	return n, nil
}

// CloseWrite ends this direction only: the other end reads [io.EOF], and can still
// write. It waits for room as Write does.
func (c *Conn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.writeEnded {
		return nil
	}
	if err := c.send(c.writeBy.context(), nil); err != nil {
		return c.fail("close", err)
	}
	c.writeEnded = true
	c.session.Flush()
	return nil
}

func (c *Conn) send(ctx context.Context, msg []byte) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.writeEnded:
		return io.ErrClosedPipe
	}
	return causeOf(ctx, c.session.SendWait(ctx, channel, msg))
}

// causeOf replaces the error of a deadline's context with the reason for it.
func causeOf(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func (c *Conn) fail(op string, err error) error {
	return &net.OpError{Op: op, Net: network, Addr: c.RemoteAddr(), Err: err}
}

// network names the transport in errors.
const network = "stepwire"

// LocalAddr returns this end's address, as a *[net.UDPAddr] on every path.
func (c *Conn) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(c.session.LocalAddr()) }

// RemoteAddr returns the other end's address, as a *[net.UDPAddr] on every path.
// It changes when the other end moves.
func (c *Conn) RemoteAddr() net.Addr { return net.UDPAddrFromAddrPort(c.session.RemoteAddr()) }

// SetDeadline sets the deadlines of both reads and writes.
func (c *Conn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// SetReadDeadline makes reads fail from t on, even one that is waiting.
func (c *Conn) SetReadDeadline(t time.Time) error { return c.setDeadline(c.readBy, t) }

// SetWriteDeadline makes writes fail from t on, even one that is waiting.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(c.writeBy, t) }

func (c *Conn) setDeadline(d *deadline, t time.Time) error {
	if err := d.set(t); err != nil {
		return c.fail("set", err)
	}
	return nil
}
