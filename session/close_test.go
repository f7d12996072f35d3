package session_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

func TestAFinalMessageAndACloseAtHeavyLoss(t *testing.T) {
	eachPath(t, func(t *testing.T, path session.Path) {
		confirmed := 0
		for seed := range uint64(50) {
			w := newWorld(t, seed, session.ListenOptions{})
			p := w.connect(w.newHost("clean"), session.DialOptions{Path: path})
			p.host.SetProfile(netsim.MustProfile("loss20"))
			closer, other := p.client, p.server
			if seed%2 == 1 {
				closer, other = other, closer
			}
			require.NoError(t, closer.Send(0, []byte("last words")))
			closer.Disconnect("match-over", "good game")
			w.Run(time.Minute)
			assert.Empty(t, w.listener.Stats().Conns)
			if closer.Close(ended(), "") != nil {
				continue
			}
			confirmed++
			var got []string
			err := other.Poll(func(_ uint8, msg []byte) { got = append(got, string(msg)) })
			require.Equal(t, []string{"last words"}, got, "seed %d", seed)
			require.Equal(t, &session.ClosedError{Code: "match-over", Reason: "good game", Remote: true}, err, "seed %d", seed)
		}
		assert.GreaterOrEqual(t, confirmed, 40)
	})
}

func TestACloseThatCannotBeDeliveredSaysSo(t *testing.T) {
	p := settledPair(t, "clean", session.Auto)
	p.host.SetFaults(netsim.Blackout())
	require.NoError(t, p.client.Send(0, []byte("last words")))
	assert.ErrorIs(t, p.client.Close(ended(), "bye"), session.ErrUndelivered)
}

func TestBothEndsCloseAtOnce(t *testing.T) {
	eachPath(t, func(t *testing.T, path session.Path) {
		p := settledPair(t, "clean", path)
		require.NoError(t, p.client.Send(0, []byte("crossed")))
		p.client.Disconnect(session.ErrClosed, "")
		p.server.Disconnect(session.ErrClosed, "")
		p.Run(time.Second)
		m, err := p.server.Receive(ended())
		require.NoError(t, err, "what was acked can be read")
		assert.Equal(t, "crossed", string(m.Data))
		assert.Empty(t, p.listener.Stats().Conns)
		assert.NoError(t, p.client.Close(ended(), ""))
		assert.NoError(t, p.server.Close(ended(), ""))
	})
}

func TestACloseArrivesByUDPAlone(t *testing.T) {
	p := settledPair(t, "clean", session.Auto)
	p.host.SetFaults(netsim.Faults{BlockTCP: netsim.Both})
	p.server.Disconnect("kicked", "\x1b[2J\n"+strings.Repeat("é", 500))
	p.Run(100 * time.Millisecond)

	var closed *session.ClosedError
	require.ErrorAs(t, p.client.Err(), &closed)
	assert.ErrorIs(t, closed, session.Code("kicked"))
	assert.Equal(t, "\x1b[2J\n"+strings.Repeat("é", 125), closed.Reason, "cut between characters")
	assert.NotContains(t, closed.Error(), "\x1b")
	assert.NotContains(t, closed.Error(), "\n")
}

func TestAClosedErrorSaysEachThingOnce(t *testing.T) {
	for want, err := range map[string]*session.ClosedError{
		"session: closed":                         {Code: session.ErrClosed},
		"session: closed by the other end: bye":   {Code: session.ErrClosed, Reason: "bye", Remote: true},
		"session: closed: idle too long (kicked)": {Code: "kicked", Reason: "idle too long"},
	} {
		assert.EqualError(t, err, want)
	}
}
