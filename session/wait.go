package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// SendWait is [Conn.Send], except that it waits for room in place of returning
// [ErrBackPressure]. If ctx ends first, msg is not queued and the connection is
// unharmed.
func (c *Conn) SendWait(ctx context.Context, channel uint8, msg []byte) error {
	m := c.p.e.opts.reliable(channel, msg)
	return c.wait(ctx, func() error { return c.p.send(m, coalesce) })
}

// Drain waits until at most the given number of bytes are unsent or unconfirmed.
// A sender that calls it before each send keeps its queue, and so its delay, that
// short. Once the connection is closing, Drain waits no more and returns why.
func (c *Conn) Drain(ctx context.Context, bytes int) error {
	return c.wait(ctx, func() error {
		switch {
		case c.p.ack == nil: // the login is under way, or has failed
			return cmp.Or(c.p.cause, ErrNotReady)
		case c.p.ack.Stats().QueuedBytes <= max(bytes, 0):
			return nil
		}
		return cmp.Or(c.p.cause, ErrBackPressure)
	})
}

// wait runs try under the connection's lock, now and after each batch of events,
// until it returns something other than [ErrBackPressure].
func (c *Conn) wait(ctx context.Context, try func() error) (err error) {
	var w *waiter
	c.p.group.Do(func(time.Time) {
		err = try()
		if errors.Is(err, ErrBackPressure) {
			w = c.inbox.waiters.add(try)
		}
	})
	if w == nil {
		return err
	}
	select {
	case err := <-w.result:
		return err
	case <-ctx.Done():
		c.view(func() { c.inbox.waiters.cancel(w, ctx.Err()) })
		return <-w.result
	}
}

// A waiter is a goroutine that waits for room. It gets exactly one result.
type waiter struct {
	try    func() error
	result chan error
}

// waiters are tried in the order in which they came, by the goroutine that had
// the event, so none wakes in vain. The group's lock guards them.
type waiters struct{ list []*waiter }

func (ws *waiters) add(try func() error) *waiter {
	w := &waiter{try: try, result: make(chan error, 1)}
	ws.list = append(ws.list, w)
	return w
}

func (ws *waiters) retry() {
	ws.list = slices.DeleteFunc(ws.list, func(w *waiter) bool {
		err := w.try()
		if errors.Is(err, ErrBackPressure) {
			return false
		}
		w.result <- err
		return true
	})
}

// cancel gives w the result err, unless it has had one.
func (ws *waiters) cancel(w *waiter, err error) {
	if i := slices.Index(ws.list, w); i >= 0 {
		ws.list = slices.Delete(ws.list, i, i+1)
		w.result <- err
	}
}
