package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

// A recorder writes one match. The relay logs an error, and writes no more.
//
// A match that was rebuilt gets a new file, which starts with the frames of the
// earlier one and takes its place once it has caught up. The earlier file is not
// appended to: it may end in half a record, and a frozen relay may yet write to it.
type recorder struct {
	path  string
	setup lockstep.Setup
	quota *Quota // may be nil

	file     *os.File
	writer   *replay.Writer
	replaces *earlier // nil once it has, or if it must not
}

func (r *recorder) WriteFrame(f *lockstep.Frame) error {
	if r.writer == nil {
		if err := r.begin(f.Tick); err != nil {
			r.discard()
			return err
		}
	}
	if err := r.writer.WriteFrame(f, 0); err != nil {
		return err
	}
	if r.replaces != nil && f.Tick+1 >= r.replaces.end {
		return r.replace()
	}
	return nil
}

// begin starts the file, with any frames that were recorded before first.
func (r *recorder) begin(first lockstep.Tick) (err error) {
	before := findEarlier(r.path)
	r.file, err = create(r.path)
	if err != nil {
		return err
	}
	r.writer, err = replay.NewWriter(r.quota.meter(r.file), replay.Header{Setup: r.setup})
	if err != nil || before == nil {
		return err
	}
	if before.understood {
		r.replaces = before
	}
	return before.copyTo(r.writer, first)
}

// create makes the first of a match's files that does not exist.
func create(path string) (*os.File, error) {
	for n := 1; n <= maxFiles; n++ {
		file, err := os.OpenFile(nthFile(path, n), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
	return nil, fmt.Errorf("the match has %d files already, such as %s", maxFiles, path)
}

// discard removes a file that could not be begun, and so holds only copies.
func (r *recorder) discard() {
	if r.file != nil {
		r.file.Close()
		r.quota.release(r.file.Name())
		_ = os.Remove(r.file.Name()) // A leftover costs only space.
	}
	r.file = nil
	r.writer = nil
}

// replace puts the file in the place of the earlier one, once it is safely on disk.
func (r *recorder) replace() error {
	old := r.replaces.path
	r.replaces = nil
	if err := cmp.Or(r.writer.Flush(), r.file.Sync()); err != nil {
		return err
	}
	r.quota.release(old)
	_ = os.Rename(r.file.Name(), old) // Where an open file cannot be renamed, the match keeps both.
	return nil
}

func (r *recorder) Close() error {
	if r.writer == nil {
		return nil
	}
	return cmp.Or(r.writer.Close(), r.file.Close())
}
