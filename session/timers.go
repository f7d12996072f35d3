package session

import (
	"container/heap"
	"time"
)

// A timer is the next deadline of a connection or, without one, of a group's
// handler. The endpoint's lock guards it.
type timer struct {
	group *Group
	peer  *Peer
	at    time.Time // zero while it is not in the heap
	index int
}

// A timerHeap holds all the deadlines of an endpoint, the earliest first.
type timerHeap []*timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].at.Before(h[j].at) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}

// set moves t to a new time, or removes it if that is zero.
func (h *timerHeap) set(t *timer, at time.Time) {
	was := t.at
	t.at = at
	switch {
	case was.Equal(at):
	case was.IsZero():
		heap.Push(h, t)
	case at.IsZero():
		heap.Remove(h, t.index)
	default:
		heap.Fix(h, t.index)
	}
}

// minSleep keeps a deadline that has already passed from spinning the endpoint.
const minSleep = 100 * time.Microsecond

func (e *Endpoint) schedule(now time.Time, t *timer, at time.Time) {
	if !at.IsZero() && !at.After(now) {
		at = now.Add(minSleep)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.timers.set(t, at)
}

// arm keeps the driver's one timer no later than the first deadline. It never
// postpones that timer: most deadlines move with every packet, and one idle
// wake-up for the whole endpoint is cheaper than following them. The caller
// holds mu.
func (e *Endpoint) arm() {
	if len(e.timers) == 0 || e.released {
		return
	}
	if first := e.timers[0].at; e.armed.IsZero() || first.Before(e.armed) {
		e.armed = first
		e.driver.WakeAt(first)
	}
}

// Advance does the work whose time has come.
func (e *Endpoint) Advance(now time.Time) {
	t := e.begin()
	defer t.finish(now)
	for due := e.popDue(now); due != nil; due = e.popDue(now) {
		t.visit(now, due.group, func(time.Time) {
			if due.peer != nil {
				due.peer.touch()
			}
		})
	}
}

func (e *Endpoint) popDue(now time.Time) *timer {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.timers) == 0 || e.timers[0].at.After(now) {
		e.armed = time.Time{}
		return nil
	}
	due := e.timers[0]
	e.timers.set(due, time.Time{})
	return due
}

// An agenda tells which of several deadlines have come, and remembers the
// first of the others.
type agenda struct{ now, next time.Time }

func (a *agenda) due(t time.Time) bool {
	if !t.After(a.now) {
		return true
	}
	a.add(t)
	return false
}

func (a *agenda) add(t time.Time) { a.next = earliest(a.next, t) }

// earliest takes the zero time for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
