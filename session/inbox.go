package session

import (
	"time"

	"github.com/stepwire/stepwire/ack"
)

const (
	// maxUnread limits a Conn's unread unreliable messages; the oldest is shed.
	// Unread reliable ones are limited by the credit that they hold.
	maxUnread = 4096
	maxSpare  = 256 // letters kept for reuse
)

// A letter is a message that waits to be read.
type letter struct {
	next    *letter
	order   uint64
	channel uint8
	credit  int // its size if it holds credit, or else -1
	data    []byte
}

type letterQueue struct {
	head, tail *letter
	len        int
}

func (q *letterQueue) push(l *letter) {
	if l.next = nil; q.head == nil {
		q.head = l
	} else {
		q.tail.next = l
	}
	q.tail = l
	q.len++
}

func (q *letterQueue) pop() *letter {
	l := q.head
	if l != nil {
		q.head = l.next
		q.len--
	}
	return l
}

// An inbox is the handler behind a [Conn]: it keeps messages until they are
// read. The group's lock guards it.
type inbox struct {
	p        *Peer
	ready    chan struct{}
	done     chan struct{}
	arrived  chan struct{}
	decided  bool // ready is closed
	admitted bool // fixed before ready is closed

	order     uint64
	kept      letterQueue // reliable and newest-wins messages, which are never shed
	sheddable letterQueue
	newest    map[uint8]*letter // those in kept, by channel
	spare     letterQueue
	shed      uint64
}

func newInbox(p *Peer) *inbox {
	p.ended = make(chan struct{})
	return &inbox{
		p: p, ready: make(chan struct{}), done: make(chan struct{}), arrived: make(chan struct{}, 1),
		newest: map[uint8]*letter{},
	}
}

func (in *inbox) deliver(_ time.Time, _ *Peer, m ack.Message) (held bool) {
	if l := in.newest[m.Channel]; l != nil && m.Delivery == ack.Newest {
		l.data = append(l.data[:0], m.Data...)
		return false
	}
	l := in.spare.pop()
	if l == nil {
		l = new(letter)
	}
	in.order++
	*l = letter{order: in.order, channel: m.Channel, credit: -1, data: append(l.data[:0], m.Data...)}
	switch m.Delivery {
	case ack.Unreliable:
		if in.sheddable.len == maxUnread {
			in.recycle(in.sheddable.pop())
			in.shed++
		}
		in.sheddable.push(l)
	case ack.Newest:
		in.newest[m.Channel] = l
		in.kept.push(l)
	default:
		l.credit = len(m.Data)
		in.kept.push(l)
	}
	return l.credit >= 0
}

// take returns the letter that arrived first, or nil.
func (in *inbox) take() *letter {
	if first := in.sheddable.head; first != nil && (in.kept.head == nil || first.order < in.kept.head.order) {
		return in.sheddable.pop()
	}
	l := in.kept.pop()
	if l != nil && l.credit < 0 {
		delete(in.newest, l.channel)
	}
	return l
}

func (in *inbox) takeAll() (all letterQueue) {
	for l := in.take(); l != nil; l = in.take() {
		all.push(l)
	}
	return all
}

// recycle returns a letter's credit to the sender, and keeps its memory.
func (in *inbox) recycle(l *letter) {
	if l.credit >= 0 && in.p.stage != stageEnded {
		in.p.ack.Release(l.credit)
		in.p.touch()
	}
	if in.spare.len < maxSpare && cap(l.data) <= 2*MaxUnreliable {
		in.spare.push(l)
	}
}

func (in *inbox) Wake(time.Time) time.Time {
	if in.p.ready() {
		in.decide()
	}
	if in.kept.len+in.sheddable.len > 0 {
		select {
		case in.arrived <- struct{}{}:
		default:
		}
	}
	return time.Time{}
}

func (in *inbox) Leave(_ time.Time, p *Peer, _ error) {
	in.decide()
	close(in.done)
	if p.dialer != nil {
		p.e.drain() // a client has this one connection
	}
}

func (in *inbox) decide() {
	if !in.decided {
		in.decided, in.admitted = true, in.p.ready()
		close(in.ready)
	}
}
