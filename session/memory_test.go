package session_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
)

// servedPeer connects a client to a handler, and returns both ends. do runs under the
// server's lock.
func servedPeer(t *testing.T, profile string) (w *world, client *session.Conn, do func(func(*session.Peer))) {
	var peer *session.Peer
	admission := session.Admission{Identity: "ann", Join: func(_ time.Time, p *session.Peer) ([]byte, error) {
		peer = p
		return nil, nil
	}}
	w = newWorld(t, 1, session.ListenOptions{Handler: new(bouncer), Login: func(context.Context, *session.Request) (session.Admission, error) {
		return admission, nil
	}})
	client = w.try(w.newHost(profile), w.listener.URL().String(), session.DialOptions{})
	return w, client, func(f func(*session.Peer)) { peer.Group().Do(func(time.Time) { f(peer) }) }
}

func TestAPeerHoldsWhatHasArrivedAndNothingOnceItIsClosing(t *testing.T) {
	w, client, do := servedPeer(t, "delay=10ms,rate=8mbit")
	require.NoError(t, client.Send(0, make([]byte, 16<<20)))
	w.Run(time.Second)
	do(func(p *session.Peer) {
		require.Greater(t, p.Stats().BytesReceived, uint64(500<<10))
		require.InEpsilon(t, p.Stats().BytesReceived, p.Memory(), 0.3)
		require.NoError(t, p.Send(1, make([]byte, 100))) // which keeps it closing for a round trip
		p.Disconnect("bye", "")
	})
	w.Run(5 * time.Millisecond)
	do(func(p *session.Peer) { require.Less(t, p.Memory(), 50<<10) })
}

func TestDisconnectNowWaitsForNothingThatIsUnacked(t *testing.T) {
	w, client, do := servedPeer(t, "delay=10ms,rate=1mbit")
	do(func(p *session.Peer) {
		require.NoError(t, p.Send(1, make([]byte, 1<<20)))
		require.NoError(t, p.Send(2, make([]byte, 100)))
		require.Equal(t, []int{0, 1 << 20, 100}, []int{p.Unacked(0), p.Unacked(1), p.Unacked(2)})
	})
	w.Run(500 * time.Millisecond)
	do(func(p *session.Peer) {
		require.Equal(t, []int{1 << 20, 0}, []int{p.Unacked(1), p.Unacked(2)})
		p.Disconnect("first", "")
		p.DisconnectNow("second", "")
	})
	require.Empty(t, w.listener.Stats().Conns)
	w.Run(500 * time.Millisecond)
	require.ErrorIs(t, client.Err(), session.Code("first"))
}
