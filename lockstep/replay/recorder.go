package replay

import (
	"errors"
	"io"

	"github.com/stepwire/stepwire/lockstep"
)

// Recorder records the matches of one session, each to a file of its own. A
// failure stops that match's recording, and never the match.
type Recorder struct {
	game   string
	create func(lockstep.Setup) (io.WriteCloser, error)
	file   io.WriteCloser
	writer *Writer
	closed bool
	err    error
}

// Record adds recording to cfg, keeping the hooks that it has. Call it before
// lockstep.NewSession. The recorder calls create at the start of each match,
// and closes the file at the next start or in Close. Game goes into the [Header].
//
// The file is written from within Session.Update, about once a second. If the
// game's Step panics, the frames that led there are added and the file is closed
// before the panic goes on, so that the replay runs into the same crash.
func Record(cfg *lockstep.Config, game string, create func(lockstep.Setup) (io.WriteCloser, error)) *Recorder {
	r, hooks := &Recorder{game: game, create: create}, *cfg
	cfg.OnStart = func(setup lockstep.Setup) {
		r.start(setup)
		if hooks.OnStart != nil {
			hooks.OnStart(setup)
		}
	}
	cfg.OnConfirmed = func(f *lockstep.Frame, checksum uint64) {
		// The file stays open after the last frame, which a repair may yet revisit.
		if r.writer != nil {
			r.check(r.writer.WriteFrame(f, checksum))
		}
		if hooks.OnConfirmed != nil {
			hooks.OnConfirmed(f, checksum)
		}
	}
	cfg.OnNotice = func(n lockstep.Notice) {
		if r.writer != nil {
			r.notice(n)
		}
		if hooks.OnNotice != nil {
			hooks.OnNotice(n)
		}
	}
	return r
}

func (r *Recorder) notice(n lockstep.Notice) {
	switch n := n.(type) {
	case lockstep.Restored:
		r.check(r.writer.WriteState(n))
	case lockstep.Crashed:
		r.check(r.writer.writeCrash(n))
		r.writer = nil // so that the file gets no end mark
		r.finish()
	}
}

func (r *Recorder) start(setup lockstep.Setup) {
	if r.closed {
		return
	}
	r.finish()
	file, err := r.create(setup)
	if err == nil {
		r.file = file
		r.writer, err = NewWriter(file, Header{r.game, setup})
	}
	r.check(err)
}

// check keeps the first error, and leaves the file without its end mark.
func (r *Recorder) check(err error) {
	if err != nil {
		r.writer = nil
	}
	if r.err == nil {
		r.err = err
	}
}

func (r *Recorder) finish() {
	var err error
	if r.writer != nil {
		err = r.writer.Close()
	}
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	r.check(err)
	r.writer, r.file = nil, nil
}

// Err returns the first error so far.
func (r *Recorder) Err() error { return r.err }

// Close completes the current file, and returns the first error of all. Later
// matches are not recorded.
func (r *Recorder) Close() error {
	r.closed = true
	r.finish()
	return r.err
}
