package stream_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/stream"
	"github.com/stepwire/stepwire/udp/netsim"
)

// net/http closes the connection of a request that has timed out before it returns.
func TestAnHTTPRequestTimesOutDuringAnOutage(t *testing.T) {
	t.Parallel()
	p := connect(t, "delay=1ms", session.DialOptions{})
	p.link.SetFaults(netsim.Blackout())
	client := http.Client{
		Timeout:   300 * time.Millisecond,
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return p.client, nil }},
	}
	_, err := client.Get("http://game/") //nolint:bodyclose // there is none
	assert.True(t, os.IsTimeout(err), err)
	assert.NoError(t, p.client.Session().Err(), "the request waited out the resume window")
}

func TestAStreamThatWasClosedInAHurryStillDelivers(t *testing.T) {
	for name, giveUp := range map[string]func(*stream.Conn, time.Time) error{
		"on reading": (*stream.Conn).SetReadDeadline,
		"on writing": (*stream.Conn).SetWriteDeadline,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := connect(t, "delay=1ms", session.DialOptions{})
			p.link.SetFaults(netsim.Blackout())
			_, err := p.client.Write([]byte("late"))
			require.NoError(t, err)
			require.NoError(t, giveUp(p.client, time.Now()))
			assert.ErrorIs(t, p.client.Close(), session.ErrUndelivered)

			p.link.SetFaults(netsim.Faults{})
			got, err := io.ReadAll(p.server)
			require.NoError(t, err)
			assert.Equal(t, "late", string(got))
		})
	}
}

func TestAnOrdinaryCloseWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	p := connect(t, "delay=1ms", session.DialOptions{})
	p.link.SetFaults(netsim.Blackout())
	_, err := p.client.Write([]byte("late"))
	require.NoError(t, err)
	heal := time.AfterFunc(1500*time.Millisecond, func() { p.link.SetFaults(netsim.Faults{}) })
	defer heal.Stop()
	assert.NoError(t, p.client.Close())
}

func TestALoginThatOutlastsItsListenerIsSentAway(t *testing.T) {
	t.Parallel()
	closeAtLogin := make(chan *stream.Listener, 1)
	listener, err := stream.Listen("127.0.0.1:0", session.ListenOptions{
		Login: func(context.Context, *session.Request) (session.Admission, error) {
			select {
			case l := <-closeAtLogin:
				return session.Admission{}, l.Close()
			default:
				return session.Admission{}, nil
			}
		},
	})
	require.NoError(t, err)
	first, err := stream.Dial(t.Context(), listener.URL().String(), session.DialOptions{})
	require.NoError(t, err)
	defer first.Close()
	accepted, err := listener.Accept() // which keeps the port open
	require.NoError(t, err)
	defer accepted.Close()

	closeAtLogin <- listener
	late, err := stream.Dial(t.Context(), listener.URL().String(), session.DialOptions{})
	require.NoError(t, err)
	defer late.Close()
	require.NoError(t, late.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, err = io.ReadAll(late)
	assert.ErrorIs(t, err, session.ErrShutdown)
}
