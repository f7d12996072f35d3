// Package record saves a relay's matches as replay files.
package record

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
	"github.com/stepwire/stepwire/relay"
)

// Dir is the path of a directory of replays.
type Dir string

// Open creates the directory if need be, and makes sure that it is writable.
func Open(path string) (Dir, error) {
	err := os.MkdirAll(path, 0o750)
	if err == nil {
		var probe *os.File
		probe, err = os.CreateTemp(path, ".new-")
		if err == nil {
			err = cmp.Or(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", path, keyfile.Cause(err))
	}
	return Dir(path), nil
}

// Record is the hook for relay.Options.
func (d Dir) Record(room string, setup lockstep.Setup) relay.Recorder {
	return &recorder{path: filepath.Join(string(d), fileName(room, setup)), setup: setup}
}

// fileName is the same on every relay that hosts the match, and tells matches
// apart by their random seeds. Players name rooms, so only letters and digits
// get through, and few enough for any file system.
func fileName(room string, setup lockstep.Setup) string {
	safe := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, room)
	return fmt.Sprintf("%.48s-%d-%016x.replay", safe, setup.Match, setup.Seed)
}

// recorder writes one match. The relay logs an error, and writes no more.
type recorder struct {
	path   string
	setup  lockstep.Setup
	file   *os.File
	writer *replay.Writer
}

func (r *recorder) WriteFrame(f *lockstep.Frame) error {
	if r.writer == nil {
		if err := r.begin(f.Tick); err != nil {
			return err
		}
	}
	return r.writer.WriteFrame(f, 0)
}

// begin starts the file. A match that was rebuilt after a crash keeps the
// frames that were recorded before first, so that it still plays from tick 0.
func (r *recorder) begin(first lockstep.Tick) (err error) {
	// Moved aside rather than appended to: it may end in half a record, and a
	// frozen relay may yet write to it.
	earlier := r.path + ".earlier"
	rebuilt := os.Rename(r.path, earlier) == nil
	r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	r.writer, err = replay.NewWriter(r.file, replay.Header{Setup: r.setup})
	if err != nil || !rebuilt {
		return err
	}
	if err := r.copyFrames(earlier, first); err != nil {
		return err
	}
	return os.Remove(earlier)
}

// copyFrames copies the sound frames of another file, up to a tick.
func (r *recorder) copyFrames(path string, until lockstep.Tick) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := replay.NewReader(file)
	for err == nil {
		var entry replay.Entry
		entry, err = reader.Next()
		if entry.Frame != nil && entry.Frame.Tick < until {
			err = r.writer.WriteFrame(entry.Frame, 0)
		}
	}
	return r.writer.Flush() // It repeats a write's error. A read's is where the crash cut the file.
}

func (r *recorder) Close() (err error) {
	if r.writer != nil {
		err = r.writer.Close()
	}
	if r.file != nil {
		err = cmp.Or(err, r.file.Close())
	}
	return err
}
