// Package logpipe keeps a log's reader from holding up its writers. A relay logs
// under its rooms' locks, so a pipe that nobody drains would stop every match.
package logpipe

import (
	"io"
	"sync/atomic"
	"time"
)

const (
	maxLines = 1 << 14
	maxBytes = 1 << 20
	// flushTime is short because players wait for a relay that is stopping.
	flushTime = 200 * time.Millisecond
)

// A Pipe takes whole lines and never blocks. It drops and counts those that it has
// no space for, or cannot write. It is safe for concurrent use.
type Pipe struct {
	lines   chan []byte // nil asks Run to return
	queued  atomic.Int64
	dropped atomic.Uint64
	done    chan struct{}
}

// New returns a pipe that holds its lines until it is [Pipe.Run].
func New() *Pipe { return &Pipe{lines: make(chan []byte, maxLines), done: make(chan struct{})} }

// Write queues one line. It never fails.
func (p *Pipe) Write(line []byte) (int, error) {
	size := int64(len(line))
	if p.queued.Add(size) <= maxBytes {
		select {
		case p.lines <- append([]byte{}, line...):
			return len(line), nil
		default:
		}
	}
	p.queued.Add(-size)
	p.dropped.Add(1)
	return len(line), nil
}

// Dropped returns how many lines have been lost.
func (p *Pipe) Dropped() uint64 { return p.dropped.Load() }

// Run writes the lines to out until [Pipe.Close]. Whenever out has caught up after
// some were lost, it tells report how many.
func (p *Pipe) Run(out io.Writer, report func(lost uint64)) {
	defer close(p.done)
	var reported uint64
	for line := <-p.lines; line != nil; line = <-p.lines {
		_, err := out.Write(line)
		p.queued.Add(-int64(len(line)))
		if err != nil {
			p.dropped.Add(1)
		} else if dropped := p.Dropped(); dropped > reported && len(p.lines) == 0 {
			report(dropped - reported)
			reported = dropped
		}
	}
}

// Close gives the queued lines a moment to be written.
func (p *Pipe) Close() {
	timeout := time.After(flushTime)
	select {
	case p.lines <- nil:
	case <-timeout:
		return
	}
	select {
	case <-p.done:
	case <-timeout:
	}
}
