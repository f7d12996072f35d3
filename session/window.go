package session

import (
	"errors"
	"time"
)

const (
	minWindow      = 4 << 10
	initialWindow  = 8 << 10
	maxWindow      = 4 << 20
	maxUnconfirmed = 4096 // records; well below the wrap of their 16-bit count

	// The window grows fast while it adds less delay than the first of these, and
	// shrinks when it adds more than the second.
	emptyQueue = 15 * time.Millisecond
	fullQueue  = 60 * time.Millisecond
)

// A window limits the bytes that a stream has written and not had confirmed.
// What is written cannot be overtaken or shed, so the window aims to fill the
// link and no queue: it grows until confirmations start to come later.
type window struct {
	size     int
	inFlight int
	flight   []sentRecord // flight[head:] are unconfirmed, the oldest first
	head     int
	count    uint16 // records confirmed
	pings    int    // unconfirmed

	progress time.Time     // of the last confirmation
	echoed   time.Time     // when the newest confirmed record was sent
	quickest recentMin     // of the times from sending to confirmation
	rtt      time.Duration // smoothed, from pings, which are confirmed at once
}

type sentRecord struct {
	at   time.Time
	size int
	ping bool
	busy bool // the window was at least half full, so its size mattered
}

func newWindow(now time.Time) window { return window{size: initialWindow, progress: now} }

func (w *window) sent(now time.Time, size int, ping bool) {
	if w.head > len(w.flight)/2 {
		w.flight, w.head = w.flight[:copy(w.flight, w.flight[w.head:])], 0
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
	if n > len(w.flight)-w.head {
		return errors.New("confirmation of a record that was never sent")
	}
	if n == 0 {
		return nil
	}
	confirmed := w.flight[w.head:][:n]
	var bytes int
	for _, r := range confirmed {
		bytes += r.size
		if r.ping {
			w.pings--
			w.rtt = smooth(w.rtt, now.Sub(r.at))
		}
	}
	w.head, w.count, w.inFlight, w.progress = w.head+n, count, w.inFlight-bytes, now

	newest := confirmed[n-1]
	delay := now.Sub(newest.at)
	w.echoed = newest.at
	// A period must have a sample without a queue of our own making, or the
	// quickest would creep up for as long as the window stayed full.
	if !newest.busy || w.size == minWindow || w.quickest.began.IsZero() {
		w.quickest.add(now, delay)
	} else {
		w.quickest.lower(delay)
	}
	switch queue := delay - w.quickest.value(); {
	case !newest.busy:
	case queue < emptyQueue:
		w.size = min(w.size+bytes/2, maxWindow)
	case queue < fullQueue:
		w.size = min(w.size+bytes/16, maxWindow)
	default:
		w.size = max(w.size-bytes/4, minWindow)
	}
	return nil
}

// maxLateness returns the most by which a record that arrives now can have been
// held up. It was written after the newest confirmed record had reached its sender.
func (w *window) maxLateness(now time.Time) time.Duration {
	if w.echoed.IsZero() {
		return time.Hour
	}
	return now.Sub(w.echoed) - w.quickest.value()
}

// room returns how many bytes may be written now.
func (w *window) room(now time.Time) int {
	if w.crowded() || w.stalled(now) {
		return 0
	}
	return w.size - w.inFlight
}

func (w *window) crowded() bool { return len(w.flight)-w.head >= maxUnconfirmed }

// waitingSince returns since when a confirmation has been outstanding.
func (w *window) waitingSince() (time.Time, bool) {
	if w.head == len(w.flight) {
		return time.Time{}, false
	}
	return latest(w.flight[w.head].at, w.progress), true
}

// patience is how long a stream may go unconfirmed and still count as working:
// time for TCP to repair several losses in a row.
func (w *window) patience() time.Duration { return 1500*time.Millisecond + 2*w.rtt }

func (w *window) stalled(now time.Time) bool {
	since, waiting := w.waitingSince()
	return waiting && now.Sub(since) >= w.patience()
}

// smooth folds a sample into a moving average, which starts at the first.
func smooth(average, sample time.Duration) time.Duration {
	if average == 0 {
		return sample
	}
	return average + (sample-average)/4
}
