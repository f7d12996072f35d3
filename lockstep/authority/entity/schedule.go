package entity

import (
	"cmp"
	"math"
	"slices"
)

// leastPriority stands in for weights that are not positive, which would wait for ever.
const leastPriority = 1e-3

// A waiter is a slot with news for a client.
type waiter struct {
	index   uint32
	urgency float64
}

// publish spends one publication's budget. Live news and the backlog are each sure of
// half of it, so play goes on during catch-up and catch-up ends however busy play is.
func (v *Viewer[E]) publish() {
	v.review()
	v.out.begin(v.world.now)
	v.sendVerdicts()

	v.rank(v.live)
	v.rank(v.backlog)
	if len(v.backlog) > 0 {
		v.live = v.serve(v.live, v.out.budget/2)
		v.backlog = v.serve(v.backlog, 0)
	}
	v.live = v.serve(v.live, 0)

	if !v.caughtUp && len(v.backlog) == 0 && v.out.open() {
		v.caughtUp = true
		v.out.addRecord(&record{kind: caughtUpRecord})
	}
	v.out.end()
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
			if weight = v.config.Priority(s.id, &s.entity); !(weight > 0) {
				weight = leastPriority
			}
		}
		queue[i].urgency += weight
	}
	slices.SortFunc(queue, func(a, b waiter) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.index, b.index))
	})
}

// serve sends from the front of a queue until only reserve is left of the budget, and
// returns those that still wait.
func (v *Viewer[E]) serve(queue []waiter, reserve int) []waiter {
	return slices.DeleteFunc(queue, func(w waiter) bool {
		if v.out.credit <= reserve || !v.sendNews(v.world.slots[w.index]) {
			return false
		}
		v.copies[w.index].queued = false
		return true
	})
}

// sendNews brings the client's copy of a slot up to date, and reports whether it could.
// Motion flows even while diffs are held back.
func (v *Viewer[E]) sendNews(s *slot[E]) (done bool) {
	c, visible := v.copyOf(s), v.visible(s)
	needsDiff := c.id != visible || visible != 0 && (c.refresh || c.stale&^motionPart != 0)
	if needsDiff && v.out.open() {
		v.sendDiff(s, c, visible)
		return true
	}
	if visible != 0 && c.id == visible && c.stale&motionPart != 0 {
		v.out.addMotion(s.id, s.encoded)
		c.stale &^= motionPart
		c.unsettled = true
	}
	return !needsDiff
}

func (v *Viewer[E]) sendDiff(s *slot[E], c *copyState, visible ID) {
	switch {
	case visible == 0:
		v.out.addRecord(&record{kind: removalRecord, id: c.id, reason: v.whyGone(c.id)})
		c.id = 0
	case c.id != visible || c.introduced >= v.out.acked.below:
		// A change could overtake the entity's introduction. Repeating the whole of it
		// until that is acknowledged spares the client from storing news of strangers.
		v.sendWhole(s, c)
	default:
		if c.refresh {
			c.stale |= motionPart
		}
		v.out.addRecord(&record{kind: changeRecord, id: s.id, parts: c.stale, data: s.encoded})
		c.unsettled = c.unsettled && c.stale&motionPart == 0
		c.stale, c.refresh = 0, false
	}
}

func (v *Viewer[E]) sendWhole(s *slot[E], c *copyState) {
	rec := record{kind: wholeRecord, id: s.id, template: s.template, data: s.encoded}
	if c.proposed == s.id {
		rec.kind, rec.request = confirmationRecord, c.request
	}
	if number := v.out.addRecord(&rec); c.id != s.id {
		c.id, c.introduced = s.id, number
	}
	c.stale, c.unsettled, c.refresh = 0, false, false
}

// whyGone returns the reason for which the client may not have an entity.
func (v *Viewer[E]) whyGone(id ID) Reason {
	if v.world.find(id) != nil {
		return Hidden
	}
	return Destroyed
}
