// Package record saves a relay's matches as replay files. It never removes a frame
// from the disk until another file holds that tick.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// ErrDisk means that a directory's disk is full or read-only.
var ErrDisk = errors.New("the disk takes no replays")

// Dir is the path of a directory of replays.
type Dir string

// Open creates the directory if need be, and makes sure that it is writable. If only
// the disk is at fault, which may pass, it returns the directory with an [ErrDisk].
func Open(path string) (Dir, error) {
	err := os.MkdirAll(path, 0o750)
	if err == nil {
		var probe *os.File
		probe, err = os.CreateTemp(path, ".new-")
		if err == nil {
			err = cmp.Or(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS) {
		if _, missing := os.Stat(path); missing == nil {
			return Dir(path), fmt.Errorf("%w for %s: %w", ErrDisk, path, keyfile.Cause(err))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot write to %s: %w", path, keyfile.Cause(err))
	}
	return Dir(path), nil
}

// Record is the hook for relay.Options.
func (d Dir) Record(room string, setup lockstep.Setup) relay.Recorder {
	return d.recorder(room, setup, nil)
}

func (d Dir) recorder(room string, setup lockstep.Setup, quota *Quota) *recorder {
	return &recorder{path: filepath.Join(string(d), fileName(room, setup)), setup: setup, quota: quota}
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
