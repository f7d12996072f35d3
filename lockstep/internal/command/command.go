// Package command carries a seat's commands into frames, once each and in order.
// A Session keeps them in an Outbox until it has seen them confirmed, and the
// Sequencer keeps them in a Queue until a turn has room.
//
// Nothing is safe for concurrent use.
package command

import (
	"bytes"
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// MaxBacklog is the most bytes of one seat's commands that may wait, by their cost.
const MaxBacklog = 64 << 10

// A Queue is a seat's waiting commands, oldest first. The zero value is empty.
type Queue struct {
	commands []wire.Command
	cost     int
}

// Len returns the number of commands.
func (q *Queue) Len() int { return len(q.commands) }

// Overhead is about what it takes to hold a command, beside its bytes.
const Overhead = 56

// Memory returns about how many bytes the queue takes.
func (q *Queue) Memory() int { return q.cost + cap(q.commands)*Overhead }

// Add queues a copy of c, and reports whether there was room.
func (q *Queue) Add(c wire.Command) bool {
	if q.cost+c.Cost() > MaxBacklog {
		return false
	}
	c.Data = bytes.Clone(c.Data)
	q.commands = append(q.commands, c)
	q.cost += c.Cost()
	return true
}

// Take moves to dst the oldest commands whose costs fit in budget.
func (q *Queue) Take(dst []wire.Command, budget int) []wire.Command {
	n := 0
	for n < len(q.commands) && q.commands[n].Cost() <= budget {
		budget -= q.commands[n].Cost()
		n++
	}
	dst = append(dst, q.commands[:n]...)
	q.drop(n)
	return dst
}

func (q *Queue) drop(n int) {
	for _, c := range q.commands[:n] {
		q.cost -= c.Cost()
	}
	q.commands = slices.Delete(q.commands, 0, n)
}

// An Outbox counts a seat's confirmed commands. For a local seat it also keeps
// each command until it is confirmed, to send it again on a new connection. The
// zero value is empty.
type Outbox struct {
	confirmed int64
	queue     Queue
	sent      int   // from the front of the queue; only these have numbers
	next      int64 // the number for the next to be sent
}

// Add queues a copy of data, and reports whether there was room.
func (o *Outbox) Add(seat int, data []byte) bool {
	return o.queue.Add(wire.Command{Seat: seat, Data: data})
}

// Unsent returns the number of commands that have yet to be sent.
func (o *Outbox) Unsent() int { return o.queue.Len() - o.sent }

// Send numbers unsent commands and offers them to send, oldest first, until it has
// taken limit or refuses one.
func (o *Outbox) Send(limit int, send func(wire.Command) bool) {
	for range min(o.Unsent(), limit) {
		c := &o.queue.commands[o.sent]
		c.Number = o.next
		if !send(*c) {
			return
		}
		o.next++
		o.sent++
	}
}

// InFlight returns the commands that were sent and have not been seen confirmed.
// They are valid until the Outbox changes.
func (o *Outbox) InFlight() []wire.Command { return o.queue.commands[:o.sent] }

// Confirmed returns how many of the seat's commands the confirmed state holds.
func (o *Outbox) Confirmed() int64 { return o.confirmed }

// Confirm notes that the confirmed state holds the seat's first count commands.
func (o *Outbox) Confirm(count int64) {
	o.confirmed = count
	done := 0
	for done < o.sent && o.queue.commands[done].Number < count {
		done++
	}
	o.queue.drop(done)
	o.sent -= done
}

// Resend makes every queued command unsent. A Sequencer forgets a seat's waiting
// commands at each handshake. So once the turns up to the welcome have been run,
// those still queued are exactly the ones that it lacks.
func (o *Outbox) Resend() {
	o.sent = 0
	o.next = o.confirmed
}
