package stream

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/stepwire/stepwire/session"
)

const (
	// leastStallLimit is how long a closed stream waits for a peer that answers but confirms nothing.
	leastStallLimit = time.Minute
	// closeCheck is how often Close asks whether to wait any longer.
	closeCheck = time.Second
)

// errCutShort closes a session whose stream has not all arrived.
const errCutShort session.Code = "cut-short"

// A patience says how long Close waits for what was written to be confirmed.
type patience uint8

const (
	// untilConfirmed is for a program that has finished, and may exit next.
	untilConfirmed patience = iota
	// whileHeard is for one that has given up reading. It does not wait out an outage.
	whileHeard
	// briefly is for one that has given up writing.
	briefly
)

// Close ends waiting reads and writes, and then waits until the other end has all
// that was written, whether or not it has read it. Unlike TCP, a stream cannot finish
// sending after the program has exited. The error matches [session.ErrUndelivered] if
// some of the data may be lost.
//
// A program that is giving up is not held for long. If a write is waiting or past its
// deadline, Close waits a second for the data. If a read is, it returns once the other
// end has been silent for a second. The stream then goes on trying by itself.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return c.fail("close", net.ErrClosed)
	}
	patience := c.patience()
	c.readBy.close()
	c.writeBy.close()
	c.writing.Lock()
	defer c.writing.Unlock()

	outcome := make(chan error, 1)
	go func() { outcome <- c.finish() }()
	if err := c.await(outcome, patience); err != nil {
		return c.fail("close", err)
	}
	return nil
}

func (c *Conn) patience() patience {
	switch {
	case isHeld(&c.writing) || c.writeBy.context().Err() != nil:
		return briefly
	case isHeld(&c.reading) || c.readBy.context().Err() != nil:
		return whileHeard
	}
	return untilConfirmed
}

func isHeld(mu *sync.Mutex) bool {
	if !mu.TryLock() {
		return true
	}
	mu.Unlock()
	return false
}

// await returns the outcome of finish, unless patience runs out first.
func (c *Conn) await(outcome <-chan error, patience patience) error {
	for {
		confirmed := c.session.Stats().QueuedBytes == 0
		select {
		case err := <-outcome:
			return err
		case <-time.After(closeCheck):
		}
		stats := c.session.Stats()
		switch {
		case confirmed:
			return nil // the goodbye has had its time, and no data depends on the answer
		case stats.QueuedBytes == 0:
			continue
		case patience == briefly, patience == whileHeard && stats.Silence >= closeCheck:
			return session.ErrUndelivered
		}
	}
}

// finish delivers what was written, and then ends the session.
func (c *Conn) finish() error {
	if c.drain() {
		_ = c.session.Close(context.Background(), endReason)
		return nil
	}
	// If the other end closed first, its last acks may be yet to come.
	c.session.Disconnect(errCutShort, "the stream was closed with bytes unconfirmed")
	return c.session.Close(context.Background(), "")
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
