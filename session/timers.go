package session

import (
	"container/heap"
	"time"
)

// A timer is the next deadline of a connection or, without one, of a group's
// handler. The shard's lock guards it.
type timer struct {
	group *Group
	peer  *Peer
	at    time.Time // zero while it is not in the heap
	index int
}

// A timerHeap holds all the deadlines of a shard, the earliest first. Each
// packet moves one, so entries carry their own keys: to compare the timers
// themselves would miss the cache on a different connection at every level.
type timerHeap struct {
	epoch   time.Time
	entries []timerEntry
}

type timerEntry struct {
	key   time.Duration // from the epoch
	timer *timer
}

func (h *timerHeap) Len() int           { return len(h.entries) }
func (h *timerHeap) Less(i, j int) bool { return h.entries[i].key < h.entries[j].key }

func (h *timerHeap) Swap(i, j int) {
	e := h.entries
	e[i], e[j] = e[j], e[i]
	e[i].timer.index = i
	e[j].timer.index = j
}

func (h *timerHeap) Push(x any) {
	t := x.(*timer)
	t.index = len(h.entries)
	h.entries = append(h.entries, timerEntry{t.at.Sub(h.epoch), t})
}

func (h *timerHeap) Pop() any {
	last := len(h.entries) - 1
	t := h.entries[last].timer
	h.entries[last] = timerEntry{}
	h.entries = h.entries[:last]
	return t
}

// first returns the earliest timer, or nil.
func (h *timerHeap) first() *timer {
	if len(h.entries) == 0 {
		return nil
	}
	return h.entries[0].timer
}

// set moves t to a new time, or removes it if that is zero.
func (h *timerHeap) set(t *timer, at time.Time) {
	was := t.at
	if was.Equal(at) {
		return
	}
	t.at = at
	switch {
	case was.IsZero():
		heap.Push(h, t)
	case at.IsZero():
		heap.Remove(h, t.index)
	default:
		h.entries[t.index].key = at.Sub(h.epoch)
		heap.Fix(h, t.index)
	}
}

// minSleep keeps a deadline that has already passed from spinning the shard.
const minSleep = 100 * time.Microsecond

func (s *shard) schedule(now time.Time, t *timer, at time.Time) {
	if !at.IsZero() && !at.After(now) {
		at = now.Add(minSleep)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timers.set(t, at)
}

// arm keeps the driver's timer no later than the first deadline. It never
// postpones that timer: most deadlines move with every packet, and one idle
// wake-up for the whole shard is cheaper than following them.
func (s *shard) arm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first := s.timers.first(); first != nil && !s.released && (s.armed.IsZero() || first.at.Before(s.armed)) {
		s.armed = first.at
		s.driver.WakeAt(first.at)
	}
}

// Advance does the work whose time has come.
func (e *Endpoint) Advance(now time.Time) { e.shards[0].advance(now) }

func (s *shard) advance(now time.Time) {
	s.woke(now)
	defer s.worked(now)
	b := s.beginBatch()
	defer b.finish(now)
	for due := s.popDue(now); due != nil; due = s.popDue(now) {
		b.visit(now, due.group, func(time.Time) {
			if due.peer != nil {
				due.peer.requestUpdate()
			}
		})
	}
}

func (s *shard) popDue(now time.Time) *timer {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := s.timers.first()
	if due == nil || due.at.After(now) {
		s.armed = time.Time{}
		return nil
	}
	s.timers.set(due, time.Time{})
	return due
}
