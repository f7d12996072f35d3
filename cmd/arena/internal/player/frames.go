package player

import (
	"bufio"
	"encoding/hex"
	"io"
	"strconv"

	"github.com/stepwire/stepwire/lockstep"
)

// FrameLog writes frames as text, one a line: the tick, then a hex field for
// each seat, with '*' after a forced input and '-' in place of an absent one.
// It is not safe for concurrent use.
type FrameLog struct{ out *bufio.Writer }

// NewFrameLog returns a log that writes to w, or to nowhere if w is nil.
func NewFrameLog(w io.Writer) *FrameLog {
	if w == nil {
		w = io.Discard
	}
	return &FrameLog{bufio.NewWriter(w)}
}

// Add buffers a frame. An error waits for [FrameLog.Flush].
func (l *FrameLog) Add(f *lockstep.Frame) {
	line := strconv.AppendInt(l.out.AvailableBuffer(), int64(f.Tick), 10)
	for _, in := range f.Inputs {
		line = append(line, ' ')
		switch in.Status {
		case lockstep.Absent:
			line = append(line, '-')
		case lockstep.Forced:
			line = append(hex.AppendEncode(line, in.Data), '*')
		default:
			line = hex.AppendEncode(line, in.Data)
		}
	}
	_, _ = l.out.Write(append(line, '\n')) // a bufio.Writer keeps its first error
}

// Flush writes what is buffered, and returns the first error so far.
func (l *FrameLog) Flush() error { return l.out.Flush() }
