package session_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// begin runs f until it waits, and returns where its result will be.
func begin(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	synctest.Wait()
	return result
}

func finished(result <-chan error) bool {
	synctest.Wait()
	return len(result) > 0
}

// fullPair returns a connection whose server has left unread all that it can hold.
func fullPair(t *testing.T, msg []byte) (p *pair, sent int) {
	w := newWorld(t, 1, session.ListenOptions{Options: session.Options{MaxMessage: len(msg)}})
	p = w.connect(w.newHost("loss5"), session.DialOptions{})
	for p.client.Send(bulkChannel, msg) == nil {
		sent++
	}
	return p, sent
}

func TestSendWaitGoesOnWhenTheOtherEndReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		msg := make([]byte, 4000)
		p, sent := fullPair(t, msg)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := begin(func() error { return p.client.SendWait(ctx, inputChannel, msg) })
		patient := begin(func() error { return p.client.SendWait(t.Context(), bulkChannel, msg) })
		p.Run(5 * time.Second)
		require.False(t, finished(cancelled) || finished(patient))

		cancel()
		assert.ErrorIs(t, <-cancelled, context.Canceled)
		received := map[uint8]int{}
		p.Every(tick, func() { _ = p.server.Poll(func(channel uint8, _ []byte) { received[channel]++ }) })
		p.Run(5 * time.Second)
		require.True(t, finished(patient))
		assert.NoError(t, <-patient)
		assert.Equal(t, map[uint8]int{bulkChannel: sent + 1}, received)
	})
}

func TestDrainWaitsForConfirmationAcrossAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := settledPair(t, "loss5", session.Auto)
		p.host.SetFaults(netsim.Blackout())
		require.NoError(t, p.client.Send(bulkChannel, make([]byte, 5000)))
		require.NoError(t, p.client.Drain(t.Context(), 5000))
		drained := begin(func() error { return p.client.Drain(t.Context(), 4999) })
		p.Run(5 * time.Second)
		require.False(t, finished(drained))

		p.host.SetFaults(netsim.Faults{})
		p.Run(10 * time.Second)
		require.True(t, finished(drained))
		assert.NoError(t, <-drained)
	})
}

func TestWaitsEndWithTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		msg := make([]byte, 4000)
		p, _ := fullPair(t, msg)
		assert.ErrorIs(t, p.client.SendWait(t.Context(), bulkChannel, make([]byte, 4001)), session.ErrTooLarge)
		p.host.SetFaults(netsim.Blackout())
		sending := begin(func() error { return p.client.SendWait(t.Context(), bulkChannel, msg) })
		draining := begin(func() error { return p.client.Drain(t.Context(), 0) })
		p.Run(2 * resumeWindow)
		assert.ErrorIs(t, <-sending, session.ErrTimeout)
		assert.ErrorIs(t, <-draining, session.ErrTimeout)
	})
}
