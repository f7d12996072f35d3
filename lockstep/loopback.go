package lockstep

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
)

// A loopback is a Transport to a Sequencer in the same process.
type loopback struct {
	member   *Member
	up, down link.Pipe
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

// readLoopbacks takes in what the loopbacks have sent, and closes those whose
// members have gone.
func (q *Sequencer) readLoopbacks() {
	if len(q.loopbacks) == 0 {
		return
	}
	q.loopbacks = slices.DeleteFunc(q.loopbacks, func(l *loopback) bool {
		l.up.Drain(func(channel uint8, msg []byte) { q.receive(l.member, channel, msg) })
		if l.member.gone() {
			l.up.Close()
			l.down.Close()
		}
		return l.member.gone()
	})
	if len(q.loopbacks) > 0 {
		q.wakeAt(q.now + q.base.Duration(1)/2)
	}
}

func (l *loopback) Send(channel uint8, msg []byte) error {
	err := l.up.Send(channel, msg)
	if errors.Is(err, link.ErrFull) {
		return ErrBacklog
	}
	return err
}

func (l *loopback) SendUnreliable(channel uint8, msg []byte) error { return l.Send(channel, msg) }

// Flush has nothing to do: the Sequencer reads in its next Advance.
func (l *loopback) Flush() {}

func (l *loopback) Poll(handle func(channel uint8, msg []byte)) error {
	if closed := l.down.Drain(handle); closed {
		return io.ErrClosedPipe
	}
	return nil
}
