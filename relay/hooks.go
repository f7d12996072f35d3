package relay

import (
	"runtime/debug"
	"slices"
	"sync"

	"github.com/stepwire/stepwire/lockstep"
)

// maxHookCalls bounds the calls that wait for a slow hook: over four minutes of
// frames at 60 ticks a second.
const maxHookCalls = 1 << 14

// A hookQueue carries a room's calls to the application out of the room's lock,
// and makes them in order.
type hookQueue struct {
	room    *room
	running sync.Mutex // held while calls are made

	calls []func() // guarded by the server's mu
}

// push queues a call, unless there are limit calls already.
func (q *hookQueue) push(limit int, call func()) bool {
	s := q.room.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(q.calls) >= limit {
		s.totals.HookOverflows++
		return false
	}
	q.calls = append(q.calls, call)
	if _, busy := s.hooks[q]; !busy {
		s.hooks[q] = struct{}{}
		s.listener.AfterFunc(0, q.drain)
	}
	return true
}

// drain returns once every call has been made.
func (q *hookQueue) drain() {
	q.running.Lock()
	defer q.running.Unlock()
	for s := q.room.server; ; {
		s.mu.Lock()
		calls := q.calls
		if q.calls = nil; len(calls) == 0 {
			delete(s.hooks, q)
		}
		s.mu.Unlock()
		if len(calls) == 0 {
			return
		}
		for _, call := range calls {
			q.room.protect(call)
		}
	}
}

// protect runs the application's code, so that a panic in one room's hook does
// not end every other match.
func (r *room) protect(f func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.log.Error("a hook panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	f()
}

// A recording is the hook queue's own.
type recording struct{ recorder Recorder }

func (r *room) matchStarted(setup lockstep.Setup) {
	r.setup = setup
	r.log.Info("match started", "match", setup.Match)
	r.server.count(func(s *Stats) { s.MatchesStarted++ })
	r.stopRecording()
	if open := r.server.opts.Record; open != nil {
		rec := &recording{}
		if r.hooks.push(maxHookCalls, func() { rec.recorder = open(r.name, setup) }) {
			r.recording = rec
		}
	}
}

func (r *room) record(f *lockstep.Frame) {
	rec := r.recording
	if rec == nil {
		return
	}
	f = f.Clone()
	write := func() {
		if rec.recorder == nil {
			return
		}
		if err := rec.recorder.WriteFrame(f); err != nil {
			r.log.Error("recording stopped", "error", err)
			r.closeRecorder(rec)
		}
	}
	if !r.hooks.push(maxHookCalls, write) {
		r.log.Error("recording stopped: the recorder cannot keep up", "tick", f.Tick)
		r.stopRecording()
	}
}

// stopRecording and matchEnded have a higher limit, so that a backlog of frames
// never costs a close or a result.
func (r *room) stopRecording() {
	if rec := r.recording; rec != nil {
		r.recording = nil
		r.hooks.push(3*maxHookCalls, func() { r.closeRecorder(rec) })
	}
}

func (r *room) closeRecorder(rec *recording) {
	if recorder := rec.recorder; recorder != nil {
		rec.recorder = nil
		if err := recorder.Close(); err != nil {
			r.log.Error("recording not closed", "error", err)
		}
	}
}

func (r *room) matchEnded(outcome lockstep.Outcome) {
	r.log.Info("match ended", "match", outcome.Setup.Match, "ticks", outcome.Ticks)
	r.server.count(func(s *Stats) { s.MatchesEnded++ })
	r.stopRecording()
	if onEnd := r.server.opts.OnEnd; onEnd != nil {
		result := Outcome{Room: r.name, Players: slices.Clone(r.roster.players), Outcome: outcome}
		if !r.hooks.push(2*maxHookCalls, func() { onEnd(result) }) {
			r.log.Error("result lost: the hooks cannot keep up", "match", outcome.Setup.Match)
		}
	}
}
