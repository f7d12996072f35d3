package stream

import (
	"context"
	"net"
	"os"
	"sync"
	"time"
)

// A deadline gives reads or writes a context, which ends when their time is up or
// the stream is closed. The time may move while they wait. It is safe for
// concurrent use.
type deadline struct {
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer // nil unless the time is still to come
	closed bool
}

func newDeadline() *deadline {
	d := new(deadline)
	d.ctx, d.cancel = context.WithCancelCause(context.Background())
	return d
}

// context returns one whose cause is os.ErrDeadlineExceeded or net.ErrClosed.
func (d *deadline) context() context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ctx
}

// set moves the deadline. The zero time removes it.
func (d *deadline) set(t time.Time) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return net.ErrClosed
	}
	d.disarm()
	if t.IsZero() {
		return nil
	}
	cancel := d.cancel
	if wait := time.Until(t); wait > 0 {
		d.timer = time.AfterFunc(wait, func() { cancel(os.ErrDeadlineExceeded) })
	} else {
		cancel(os.ErrDeadlineExceeded)
	}
	return nil
}

// close ends every wait, now and later.
func (d *deadline) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.disarm()
	d.cancel(net.ErrClosed)
	d.closed = true
}

// disarm leaves a live context and no timer. Those who wait keep their context,
// unless its time has come.
func (d *deadline) disarm() {
	fired := d.timer != nil && !d.timer.Stop()
	d.timer = nil
	if fired || d.ctx.Err() != nil {
		d.ctx, d.cancel = context.WithCancelCause(context.Background())
	}
}
