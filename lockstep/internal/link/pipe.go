package link

import (
	"errors"
	"io"
	"sync"
)

// MaxPipeBytes is how much may wait in a Pipe.
const MaxPipeBytes = 8 << 20

// ErrFull refuses a message that does not fit in a Pipe.
var ErrFull = errors.New("the pipe is full")

// A Pipe is a Conn to a reader in the same process. Any goroutine may send, and
// one may Drain. It has two buffers, so that the reader works outside the lock.
// The zero value is ready.
type Pipe struct {
	mu      sync.Mutex
	writing batch
	closed  bool

	reading batch
}

type batch struct {
	data []byte // each message after its channel
	ends []int
}

// Send queues a copy of msg. Its error is ErrFull or io.ErrClosedPipe.
func (p *Pipe) Send(channel uint8, msg []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return io.ErrClosedPipe
	}
	if len(p.writing.data)+len(msg) > MaxPipeBytes {
		return ErrFull
	}
	p.writing.data = append(append(p.writing.data, channel), msg...)
	p.writing.ends = append(p.writing.ends, len(p.writing.data))
	return nil
}

// SendUnreliable is Send, since a pipe loses nothing.
func (p *Pipe) SendUnreliable(channel uint8, msg []byte) error { return p.Send(channel, msg) }

// Close refuses further messages. Those that are waiting can still be drained.
func (p *Pipe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
}

// Empty reports whether no message waits.
func (p *Pipe) Empty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.writing.ends) == 0
}

// Drain hands over all that waits, and reports whether no more will come. A
// message is valid during the call of handle.
func (p *Pipe) Drain(handle func(channel uint8, msg []byte)) (closed bool) {
	p.mu.Lock()
	p.reading, p.writing = p.writing, batch{p.reading.data[:0], p.reading.ends[:0]}
	closed = p.closed
	p.mu.Unlock()

	start := 0
	for _, end := range p.reading.ends {
		handle(p.reading.data[start], p.reading.data[start+1:end])
		start = end
	}
	return closed
}
