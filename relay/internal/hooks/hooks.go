// Package hooks carries rooms' calls to the application out of the rooms' locks.
// Each room's calls are made in order, and a slow one holds up no other room.
package hooks

import (
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
)

// A Runner makes the calls of many queues. It is safe for concurrent use.
type Runner struct {
	start func(func())

	mu        sync.Mutex
	busy      map[*Queue]struct{} // those with calls to make
	overflows uint64
}

// NewRunner returns a runner that uses start to run a function on another
// goroutine.
func NewRunner(start func(func())) *Runner {
	return &Runner{start: start, busy: map[*Queue]struct{}{}}
}

// Overflows returns how many calls were refused because their queue was full.
func (r *Runner) Overflows() uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.overflows
}

// Drain returns once every call that was queued before it has been made.
func (r *Runner) Drain() {
	r.mu.Lock()
	queues := slices.Collect(maps.Keys(r.busy))
	r.mu.Unlock()
	for _, q := range queues {
		q.drain()
	}
}

// A Queue is one room's calls. It is safe for concurrent use.
type Queue struct {
	runner  *Runner
	log     *slog.Logger
	running sync.Mutex // held while calls are made
	calls   []func()   // guarded by the runner's mu
}

// NewQueue returns a queue that reports panics to log.
func (r *Runner) NewQueue(log *slog.Logger) *Queue { return &Queue{runner: r, log: log} }

// Push queues a call and reports true, unless limit calls are waiting already.
func (q *Queue) Push(limit int, call func()) bool {
	r := q.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(q.calls) >= limit {
		r.overflows++
		return false
	}
	q.calls = append(q.calls, call)
	if _, busy := r.busy[q]; !busy {
		r.busy[q] = struct{}{}
		r.start(q.drain)
	}
	return true
}

func (q *Queue) drain() {
	q.running.Lock()
	defer q.running.Unlock()
	for calls := q.take(); len(calls) > 0; calls = q.take() {
		for _, call := range calls {
			Protect(q.log, call)
		}
	}
}

// take removes the waiting calls. If there are none, the queue is no longer busy.
func (q *Queue) take() []func() {
	q.runner.mu.Lock()
	defer q.runner.mu.Unlock()
	calls := q.calls
	q.calls = nil
	if len(calls) == 0 {
		delete(q.runner.busy, q)
	}
	return calls
}

// Protect runs the application's code and logs a panic in it, which would
// otherwise end every match on the relay.
func Protect(log *slog.Logger, f func()) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("a hook panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	f()
}
