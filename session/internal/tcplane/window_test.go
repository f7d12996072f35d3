package tcplane

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A sender keeps a window full, and has all of it confirmed in each round.
type sender struct {
	window
	now  time.Time
	sent uint16
}

func newSender() *sender { return &sender{window: newWindow(start), now: start} }

func (s *sender) round(t *testing.T, took time.Duration) {
	for s.room(s.now) > 0 {
		s.window.sent(s.now, 1000, false)
		s.sent++
	}
	s.now = s.now.Add(took)
	require.NoError(t, s.confirm(s.now, s.sent))
}

func TestAFullWindowKeepsItsQueueShortForGood(t *testing.T) {
	const rtt, bytesPerSecond = 100 * ms, 1 << 20
	s := newSender()
	var longest, took time.Duration
	for s.now.Sub(start) < 2*time.Minute {
		took = max(rtt, time.Duration(s.size)*time.Second/bytesPerSecond)
		longest = max(longest, took)
		s.round(t, took)
	}
	assert.Greater(t, took, rtt, "the link is full")
	assert.Less(t, longest, rtt+fullQueue+2*emptyQueue)
}

// A round trip that spans a sleep seems to take no time at all.
func TestTheWindowRecoversFromARoundTripThatWasTooQuick(t *testing.T) {
	s := newSender()
	s.round(t, ms)
	for range 120 {
		s.round(t, 100*ms)
	}
	assert.Greater(t, s.size, 10*MinWindow)
}

func TestAWindowThatIsNotUsedDoesNotGrow(t *testing.T) {
	w := newWindow(start)
	for n := range uint16(1000) {
		w.sent(start, 100, false)
		require.NoError(t, w.confirm(start.Add(ms), n+1))
	}
	assert.Equal(t, initialWindow, w.size)
	assert.LessOrEqual(t, cap(w.flight), 4)
}
