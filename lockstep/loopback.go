package lockstep

import (
	"io"
	"slices"
	"sync"
	"time"
)

// maxPipeBytes is how much may wait in one direction of a loopback.
const maxPipeBytes = 8 << 20

// A loopback is a Transport to a Sequencer in the same process.
type loopback struct {
	member   *Member
	up, down pipe
}

// Loopback is Attach without a network: for a player who hosts, or for a
// Referee. While the member is attached, Advance asks to be called at least
// twice a tick, to read what it has sent.
//
// The Transport's Session may run on another goroutine than the Sequencer. Once
// the member is detached, its Poll returns io.ErrClosedPipe.
func (q *Sequencer) Loopback(now time.Time, a Attachment) (Transport, *Member, error) {
	l := new(loopback)
	m, err := q.Attach(now, &l.down, a)
	if err != nil {
		return nil, nil, err
	}
	l.member = m
	q.loopbacks = append(q.loopbacks, l)
	return l, m, nil
}

func (q *Sequencer) drainLoopbacks() {
	q.loopbacks = slices.DeleteFunc(q.loopbacks, func(l *loopback) bool {
		l.up.drain(func(channel uint8, msg []byte) { q.receive(l.member, channel, msg) })
		if l.member.gone {
			l.up.close()
			l.down.close()
		}
		return l.member.gone
	})
	if len(q.loopbacks) > 0 {
		q.reached(q.now + q.base.duration(1)/2)
	}
}

func (l *loopback) Send(channel uint8, msg []byte) error { return l.up.Send(channel, msg) }

func (l *loopback) SendUnreliable(channel uint8, msg []byte) error { return l.up.Send(channel, msg) }

// Flush has nothing to do: the Sequencer reads in its next Advance.
func (l *loopback) Flush() {}

func (l *loopback) Poll(handle func(channel uint8, msg []byte)) error {
	if closed := l.down.drain(handle); closed {
		return io.ErrClosedPipe
	}
	return nil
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

// drain hands over all that waits, and reports whether no more will come.
func (p *pipe) drain(handle func(channel uint8, msg []byte)) (closed bool) {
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
