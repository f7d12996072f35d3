package limit

import (
	"context"
	"slices"
	"sync"
)

// Turns lets a few callers go ahead at a time, and of those who wait, the latest first.
// Clients that get no answer give up and dial again. Served in order, a long queue would
// spend every turn on somebody who has gone. It is safe for concurrent use.
type Turns struct {
	mu      sync.Mutex
	free    int
	waiting []chan struct{} // the latest last
}

// NewTurns returns Turns that lets n callers go ahead at a time.
func NewTurns(n int) *Turns { return &Turns{free: n} }

// Await takes a turn, which the caller must end with Done. It reports false if ctx ended first.
func (t *Turns) Await(ctx context.Context) bool {
	turn := t.join()
	select {
	case <-turn:
		return true
	case <-ctx.Done():
		return !t.leave(turn)
	}
}

// join returns a channel that is closed when the caller's turn has come.
func (t *Turns) join() chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	turn := make(chan struct{})
	if t.free > 0 {
		t.free--
		close(turn)
	} else {
		t.waiting = append(t.waiting, turn)
	}
	return turn
}

// leave gives up a place in the queue. It reports false if its turn has come already.
func (t *Turns) leave(turn chan struct{}) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.waiting, turn)
	if i >= 0 {
		t.waiting = slices.Delete(t.waiting, i, i+1)
	}
	return i >= 0
}

// Done ends a turn.
func (t *Turns) Done() {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := len(t.waiting) - 1
	if last < 0 {
		t.free++
		return
	}
	close(t.waiting[last])
	t.waiting = slices.Delete(t.waiting, last, last+1)
}
