package relay

import (
	"log/slog"
	"sync/atomic"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/hooks"
)

// How many of a room's calls may be waiting for a slow hook when another joins
// them. The limits rise, so that a backlog of frames never costs a result, and
// neither costs a recorder its Close.
const (
	frameBacklog  = 1 << 14 // over four minutes at 60 ticks a second
	resultBacklog = 2 * frameBacklog
	closeBacklog  = 3 * frameBacklog
)

// backlogToShed is the bytes of frames that are not worth a recording, however short memory is.
const backlogToShed = 256 << 10

// matchHooks follow one room's matches, and tell Options.Record and Options.OnEnd
// about them. The room's lock guards them.
type matchHooks struct {
	room   string
	opts   *Options
	log    *slog.Logger
	totals *totals
	queue  *hooks.Queue

	setup     lockstep.Setup // of the latest match to start in this epoch
	reported  uint64         // the number of the latest match whose end was reported
	recording *recording     // nil unless frames are being recorded
	backlog   atomic.Int64   // bytes in the frames that wait for a Recorder
}

func (m *matchHooks) hasStarted() bool { return m.setup.Match != 0 }

func (m *matchHooks) started(setup lockstep.Setup) {
	m.setup = setup
	if setup.Match <= m.reported {
		return // a sleeper has opened the room again, and only the match's end is back
	}
	m.log.Info("match started", "match", setup.Match)
	m.totals.add(func(s *Stats) { s.MatchesStarted++ })
	m.stopRecording()
	if m.opts.Record == nil {
		return
	}
	rec := &recording{log: m.log, totals: m.totals}
	if m.queue.Push(frameBacklog, func() { rec.recorder = m.opts.Record(m.room, setup) }) {
		m.recording = rec
	}
}

func (m *matchHooks) confirmed(f *lockstep.Frame) {
	rec := m.recording
	if rec == nil {
		return
	}
	frame, size := f.Clone(), frameMemory(f)
	queued := m.queue.Push(frameBacklog, func() {
		m.backlog.Add(-size)
		rec.write(frame)
	})
	if !queued {
		m.log.Error("recording stopped: the recorder cannot keep up", "tick", f.Tick)
		m.stopRecording()
		return
	}
	m.backlog.Add(size)
}

// frameMemory returns about how many bytes a copy of f takes.
func frameMemory(f *lockstep.Frame) int64 {
	const frameOverhead, partOverhead = 200, 32
	size := frameOverhead + (len(f.Inputs)+len(f.Commands))*partOverhead
	for _, input := range f.Inputs {
		size += len(input.Data)
	}
	for _, c := range f.Commands {
		size += len(c.Data)
	}
	return int64(size)
}

func (m *matchHooks) backlogBytes() int { return int(m.backlog.Load()) }

// shedBacklog stops a recording whose frames are piling up, when memory is short.
func (m *matchHooks) shedBacklog() {
	if m.recording != nil && m.backlogBytes() > backlogToShed {
		m.log.Error("recording stopped: there is no memory for the frames that wait for the recorder")
		m.totals.add(func(s *Stats) { s.RecorderErrors++ })
		m.stopRecording()
	}
}

func (m *matchHooks) ended(outcome lockstep.Outcome, players []string) {
	if outcome.Setup.Match <= m.reported {
		return
	}
	m.reported = outcome.Setup.Match
	m.log.Info("match ended", "match", outcome.Setup.Match, "ticks", outcome.Ticks)
	m.totals.add(func(s *Stats) { s.MatchesEnded++ })
	m.stopRecording()
	if m.opts.OnEnd == nil {
		return
	}
	if !m.queue.Push(resultBacklog, func() { m.opts.OnEnd(Outcome{Room: m.room, Players: players, Outcome: outcome}) }) {
		m.log.Error("result lost: the hooks cannot keep up", "match", outcome.Setup.Match)
	}
}

func (m *matchHooks) stopRecording() {
	if m.recording != nil {
		m.queue.Push(closeBacklog, m.recording.close)
		m.recording = nil
	}
}

// A recording is one match's Recorder. Only the hook queue's calls touch it.
type recording struct {
	log      *slog.Logger
	totals   *totals
	recorder Recorder // nil if the application gave none, and once it is closed
}

func (r *recording) write(f *lockstep.Frame) {
	if r.recorder == nil {
		return
	}
	if err := r.recorder.WriteFrame(f); err != nil {
		r.log.Error("recording stopped", "error", err)
		r.totals.add(func(s *Stats) { s.RecorderErrors++ })
		_ = r.release() // which most likely fails in the same way
	}
}

func (r *recording) close() {
	if err := r.release(); err != nil {
		r.log.Error("recording not closed", "error", err)
		r.totals.add(func(s *Stats) { s.RecorderErrors++ })
	}
}

func (r *recording) release() error {
	recorder := r.recorder
	if recorder == nil {
		return nil
	}
	r.recorder = nil // first, in case Close panics
	return recorder.Close()
}
