package session_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestFirstLoginsGetThroughHeavyLoss(t *testing.T) {
	failed := 0
	for seed := range uint64(1000) {
		w := newWorld(t, seed, session.ListenOptions{})
		if w.try(w.newHost("loss20"), "stepwire://server", session.DialOptions{}).Err() != nil {
			failed++
		}
		w.Run(3 * time.Second)
		require.LessOrEqual(t, w.listener.Stats().Logins, uint64(1), "seed %d", seed)
	}
	assert.LessOrEqual(t, failed, 3, "with one control channel, about 17 fail")
}

func TestALoginDoesNotWaitForTCPsBackOff(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	host := w.newHost("clean")
	host.SetFaults(netsim.Blackout())
	w.AfterFunc(7500*time.Millisecond, func() { host.SetFaults(netsim.Faults{}) })
	finishAfter(w, w.connect(host, session.DialOptions{}), time.Second)
}

func TestASlowLinkLogsInOnce(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	finishAfter(w, w.connect(w.newHost("delay=2s"), session.DialOptions{}), 15*time.Second)
	stats := w.listener.Stats()
	assert.EqualValues(t, 1, stats.Logins)
	assert.Empty(t, stats.Refusals, "a spare that was left open would time out")
}

func TestAnAbortedLoginLeavesNoChannelBehind(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	host := w.newHost("clean")
	host.SetFaults(netsim.Blackout())
	conn, err := session.Connect("stepwire://server", session.DialOptions{Options: session.Options{Network: simnet.On(host)}})
	require.NoError(t, err)
	w.Run(5 * time.Second)
	conn.Abort()
	host.SetFaults(netsim.Faults{})
	w.Run(time.Minute)
	assert.Zero(t, host.Stats().Down.Packets)
}

func TestAnUnansweredHelloIsFollowedOnlyByNudges(t *testing.T) {
	w := newWorld(t, 1, session.ListenOptions{})
	var types []byte
	_, err := w.NewHost("mute").Listen(7777, func(*netsim.Stream) netsim.StreamHandler {
		return netsim.StreamHandler{Message: func(msg []byte) { types = append(types, msg[0]) }}
	})
	require.NoError(t, err)
	conn := w.try(w.newHost("clean"), "stepwire://mute", session.DialOptions{Timeout: time.Second})
	assert.ErrorIs(t, conn.Err(), session.ErrTimeout)
	assert.Equal(t, []byte{2, 0x80, 0x80, 0x80}, types)
}

func finishAfter(w *world, p *pair, d time.Duration) {
	up, down := p.startFlows()
	w.Run(d)
	finish(up, down)
}
