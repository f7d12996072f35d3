package netsim

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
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
	up, err := readSlots(prefix + ".up")
	if err != nil {
		return nil, err
	}
	down, err := readSlots(prefix + ".down")
	if err != nil {
		return nil, err
	}
	return &Trace{prefix: prefix, up: up, down: down}, nil
}

// slots are the times, in order, of one direction's chances to send.
type slots []time.Duration

func readSlots(path string) (slots, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s, err := parseSlots(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func parseSlots(r io.Reader) (slots, error) {
	var s slots
	lines := bufio.NewScanner(r)
	n := 1
	for ; lines.Scan(); n++ {
		line, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\ufeff"), "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		ms, err := strconv.ParseUint(line, 10, 32)
		at := time.Duration(ms) * time.Millisecond
		switch {
		case err != nil:
			return nil, fmt.Errorf("line %d: %.40q is not a whole number of milliseconds", n, line)
		case len(s) > 0 && at < s.period():
			return nil, fmt.Errorf("line %d: %d is earlier than the line before; sort the file", n, ms)
		case len(s) == maxSlots:
			return nil, fmt.Errorf("more than %d lines; shorten the trace", maxSlots)
		}
		s = append(s, at)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", n, err)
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
