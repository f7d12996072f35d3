package lockstep

import (
	"io"
	"slices"
	"sync"
	"time"
)

// maxPipeBytes is how much may wait in one direction of a Loopback.
const maxPipeBytes = 8 << 20

// A Loopback is a Transport to a Sequencer in the same process: for a Referee
// that runs the game on a server, or for a player who hosts. It is safe to use
// while another goroutine is using the Sequencer.
type Loopback struct {
	member   *Member
	up, down pipe
}

// Loopback attaches a member without a network. While it is attached, Advance
// asks to be called at least twice a tick, to read what it has sent.
func (q *Sequencer) Loopback(now time.Time, a Attachment) (*Loopback, error) {
	l := new(Loopback)
	m, err := q.Attach(now, &l.down, a)
	if err != nil {
		return nil, err
	}
	l.member = m
	q.loopbacks = append(q.loopbacks, l)
	return l, nil
}

func (q *Sequencer) drainLoopbacks() {
	q.loopbacks = slices.DeleteFunc(q.loopbacks, func(l *Loopback) bool {
		if l.up.drain(func(channel uint8, msg []byte) { q.receive(l.member, channel, msg) }) != nil {
			q.detach(l.member)
		}
		if l.member.gone {
			l.Close()
		}
		return l.member.gone
	})
	if len(q.loopbacks) > 0 {
		q.reached(q.now + q.base.duration(1)/2)
	}
}

// Member returns the Sequencer's side of the Loopback.
func (l *Loopback) Member() *Member { return l.member }

// Send implements Transport.
func (l *Loopback) Send(channel uint8, msg []byte) error { return l.up.Send(channel, msg) }

// SendUnreliable implements Transport.
func (l *Loopback) SendUnreliable(channel uint8, msg []byte) error { return l.up.Send(channel, msg) }

// Flush implements Transport. The Sequencer reads in its next Advance.
func (l *Loopback) Flush() {}

// Poll implements Transport. It returns io.ErrClosedPipe once either side has
// closed and all has been read. Only one goroutine may call it.
func (l *Loopback) Poll(handle func(channel uint8, msg []byte)) error { return l.down.drain(handle) }

// Close detaches the member in the Sequencer's next Advance.
func (l *Loopback) Close() {
	l.up.close()
	l.down.close()
}

// A pipe is a bounded queue of messages, with two buffers so that the reader
// works outside the lock.
type pipe struct {
	mu      sync.Mutex
	writing batch
	closed  bool

	reading batch
}

type batch struct {
	data []byte // each message after its channel
	ends []int
}

func (p *pipe) Send(channel uint8, msg []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return io.ErrClosedPipe
	}
	if len(p.writing.data)+len(msg) > maxPipeBytes {
		return ErrBacklog
	}
	p.writing.data = append(append(p.writing.data, channel), msg...)
	p.writing.ends = append(p.writing.ends, len(p.writing.data))
	return nil
}

func (p *pipe) SendUnreliable(channel uint8, msg []byte) error { return p.Send(channel, msg) }

func (p *pipe) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
}

func (p *pipe) drain(handle func(channel uint8, msg []byte)) error {
	p.mu.Lock()
	p.reading, p.writing = p.writing, batch{p.reading.data[:0], p.reading.ends[:0]}
	closed := p.closed
	p.mu.Unlock()

	start := 0
	for _, end := range p.reading.ends {
		handle(p.reading.data[start], p.reading.data[start+1:end])
		start = end
	}
	if closed {
		return io.ErrClosedPipe
	}
	return nil
}
