package tcplane

import (
	"errors"
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
)

// The bounds of a lane's window, in bytes.
const (
	MinWindow = 4 << 10
	MaxWindow = 4 << 20
)

const (
	initialWindow  = 8 << 10
	maxUnconfirmed = 4096 // records; well below the wrap of their 16-bit count

	// The window grows fast while it adds less delay than the first of these, and
	// shrinks when it adds more than the second.
	emptyQueue = 15 * time.Millisecond
	fullQueue  = 60 * time.Millisecond

	// minStall lets TCP repair several losses in a row before a lane is stalled.
	minStall = 1500 * time.Millisecond
)

// A window limits the bytes that a lane has written and not had confirmed.
// What is written cannot be overtaken or shed, so the window aims to fill the
// link and no queue: it grows until confirmations start to come later.
type window struct {
	size     int
	inFlight int
	flight   []sentRecord // flight[head:] are unconfirmed, the oldest first
	head     int
	count    uint16 // records confirmed
	pings    int    // unconfirmed

	confirmed time.Time     // when the last confirmation came
	newest    time.Time     // when the newest confirmed record was sent
	quickest  recentMin     // of the times from sending to confirmation
	rtt       time.Duration // smoothed, from pings, which are confirmed at once
}

type sentRecord struct {
	at   time.Time
	size int
	ping bool
	busy bool // the window was at least half full, so its size mattered
}

func newWindow(now time.Time) window { return window{size: initialWindow, confirmed: now} }

func (w *window) sent(now time.Time, size int, ping bool) {
	if w.head > len(w.flight)/2 {
		w.flight = append(w.flight[:0], w.flight[w.head:]...)
		w.head = 0
	}
	if ping {
		w.pings++
	}
	w.inFlight += size
	w.flight = append(w.flight, sentRecord{at: now, size: size, ping: ping, busy: 2*w.inFlight >= w.size})
}

// confirm takes the other end's count of the records that it has received.
func (w *window) confirm(now time.Time, count uint16) error {
	n := int(count - w.count)
	if n > w.unconfirmed() {
		return errors.New("confirmation of a record that was never sent")
	}
	if n == 0 {
		return nil
	}
	records := w.flight[w.head:][:n]
	var bytes int
	for _, r := range records {
		bytes += r.size
		if r.ping {
			w.pings--
			w.rtt = timing.Smooth(w.rtt, now.Sub(r.at))
		}
	}
	newest := records[n-1]
	w.head += n
	w.count = count
	w.inFlight -= bytes
	w.confirmed = now
	w.newest = newest.at

	queue := w.measureQueue(now, newest)
	if newest.busy {
		w.resize(queue, bytes)
	}
	return nil
}

// measureQueue returns how much longer r's confirmation took than the quickest.
func (w *window) measureQueue(now time.Time, r sentRecord) time.Duration {
	delay := now.Sub(r.at)
	// A period must start with a sample that has no queue of our own making, or
	// the quickest would creep up for as long as the window stayed full.
	if !r.busy || w.size == MinWindow || w.quickest.began.IsZero() {
		w.quickest.add(now, delay)
	} else {
		w.quickest.lower(delay)
	}
	return delay - w.quickest.value()
}

func (w *window) resize(queue time.Duration, confirmedBytes int) {
	switch {
	case queue < emptyQueue:
		w.size = min(w.size+confirmedBytes/2, MaxWindow)
	case queue < fullQueue:
		w.size = min(w.size+confirmedBytes/16, MaxWindow)
	default:
		w.size = max(w.size-confirmedBytes/4, MinWindow)
	}
}

// maxLateness returns the most by which a record that arrives now can have been
// held up. It was written after the newest confirmed record had reached its sender.
func (w *window) maxLateness(now time.Time) time.Duration {
	if w.newest.IsZero() {
		return time.Hour // nothing is confirmed yet, so there is no bound
	}
	return now.Sub(w.newest) - w.quickest.value()
}

// room returns how many bytes may be written now.
func (w *window) room(now time.Time) int {
	if w.crowded() || w.stalled(now) {
		return 0
	}
	return w.size - w.inFlight
}

func (w *window) unconfirmed() int { return len(w.flight) - w.head }

func (w *window) crowded() bool { return w.unconfirmed() >= maxUnconfirmed }

// waitingSince returns since when a confirmation has been outstanding.
func (w *window) waitingSince() (time.Time, bool) {
	if w.unconfirmed() == 0 {
		return time.Time{}, false
	}
	return timing.Latest(w.flight[w.head].at, w.confirmed), true
}

func (w *window) stallAfter() time.Duration { return minStall + 2*w.rtt }

func (w *window) stalled(now time.Time) bool {
	since, waiting := w.waitingSince()
	return waiting && now.Sub(since) >= w.stallAfter()
}
