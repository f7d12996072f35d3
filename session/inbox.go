package session

import (
	"time"

	"github.com/stepwire/stepwire/ack"
)

const (
	// maxUnread limits a Conn's unread unreliable messages; the oldest is shed.
	// Unread reliable ones are limited by the credit that they hold.
	maxUnread = 4096
	maxSpare  = 256 // entries kept for reuse

	noCredit = -1 // an unreliable message holds none; an empty reliable one holds 0
)

// An entry is a message that waits to be read.
type entry struct {
	next    *entry
	order   uint64
	channel uint8
	credit  int // what it holds of the sender's credit, or noCredit
	data    []byte
}

type entryQueue struct {
	head, tail *entry
	len        int
}

func (q *entryQueue) push(m *entry) {
	m.next = nil
	if q.head == nil {
		q.head = m
	} else {
		q.tail.next = m
	}
	q.tail = m
	q.len++
}

func (q *entryQueue) pop() *entry {
	m := q.head
	if m != nil {
		q.head = m.next
		q.len--
	}
	return m
}

// A loginOutcome is what a [Conn]'s user is told of its login.
type loginOutcome uint8

const (
	outcomePending loginOutcome = iota
	outcomeAdmitted
	outcomeFailed
)

// An inbox is the handler behind a [Conn]: it keeps messages until they are
// read. The group's lock guards it.
type inbox struct {
	p       *Peer
	ready   chan struct{}
	done    chan struct{}
	arrived chan struct{}
	outcome loginOutcome // fixed before ready is closed

	order     uint64
	kept      entryQueue // reliable and newest-wins messages, which are never shed
	sheddable entryQueue
	newest    map[uint8]*entry // those in kept, by channel
	spare     entryQueue
	shed      uint64

	waiters waiters
}

func newInbox(p *Peer) *inbox {
	p.ended = make(chan struct{})
	return &inbox{
		p: p, ready: make(chan struct{}), done: make(chan struct{}), arrived: make(chan struct{}, 1),
		newest: map[uint8]*entry{},
	}
}

func (in *inbox) deliver(_ time.Time, _ *Peer, msg ack.Message) (held bool) {
	if m := in.newest[msg.Channel]; m != nil && msg.Delivery == ack.Newest {
		m.data = append(m.data[:0], msg.Data...)
		return false
	}
	m := in.spare.pop()
	if m == nil {
		m = new(entry)
	}
	in.order++
	*m = entry{order: in.order, channel: msg.Channel, credit: noCredit, data: append(m.data[:0], msg.Data...)}
	switch msg.Delivery {
	case ack.Unreliable:
		if in.sheddable.len == maxUnread {
			in.recycle(in.sheddable.pop())
			in.shed++
		}
		in.sheddable.push(m)
	case ack.Newest:
		in.newest[msg.Channel] = m
		in.kept.push(m)
	default:
		m.credit = len(msg.Data)
		in.kept.push(m)
	}
	return m.credit != noCredit
}

// take returns the entry that arrived first, or nil.
func (in *inbox) take() *entry {
	if first := in.sheddable.head; first != nil && (in.kept.head == nil || first.order < in.kept.head.order) {
		return in.sheddable.pop()
	}
	m := in.kept.pop()
	if m != nil && m.credit == noCredit {
		delete(in.newest, m.channel)
	}
	return m
}

func (in *inbox) takeAll() (all entryQueue) {
	for m := in.take(); m != nil; m = in.take() {
		all.push(m)
	}
	return all
}

// recycle returns an entry's credit to the sender, and keeps its memory.
func (in *inbox) recycle(m *entry) {
	if m.credit != noCredit && in.p.stage != stageEnded {
		in.p.ack.Release(m.credit)
		in.p.requestUpdate()
	}
	if in.spare.len < maxSpare && cap(m.data) <= 2*MaxUnreliable {
		in.spare.push(m)
	}
}

func (in *inbox) Wake(time.Time) time.Time {
	if in.p.ready() {
		in.decide(outcomeAdmitted)
	}
	in.waiters.retry()
	if in.kept.len+in.sheddable.len > 0 {
		select {
		case in.arrived <- struct{}{}:
		default:
		}
	}
	return time.Time{}
}

func (in *inbox) Leave(_ time.Time, p *Peer, _ error) {
	if p.ready() {
		in.decide(outcomeAdmitted)
	} else {
		in.decide(outcomeFailed)
	}
	close(in.done)
	if p.dialer != nil {
		p.e.drain() // a client has this one connection
	}
}

// decide settles the outcome, unless it is settled.
func (in *inbox) decide(outcome loginOutcome) {
	if in.outcome == outcomePending {
		in.outcome = outcome
		close(in.ready)
	}
}
