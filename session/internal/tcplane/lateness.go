package tcplane

import "time"

// minimumPeriod is how long a recentMin's period lasts, at least.
const minimumPeriod = 5 * time.Second

// A recentMin is the least of the samples in this period and the one before. It
// forgets, so that it follows a new route or a drifting clock.
type recentMin struct {
	current, previous time.Duration
	began             time.Time // zero before the first sample
}

func (m *recentMin) value() time.Duration { return min(m.current, m.previous) }

// add takes a sample, and starts a new period with it if one is due.
func (m *recentMin) add(now time.Time, sample time.Duration) {
	switch {
	case m.began.IsZero():
		*m = recentMin{current: sample, previous: sample, began: now}
	case now.Sub(m.began) > minimumPeriod:
		*m = recentMin{current: sample, previous: m.current, began: now}
	default:
		m.lower(sample)
	}
}

// lower takes a sample that is not fit to start a period.
func (m *recentMin) lower(sample time.Duration) { m.current = min(m.current, sample) }

// raise forgets the samples below floor.
func (m *recentMin) raise(floor time.Duration) {
	m.current = max(m.current, floor)
	m.previous = max(m.previous, floor)
}

// lateness tells how much longer a record took than the quickest recent one. It
// needs no common clock: it watches the offset between the two ends' clocks.
type lateness struct {
	offset   time.Duration // of the latest record, without the 16-bit wrap
	quickest recentMin     // of the offsets
}

// measure takes the receiver's clock less the sender's, in milliseconds.
//
// A sender whose clock stood still, as in sleep, looks just like one whose
// records are held up. Only a round trip tells them apart, so the caller gives
// the most that round trips allow the lateness to be. Any excess is the clocks'.
func (l *lateness) measure(now time.Time, offset uint16, atMost time.Duration) time.Duration {
	step := int16(offset - uint16(l.offset.Milliseconds()))
	l.offset += time.Duration(step) * time.Millisecond
	l.quickest.add(now, l.offset)
	l.quickest.raise(l.offset - atMost)
	return l.offset - l.quickest.value()
}
