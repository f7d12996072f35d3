package netsim

import (
	"container/heap"
	"time"
)

// epoch is where every virtual clock starts.
var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// A Clock is virtual time. It moves only inside Run and RunUntil, which call
// each timer's function on the caller's goroutine. Timers due at the same
// instant fire in the order in which they were set.
type Clock struct {
	now    time.Duration
	timers timerHeap
	serial uint64
}

// NewClock returns a clock without timers. Every clock starts at the same time.
func NewClock() *Clock { return &Clock{} }

// Now returns the virtual time.
func (c *Clock) Now() time.Time { return epoch.Add(c.now) }

// Elapsed returns the virtual time since the clock was made.
func (c *Clock) Elapsed() time.Duration { return c.now }

// NewTimer returns a stopped timer that calls f.
func (c *Clock) NewTimer(f func()) *Timer { return &Timer{clock: c, f: f, index: -1} }

// AfterFunc calls f once d has passed.
func (c *Clock) AfterFunc(d time.Duration, f func()) *Timer {
	t := c.NewTimer(f)
	t.Reset(d)
	return t
}

// Every calls f after each period until the timer is stopped. It panics unless
// the period is positive.
func (c *Clock) Every(period time.Duration, f func()) *Timer {
	if period <= 0 {
		panic("netsim: Every needs a positive period")
	}
	var t *Timer
	t = c.AfterFunc(period, func() {
		t.Reset(period)
		f()
	})
	return t
}

// Run advances the clock by d.
func (c *Clock) Run(d time.Duration) { c.RunUntil(d, func() bool { return false }) }

// RunUntil advances the clock until done returns true, but by at most limit,
// and reports whether it did. It asks done first, and again after each timer.
func (c *Clock) RunUntil(limit time.Duration, done func() bool) bool {
	end := c.now + min(max(limit, 0), forever-c.now)
	for !done() {
		if len(c.timers) == 0 || c.timers[0].at > end {
			c.now = max(c.now, end)
			return done()
		}
		t := c.timers[0]
		c.now = t.at
		t.fire()
	}
	return true
}

// forever is the end of virtual time, far enough from overflow to add to.
const forever = 100 * 365 * 24 * time.Hour

// A Timer calls a function at a virtual time. It can be set again and again.
type Timer struct {
	clock  *Clock
	f      func()
	owner  *process // nil unless the timer belongs to a host
	at     time.Duration
	serial uint64
	index  int // in the heap; -1 when stopped
}

// Reset sets the timer to fire after d, in place of any earlier setting.
func (t *Timer) Reset(d time.Duration) {
	own := t.ownClock()
	t.set(own.reaches(own.reading(t.clock.now) + min(d, forever)))
}

// ResetAt sets the timer to fire at a time, or as soon as it can if that has
// passed. The zero time stops it.
func (t *Timer) ResetAt(at time.Time) {
	if at.IsZero() {
		t.Stop()
		return
	}
	t.set(t.ownClock().reaches(at.Sub(epoch)))
}

// ownClock returns the clock by which the timer is set.
func (t *Timer) ownClock() hostClock {
	if t.owner == nil {
		return hostClock{}
	}
	return *t.owner.clock
}

// Stop keeps the timer from firing until it is set again.
func (t *Timer) Stop() {
	if t.index >= 0 {
		heap.Remove(&t.clock.timers, t.index)
	}
}

func (t *Timer) set(at time.Duration) {
	c := t.clock
	c.serial++
	t.at, t.serial = max(at, c.now), c.serial
	if t.index >= 0 {
		heap.Fix(&c.timers, t.index)
	} else {
		heap.Push(&c.timers, t)
	}
}

func (t *Timer) fire() {
	switch p := t.owner; {
	case p != nil && p.dead:
		t.Stop()
	case p != nil && p.thaw > t.at:
		t.set(p.thaw)
	default:
		t.Stop()
		t.f()
	}
}

// A process is one life of a host's software. Its timers wait while it is
// frozen and never fire once it has died.
type process struct {
	clock *hostClock
	thaw  time.Duration
	dead  bool
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return a.at < b.at || a.at == b.at && a.serial < b.serial
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	t.index = -1
	return t
}
