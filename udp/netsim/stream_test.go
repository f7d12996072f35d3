package netsim

import (
	"bytes"
	"io"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An end is a stream that keeps what it hears.
type end struct {
	*Stream
	got [][]byte
	err error
}

func (e *end) handler() StreamHandler {
	return StreamHandler{
		Message: func(msg []byte) { e.got = append(e.got, bytes.Clone(msg)) },
		Closed:  func(err error) { e.err = err },
	}
}

// connect joins a client behind a NAT to a server, and then applies the profile.
func connect(t *testing.T, seed uint64, profile string) (n *Network, client, server *end) {
	n, client, server = New(seed), &end{}, &end{}
	l, err := n.NewHost("server").Listen(0, func(s *Stream) StreamHandler {
		server.Stream = s
		return server.handler()
	})
	require.NoError(t, err)
	host := n.NewNAT(PortRestricted, netip.Addr{}).NewHost("client")
	host.SetProfile(MustProfile(profile))
	client.Stream = host.Dial(netip.AddrPortFrom(l.host.Addr(), l.Port()), client.handler())
	require.True(t, n.RunUntil(2*time.Minute, func() bool { return server.Stream != nil }))
	return n, client, server
}

func TestStreamsDeliverEverythingInOrderThenClose(t *testing.T) {
	for seed := range uint64(100) {
		n, client, server := connect(t, seed, "loss20,reorder=10%,duplicate=10%,outage=5%,rate=1mbit")
		var sent [][]byte
		for range 50 {
			msg := make([]byte, n.Rand().IntN(3)*n.Rand().IntN(2000))
			_, _ = client.host.Rand().Read(msg)
			sent = append(sent, msg)
			client.Send(msg)
			server.Send(msg)
			n.Run(10 * ms)
		}
		require.True(t, n.RunUntil(time.Hour, func() bool { return server.queued() == 0 }), "seed %d", seed)
		client.Close()
		n.Run(time.Hour)
		require.Equal(t, sent, server.got, "seed %d", seed)
		require.Equal(t, sent, client.got, "seed %d", seed)
		require.ErrorIs(t, server.err, io.EOF)
		require.NoError(t, client.err)
		require.Empty(t, client.host.streams)
	}
}

func TestOneLostSegmentStallsThoseBehindIt(t *testing.T) {
	n, client, server := connect(t, 1, "clean")
	n.Run(time.Second)
	client.host.SetFaults(Faults{BlockTCP: Up})
	client.Send([]byte("lost"))
	client.host.SetFaults(Faults{})
	client.Send([]byte("behind"))
	n.Run(89 * ms)
	assert.Empty(t, server.got)
	n.Run(ms)
	assert.Len(t, server.got, 2)
}

func TestAStreamBacksOffInAnOutageAndGivesUp(t *testing.T) {
	n, client, server := connect(t, 1, "clean")
	n.Run(time.Second)
	client.host.SetFaults(Blackout())
	client.Send([]byte("late"))
	n.Run(5 * time.Second)
	client.host.SetFaults(Faults{})
	n.Run(3 * time.Second)
	assert.Equal(t, 8, client.queued())
	n.Run(time.Second)
	assert.Len(t, server.got, 1)
	assert.Zero(t, client.queued())

	client.host.SetAddrs()
	client.Send([]byte("never"))
	n.Run(time.Hour)
	assert.ErrorIs(t, client.err, errTimeout)
}

func TestASenderThatWaitsForDrainedFillsTheLink(t *testing.T) {
	n, client, server := connect(t, 1, "delay=30ms,rate=1mbit")
	client.Stream.handler.drained = func() {
		for client.queued() < 32<<10 {
			client.Send(make([]byte, 1400))
		}
	}
	client.Send(nil)
	n.Run(20 * time.Second)
	assert.InEpsilon(t, 20*1e6/8/1456, len(server.got), 0.1)
}

func TestStreamsBreak(t *testing.T) {
	for name, c := range map[string]struct {
		act            func(client, server *end)
		client, server error
	}{
		"cut":   {func(c, _ *end) { c.host.CutStreams() }, errReset, errReset},
		"abort": {func(c, _ *end) { c.Abort() }, nil, errReset},
		"crash": {func(c, s *end) { s.host.Crash(); c.Send(nil) }, errReset, nil},
	} {
		n, client, server := connect(t, 1, "clean")
		n.Run(time.Second)
		c.act(client, server)
		assert.NoError(t, client.err, "callbacks wait for Run")
		n.Run(time.Second)
		assert.Equal(t, c.client, client.err, name)
		assert.Equal(t, c.server, server.err, name)
	}
}

func TestFailedDialsSayWhy(t *testing.T) {
	n := New(1)
	client := n.NewHost("client")
	n.NewHost("server", netip.MustParseAddr("192.0.2.1"))
	for to, want := range map[string]error{"192.0.2.1:1": errRefused, "192.0.2.2:1": errTimeout, "[2001:db8::1]:1": errNoRoute} {
		var e end
		client.Dial(netip.MustParseAddrPort(to), e.handler())
		n.Run(time.Hour)
		assert.ErrorIs(t, e.err, want)
	}
}
