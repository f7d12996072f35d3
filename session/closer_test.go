package session

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/session/internal/timing"
)

// runCloser advances c at each of its deadlines, and returns how many copies it
// asked for at each millisecond, and its last step.
func runCloser(c closer, now time.Time, acked, carried bool) (copies map[int64]int, last closeStep) {
	copies = map[int64]int{}
	for began := now; !last.end; {
		a := timing.Agenda{Now: now}
		last = c.advance(&a, acked, carried)
		if last.copies > 0 {
			copies[now.Sub(began).Milliseconds()] = last.copies
		}
		now = a.Next
	}
	return copies, last
}

func TestTheClosingHandshake(t *testing.T) {
	for name, row := range map[string]struct {
		heard, acked, carried bool
		copies                map[int64]int
		delivered             bool
	}{
		"no reply comes":                 {acked: true, copies: map[int64]int{0: 1, 100: 1, 200: 1, 250: 3}},
		"messages are never acked":       {copies: map[int64]int{250: 3}},
		"a reply":                        {heard: true, acked: true, copies: map[int64]int{0: 3}, delivered: true},
		"a reply through a carrier":      {heard: true, acked: true, carried: true, copies: map[int64]int{0: 3, 100: 3}, delivered: true},
		"a reply after unacked messages": {heard: true, copies: map[int64]int{250: 3}},
	} {
		now := time.Unix(1000, 0)
		c := newCloser(&ClosedError{Code: ErrClosed}, now.Add(time.Second))
		c.endBy(now.Add(250 * time.Millisecond))
		c.endBy(now.Add(time.Hour))
		if row.heard {
			c.heardClose()
		}
		assert.Equal(t, row.heard, c.message().Reply, name)
		copies, last := runCloser(c, now, row.acked, row.carried)
		assert.Equal(t, row.copies, copies, name)
		assert.Equal(t, row.delivered, last.delivered, name)
	}
}
