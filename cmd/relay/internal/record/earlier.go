package record

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/replay"
)

// maxFiles is the most files that one match may have.
const maxFiles = 100

// nthFile returns a match's nth file: NAME.replay, NAME.2.replay, and so on.
func nthFile(path string, n int) string {
	if n == 1 {
		return path
	}
	return fmt.Sprintf("%s.%d.replay", strings.TrimSuffix(path, ".replay"), n)
}

// An earlier file holds what was recorded of a match before its room was rebuilt.
type earlier struct {
	path string
	end  lockstep.Tick // after its last frame that can be read
	// understood is false if it may hold more than those frames, because it is
	// damaged or from a later release. Such a file is never replaced.
	understood bool
}

// findEarlier returns the file of a match that reaches furthest, or nil.
func findEarlier(path string) (best *earlier) {
	for n := 1; n <= maxFiles; n++ {
		e := &earlier{path: nthFile(path, n)}
		err := e.read(func(f *lockstep.Frame) error {
			e.end = f.Tick + 1
			return nil
		})
		e.understood = errors.Is(err, io.EOF) || errors.Is(err, replay.ErrCut)
		if !e.understood && e.end == 0 {
			continue
		}
		if best == nil || e.end > best.end || e.end == best.end && !best.understood {
			best = e
		}
	}
	return best
}

// read passes each frame to use, and returns the error that ended that.
func (e *earlier) read(use func(*lockstep.Frame) error) error {
	file, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := replay.NewReader(file)
	if err != nil {
		return err
	}
	for {
		entry, err := reader.Next()
		if err != nil {
			return err
		}
		if entry.Frame == nil {
			return errors.New("the file holds a state, which no relay writes")
		}
		if err := use(entry.Frame); err != nil {
			return err
		}
	}
}

// copyTo copies the frames before a tick.
func (e *earlier) copyTo(w *replay.Writer, until lockstep.Tick) error {
	var copied lockstep.Tick
	err := e.read(func(f *lockstep.Frame) error {
		copied = f.Tick + 1
		if f.Tick >= until {
			return nil
		}
		return w.WriteFrame(f, 0)
	})
	if copied < e.end {
		return err
	}
	return w.Flush()
}
