package stream

import (
	"context"
	"net"
	"time"

	"github.com/stepwire/stepwire/session"
)

const (
	// leastStallLimit is how long Close waits for a peer that answers but confirms nothing.
	leastStallLimit = time.Minute
	// goodbyeTime is how long Close waits for its goodbye to be answered, once the
	// data is safe. The session carries on with it after that.
	goodbyeTime = time.Second
)

// errCutShort closes a session whose stream has not all arrived.
const errCutShort session.Code = "cut-short"

// Close ends waiting reads and writes, and then waits until the other end has all
// that was written, whether or not it has read it. No kernel would finish that work
// if the program exited. The error matches [session.ErrUndelivered] if some of it may
// be lost. To give up sooner, abort the [Conn.Session].
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return c.fail("close", net.ErrClosed)
	}
	c.readBy.close()
	c.writeBy.close()
	c.writing.Lock()
	defer c.writing.Unlock()

	if !c.drain() {
		// If the other end closed first, its last acks may be yet to come.
		c.session.Disconnect(errCutShort, "the stream was closed with bytes unconfirmed")
		if err := c.session.Close(context.Background(), ""); err != nil {
			return c.fail("close", err)
		}
		return nil
	}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_ = c.session.Close(context.Background(), endReason) // no data depends on the answer
	}()
	select {
	case <-answered:
	case <-time.After(goodbyeTime):
	}
	return nil
}

// drain reports whether all that was written has been confirmed. It waits for as long
// as that makes progress, however slow the link.
func (c *Conn) drain() bool {
	for {
		queued := c.session.Stats().QueuedBytes
		if queued == 0 {
			return true
		}
		ctx, cancel := context.WithTimeout(context.Background(), c.stallLimit)
		err := c.session.Drain(ctx, queued-1)
		cancel()
		if err != nil {
			return false
		}
	}
}
