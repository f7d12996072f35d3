package entity

import (
	"cmp"
	"math"
	"slices"
)

const (
	// leastPriority stands in for weights that are not positive, which would wait for ever.
	leastPriority = 1e-3
	// leastRoom is how many slots the live queue may hold, however little news there is.
	leastRoom = 1024
)

// A waiter is a slot with news for a client.
type waiter struct {
	index   uint32
	urgency float64
}

// A schedule holds the slots with news for one client. The live queue is ranked anew for
// every publication, so it is kept in proportion to the recent news. What exists at a
// join, and the tail of a burst, wait in the backlog instead, which is ranked only once.
type schedule struct {
	live, backlog []waiter
	room          int // for live: each piece of news adds 2, and a quarter fades per publication

	started  bool // the first backlog has been ranked
	owed     int  // how much of that backlog is left, at the front
	caughtUp bool // the client has been told that none is
}

// publish spends one publication's budget. Live news and the backlog are each sure of
// half of it, so play goes on during catch-up and catch-up ends however busy play is.
func (v *Viewer[E]) publish() {
	v.review()
	v.out.begin(v.world.now)
	v.sendVerdicts()

	if !v.started {
		v.started = true
		v.rank(v.backlog)
	}
	v.rank(v.live)
	if len(v.backlog) > 0 {
		v.serveLive(v.out.budget / 2)
		v.serveBacklog()
	}
	v.serveLive(0)
	v.spill(max(v.room, leastRoom))
	v.room -= v.room / 4

	if !v.caughtUp && v.owed == 0 && v.out.open() {
		v.caughtUp = true
		v.out.addRecord(&record{kind: caughtUpRecord})
	}
	v.out.end()
}

// enqueue notes news of a slot. An entity that the client lacks keeps its place in the
// backlog, if it has one.
func (v *Viewer[E]) enqueue(s *slot[E]) {
	c := v.copyOf(s)
	if c.id == 0 && c.postponed == s.id {
		return
	}
	v.room += 2
	if !c.queued {
		c.queued = true
		v.live = append(v.live, waiter{index: s.id.index()})
	}
}

// postpone puts a slot in the backlog, unless it is there.
func (v *Viewer[E]) postpone(s *slot[E]) {
	c := v.copyOf(s)
	if c.postponed == 0 {
		v.backlog = append(v.backlog, waiter{index: s.id.index()})
	}
	c.postponed = s.id
}

// spill keeps the front of the live queue, and moves the rest to the backlog.
func (v *Viewer[E]) spill(keep int) {
	keep = min(keep, len(v.live))
	for _, w := range v.live[keep:] {
		v.copies[w.index].queued = false
		v.postpone(v.world.slots[w.index])
	}
	v.live = v.live[:keep]
}

// rank ages a queue and puts the most urgent first. Removals lead: they are tiny, and
// what the client would see in the meantime is a ghost.
func (v *Viewer[E]) rank(queue []waiter) {
	for i := range queue {
		s, weight := v.world.slots[queue[i].index], 1.0
		switch {
		case v.visible(s) == 0:
			weight = math.Inf(1)
		case v.config.Priority != nil:
			weight = v.config.Priority(s.id, &s.entity)
			if !(weight > 0) {
				weight = leastPriority
			}
		}
		queue[i].urgency += weight
	}
	slices.SortFunc(queue, func(a, b waiter) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.index, b.index))
	})
}

// serveLive sends from the front of the live queue until only reserve is left of the budget.
func (v *Viewer[E]) serveLive(reserve int) {
	v.live = slices.DeleteFunc(v.live, func(w waiter) bool {
		if v.out.credit <= reserve || !v.sendNews(v.world.slots[w.index]) {
			return false
		}
		v.copies[w.index].queued = false
		return true
	})
}

// serveBacklog sends from the front of the backlog until the budget or the window is used up.
func (v *Viewer[E]) serveBacklog() {
	for len(v.backlog) > 0 {
		index := v.backlog[0].index
		if v.out.credit <= 0 || !v.sendNews(v.world.slots[index]) {
			return
		}
		v.copies[index].postponed = 0
		v.backlog, v.owed = v.backlog[1:], max(v.owed-1, 0)
	}
	v.backlog = nil
}
