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

	// Each queue has half of every budget. Its credit is negative after a record that overshot,
	// which its own later halves pay for.
	liveCredit, backlogCredit int
	// liveLead is how many more bytes of diffs the live queue has had than the backlog. The one
	// that is behind goes first, which shares out a window that is tighter than the budget.
	liveLead int
	short    bool // the last budget did not cover the live queue
}

// publish spends one publication's budget. Live news and the backlog are each sure of
// half of it, so play goes on during catch-up and catch-up ends however busy play is.
func (v *Viewer[E]) publish() {
	v.review()
	budget := v.budget.next(float64(v.world.now-v.world.previous), v.out.sent.bytes+v.out.motionBytes)
	v.liveCredit = min(v.liveCredit, 0) + budget - budget/2
	v.backlogCredit = min(v.backlogCredit, 0) + budget/2
	v.out.begin(v.world.now)
	v.charge(&v.liveCredit, v.sendVerdicts)

	if v.started {
		v.announceCaughtUp() // before live news can fill the window again
	} else {
		v.started = true
		v.rank(v.backlog)
	}
	v.rank(v.live)
	v.serveBoth()
	v.short = len(v.live) > 0 && v.liveCredit <= 0
	v.spill(max(v.room, leastRoom))
	v.room -= v.room / 4
	v.announceCaughtUp()
	v.out.end()
}

func (v *Viewer[E]) announceCaughtUp() {
	if !v.caughtUp && v.owed == 0 && v.out.open() {
		v.caughtUp = true
		v.out.addRecord(&record{kind: caughtUpRecord})
	}
}

// serveBoth lets each queue spend its own credit, and then what the other has left.
func (v *Viewer[E]) serveBoth() {
	if v.liveLead > 0 {
		v.serveBacklog()
	}
	v.serveLive()
	lend(&v.liveCredit, &v.backlogCredit)
	v.serveBacklog()
	lend(&v.backlogCredit, &v.liveCredit)
	v.serveLive()
	if len(v.backlog) == 0 {
		v.backlog = nil
		v.liveLead = 0
	}
	// A queue that had no use for its share cannot save up more than one turn.
	turn := int(min(v.out.window, defaultWindow)) + maxSize
	v.liveLead = min(max(v.liveLead, -turn), turn)
}

func lend(from, to *int) {
	spare := max(*from, 0)
	*from -= spare
	*to += spare
}

// charge takes what send adds to the outbox off credit.
func (v *Viewer[E]) charge(credit *int, send func()) {
	before := v.out.spent
	send()
	*credit -= int(v.out.spent - before)
}

// serve sends a slot's news if there is credit, and reports whether nothing is left of it.
func (v *Viewer[E]) serve(index uint32, credit *int) (done bool) {
	if *credit > 0 {
		v.charge(credit, func() { done = v.sendNews(v.world.slots[index]) })
	}
	return done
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
		switch held, visible := v.copyOf(s).id, v.visible(s); {
		case visible == 0 || held != 0 && held != visible:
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

// serveLive sends from the front of the live queue until its credit is used up.
func (v *Viewer[E]) serveLive() {
	before := v.out.diffBytes()
	v.live = slices.DeleteFunc(v.live, func(w waiter) bool {
		done := v.serve(w.index, &v.liveCredit)
		v.copies[w.index].queued = !done
		return done
	})
	v.liveLead += int(v.out.diffBytes() - before)
}

// serveBacklog sends from the front of the backlog until its credit or the window is used up.
func (v *Viewer[E]) serveBacklog() {
	before := v.out.diffBytes()
	for len(v.backlog) > 0 && v.serve(v.backlog[0].index, &v.backlogCredit) {
		v.copies[v.backlog[0].index].postponed = 0
		v.backlog = v.backlog[1:]
		v.owed = max(v.owed-1, 0)
	}
	v.liveLead -= int(v.out.diffBytes() - before)
}
