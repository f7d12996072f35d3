package netsim

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"
)

const (
	slotBytes = 1500     // what one line of a trace lets through
	maxSlots  = 50 << 20 // over 10 minutes at 1 Gbit/s
)

// A Trace is the recorded capacity of a link's two directions, in the format of
// Mahimahi: each line is a time in milliseconds at which 1,500 bytes may leave,
// and the trace repeats after its last line. [ParseProfile] loads one. A Trace
// never changes, so links may share it.
type Trace struct {
	prefix   string
	up, down slots
}

// Duration returns how long it takes to play both directions through once.
func (t *Trace) Duration() time.Duration { return max(t.up.period(), t.down.period()) }

func loadTrace(prefix string) (*Trace, error) {
	if prefix == "" {
		return nil, errors.New("give the path of PREFIX.up and PREFIX.down without the ending")
	}
	up, err := parseFile(prefix+".up", parseSlots)
	if err != nil {
		return nil, err
	}
	down, err := parseFile(prefix+".down", parseSlots)
	if err != nil {
		return nil, err
	}
	return &Trace{prefix: prefix, up: up, down: down}, nil
}

// slots are the times, in order, of one direction's chances to send.
type slots []time.Duration

func parseSlots(r io.Reader) (slots, error) {
	var s slots
	err := eachLine(r, func(line string) error {
		ms, err := strconv.ParseUint(line, 10, 32)
		at := time.Duration(ms) * time.Millisecond
		switch {
		case err != nil:
			return fmt.Errorf("%.40q is not a whole number of milliseconds", line)
		case len(s) > 0 && at < s.period():
			return fmt.Errorf("%d is earlier than the line before; sort the file", ms)
		case len(s) == maxSlots:
			return fmt.Errorf("more than %d lines; shorten the trace", maxSlots)
		}
		s = append(s, at)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(s) == 0 || s.period() == 0 {
		return nil, errors.New("the trace has no length; it needs a time above 0")
	}
	return s, nil
}

func (s slots) period() time.Duration { return s[len(s)-1] }

// at returns the time of slot i of the endlessly repeated trace.
func (s slots) at(i int64) time.Duration {
	n := int64(len(s))
	return time.Duration(i/n*int64(s.period())) + s[i%n]
}

// first returns the first slot that is not before t.
func (s slots) first(t time.Duration) int64 {
	// A time on the seam belongs to the earlier lap, whose last slot is there.
	lap := int64(max(t-1, 0) / s.period())
	i, _ := slices.BinarySearch(s, t-time.Duration(lap*int64(s.period())))
	return lap*int64(len(s)) + int64(i)
}
