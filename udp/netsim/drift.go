package netsim

import (
	"container/heap"
	"fmt"
	"math"
	"time"
)

const maxDrift = 0.1

// Now returns the time by the host's own clock. That is the network's time
// unless [Host.SetDrift] has been called.
func (h *Host) Now() time.Time { return epoch.Add(h.clock.reading(h.net.now)) }

// SetDrift makes the host's clock gain that share of the network's time from
// now on: 0.01 is 1% fast, and -0.0005 is 500 ppm slow. [Host.Now] and the
// host's timers follow that clock, which outlasts a Crash. SetDrift panics
// unless drift is from -0.1 to 0.1.
func (h *Host) SetDrift(drift float64) {
	if math.IsNaN(drift) || math.Abs(drift) > maxDrift {
		panic(fmt.Sprintf("netsim: a drift of %v is not from %v to %v", drift, -maxDrift, maxDrift))
	}
	old, now := h.clock, h.net.now
	h.clock = hostClock{since: now, readThen: old.reading(now), drift: drift}
	for _, t := range h.net.timers {
		if t.owner == h.process {
			t.at = h.clock.reaches(old.reading(t.at))
		}
	}
	heap.Init(&h.net.timers)
}

// A hostClock converts between the network's elapsed time and a host's reading
// of it. The zero hostClock keeps perfect time.
type hostClock struct {
	since    time.Duration // when the drift last changed
	readThen time.Duration
	drift    float64
}

func (c hostClock) reading(t time.Duration) time.Duration {
	passed := t - c.since
	return c.readThen + passed + time.Duration(float64(passed)*c.drift)
}

// reaches returns when the clock shows a reading. It rounds up, so that no
// timer fires before its owner thinks it due.
func (c hostClock) reaches(reading time.Duration) time.Duration {
	reading = min(max(reading, c.readThen), 2*forever)
	ahead := reading - c.readThen
	t := c.since + ahead - time.Duration(float64(ahead)*c.drift/(1+c.drift))
	for c.reading(t) < reading {
		t++
	}
	return t
}
