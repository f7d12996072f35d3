package session

import (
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
