package session

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sleepStep = 20 * time.Millisecond

// talk sends an unreliable message from the client at each step, and returns how
// many of them did not come back.
func (w *wiredPair) talk(t *testing.T, d time.Duration) (lost int) {
	for range d / sleepStep {
		require.NoError(t, w.conn.SendUnreliable(0, []byte("input")))
		w.conn.Flush()
		w.step(sleepStep)
		lost++
		require.NoError(t, w.conn.Poll(func(uint8, []byte) { lost-- }))
	}
	return lost
}

// A sleep of one end is a step of the other's clock. The long ones cross the wrap
// of the records' 16-bit clock.
func TestAClockThatStoodStillCostsOneRoundTripOfUnreliableMessages(t *testing.T) {
	for _, ms := range []time.Duration{600, 2000, 10_000, 32_768, 40_000, 64_000, 67_000, 3_600_000} {
		for _, sleeper := range []string{"sender", "receiver"} {
			t.Run(fmt.Sprint(sleeper, ms*time.Millisecond), func(t *testing.T) {
				w := newWiredPairOn(t, WebSocket).settle()
				require.Zero(t, w.talk(t, 3*time.Second))
				// Only the records' clock moves, or the longer sleeps would end the channel.
				stream := w.conn.p.stream
				if sleeper == "receiver" {
					stream = w.server.control.peer.stream
				}
				stream.began = stream.began.Add(ms * time.Millisecond)
				assert.LessOrEqual(t, w.talk(t, 12*time.Second), 2)
			})
		}
	}
}

func TestUnreliableMessagesFlowSoonAfterTheSenderWakes(t *testing.T) {
	w := newWiredPairOn(t, WebSocket).settle()
	require.Zero(t, w.talk(t, 3*time.Second))
	for range 2 * time.Second / sleepStep {
		w.now = w.now.Add(sleepStep)
		w.client.slept += sleepStep
		w.server.e.Advance(w.now)
	}
	assert.LessOrEqual(t, w.talk(t, 12*time.Second), 3)
	assert.Zero(t, w.conn.Stats().Resumes)
}

func TestADriftingClockCostsNoUnreliableMessages(t *testing.T) {
	for _, drift := range []time.Duration{sleepStep / 100, -sleepStep / 100} {
		w := newWiredPairOn(t, WebSocket).settle()
		for range 3 * time.Minute / sleepStep {
			w.client.slept += drift
			require.Zero(t, w.talk(t, sleepStep))
		}
	}
}

// A round trip that spans a sleep seems to take no time at all.
func TestTheWindowRecoversFromARoundTripThatWasTooQuick(t *testing.T) {
	const rtt = 100 * time.Millisecond
	now := time.Unix(1000, 0)
	w, count := newWindow(now), uint16(0)
	round := func(took time.Duration) {
		for ; w.room(now) > 0; count++ {
			w.sent(now, 1000, false)
		}
		now = now.Add(took)
		require.NoError(t, w.confirm(now, count))
	}
	round(time.Millisecond)
	for range 12 * time.Second / rtt {
		round(rtt)
	}
	assert.Greater(t, w.size, 10*minWindow)
}
