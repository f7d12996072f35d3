package limit

import (
	"cmp"
	"time"
)

const (
	loadPeriod = 200 * time.Millisecond
	// idleAfter is how long without work makes the periods before it meaningless.
	idleAfter = time.Second
	// mostLateness keeps one stall from standing for a whole period.
	mostLateness = 100 * time.Millisecond
)

// A Load is how hard pressed a packet loop is.
type Load struct {
	Busy     float64       // the share of the time that it works
	Lateness time.Duration // of its timer, on average
}

// A LoadMeter gives the median Load of three short periods, so that it follows a
// real change within half a second, and ignores a single stall. The zero value is
// ready. It is not safe for concurrent use.
type LoadMeter struct {
	recent [3]Load // the latest first

	// The present period.
	since  time.Time
	worked time.Duration
	late   time.Duration
	wakes  int
}

// Worked notes a stretch of work.
func (m *LoadMeter) Worked(from, to time.Time) {
	m.worked += max(to.Sub(from), 0)
	m.roll(to)
}

// Woke notes that the timer, which was set for due, has fired.
func (m *LoadMeter) Woke(due, now time.Time) {
	m.late += min(max(now.Sub(due), 0), mostLateness)
	m.wakes++
}

func (m *LoadMeter) roll(now time.Time) {
	length := now.Sub(m.since)
	if length < loadPeriod {
		return
	}
	latest := Load{Busy: min(float64(m.worked)/float64(length), 1), Lateness: m.late / time.Duration(max(m.wakes, 1))}
	recent := [3]Load{latest, m.recent[0], m.recent[1]}
	if length > idleAfter {
		recent = [3]Load{latest}
	}
	*m = LoadMeter{recent: recent, since: now}
}

// Load returns the load of late.
func (m *LoadMeter) Load(now time.Time) Load {
	m.roll(now)
	a, b, c := m.recent[0], m.recent[1], m.recent[2]
	return Load{Busy: median(a.Busy, b.Busy, c.Busy), Lateness: median(a.Lateness, b.Lateness, c.Lateness)}
}

func median[T cmp.Ordered](a, b, c T) T { return max(min(a, b), min(max(a, b), c)) }
