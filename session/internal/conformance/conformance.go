// Package conformance is the one test suite that every path must pass. It uses
// real sockets on loopback, through netsim's proxy.
package conformance

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	patience       = time.Minute // for anything at all, on a starved machine
	orderedChannel = 20
	newestChannel  = 21
	lossy          = "delay=5ms,jitter=3ms,loss=10%,reorder=10%,duplicate=5%"
)

// Run tests a path. If it needs a carrier, newCarrier makes one for each end.
func Run(t *testing.T, path session.Path, newCarrier func() session.Carrier) {
	for name, test := range map[string]func(*pair){
		"reliable messages arrive exactly once":     exactlyOnce,
		"messages of every size arrive whole":       everySize,
		"unreliable messages arrive at most once":   atMostOnce,
		"an ordered channel keeps order":            keepsOrder,
		"a newest-wins channel never goes back":     newestWins,
		"it outlives its control channel and port":  outlivesPaths,
		"it outlives an outage and its keys":        outlivesOutage,
		"a close brings its reason, after the rest": closesCleanly,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(connect(t, path, newCarrier))
		})
	}
}

type pair struct {
	*testing.T
	ctx            context.Context
	path           session.Path
	proxy          *netsim.Proxy
	client, server *session.Conn
}

func connect(t *testing.T, path session.Path, newCarrier func() session.Carrier) *pair {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	options := func() session.Options {
		opts := session.Options{Protocol: "conformance", Ordered: []uint8{orderedChannel}, Newest: []uint8{newestChannel}}
		if newCarrier != nil {
			opts.Carriers = []session.Carrier{newCarrier()}
		}
		return opts
	}
	listener, err := session.Listen("127.0.0.1:0", session.ListenOptions{Options: options(), Key: "key", KeyLifetime: 1500 * time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(listener.Abort)

	p := &pair{T: t, ctx: ctx, path: path}
	if path == session.Auto {
		p.path = session.UDP
	}
	p.proxy, err = netsim.NewProxy(listener.Addr().String(), netsim.ProxyOptions{Seed: 1})
	require.NoError(t, err)
	t.Cleanup(func() { p.proxy.Close() })

	url := listener.URL()
	url.Host = p.proxy.Addr().String()
	p.client, err = session.Dial(ctx, url.String(), session.DialOptions{Options: options(), Path: path, Timeout: patience})
	require.NoError(t, err)
	t.Cleanup(p.client.Abort)
	p.server, err = listener.Accept(ctx)
	require.NoError(t, err)
	p.awaitPath()
	return p
}

func (p *pair) awaitPath() {
	require.Eventually(p, func() bool { return p.client.Stats().Path == p.path && p.server.Stats().Path == p.path },
		patience, 5*time.Millisecond, "the path %s", p.path)
}

func (p *pair) bothWays(test func(from, to *session.Conn)) {
	test(p.client, p.server)
	test(p.server, p.client)
}

func (p *pair) receive(c *session.Conn) session.Message {
	m, err := c.Receive(p.ctx)
	require.NoError(p, err)
	return m
}

func number(n int) []byte            { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
func numberOf(m session.Message) int { return int(binary.BigEndian.Uint32(m.Data)) }

// exchange sends count numbered messages, calling between after each, and returns
// the numbers in their order of arrival. It demands each exactly once.
func (p *pair) exchange(from, to *session.Conn, channel uint8, count int, between func(n int)) (got []int) {
	var want []int
	for n := range count {
		require.NoError(p, from.Send(channel, number(n)))
		from.Flush()
		want = append(want, n)
		between(n)
	}
	for range count {
		m := p.receive(to)
		require.Equal(p, channel, m.Channel)
		got = append(got, numberOf(m))
	}
	require.ElementsMatch(p, want, got)
	require.Eventually(p, func() bool { return from.Stats().QueuedMessages == 0 }, patience, 5*time.Millisecond)
	require.NoError(p, to.Poll(func(uint8, []byte) { assert.Fail(p, "a message was doubled") }))
	return got
}

func exactlyOnce(p *pair) {
	p.proxy.SetProfile(netsim.MustProfile(lossy))
	p.bothWays(func(from, to *session.Conn) { p.exchange(from, to, 255, 200, func(int) {}) })
}

func keepsOrder(p *pair) {
	p.proxy.SetProfile(netsim.MustProfile(lossy))
	assert.IsIncreasing(p, p.exchange(p.client, p.server, orderedChannel, 200, func(int) {}))
}

func everySize(p *pair) {
	random := rand.NewChaCha8([32]byte{})
	p.bothWays(func(from, to *session.Conn) {
		for _, size := range []int{0, 1, 1024, 1025, 1200, 16 << 10, 300_000} {
			msg := make([]byte, size)
			_, _ = random.Read(msg) // it cannot fail
			require.NoError(p, from.Send(0, msg))
			require.True(p, bytes.Equal(msg, p.receive(to).Data), "a message of %d bytes", size)
		}
		require.ErrorIs(p, from.SendUnreliable(0, make([]byte, session.MaxUnreliable+1)), session.ErrTooLarge)
	})
	require.ErrorIs(p, p.client.Send(0, make([]byte, 16<<20+1)), session.ErrTooLarge)
}

// stream sends numbered unreliable messages until count have arrived.
func (p *pair) stream(from, to *session.Conn, channel uint8, size, count int) (got []int) {
	for n := 0; len(got) < count; n++ {
		require.NoError(p, p.ctx.Err())
		require.NoError(p, from.SendUnreliable(channel, append(number(n), make([]byte, size-4)...)))
		from.Flush()
		require.NoError(p, to.Poll(func(_ uint8, msg []byte) {
			require.Len(p, msg, size)
			got = append(got, numberOf(session.Message{Data: msg}))
		}))
		time.Sleep(2 * time.Millisecond) // a game's pace, not a wait
	}
	return got
}

func atMostOnce(p *pair) {
	p.proxy.SetProfile(netsim.MustProfile(lossy))
	p.bothWays(func(from, to *session.Conn) {
		seen := map[int]bool{}
		for _, n := range p.stream(from, to, 3, session.MaxUnreliable, 30) {
			require.False(p, seen[n], "message %d was doubled", n)
			seen[n] = true
		}
	})
}

func newestWins(p *pair) {
	p.proxy.SetProfile(netsim.MustProfile(lossy))
	assert.IsIncreasing(p, p.stream(p.server, p.client, newestChannel, 16, 20))
}

func outlivesPaths(p *pair) {
	p.bothWays(func(from, to *session.Conn) {
		p.exchange(from, to, 0, 100, func(n int) {
			switch n {
			case 30:
				p.proxy.CutStreams()
			case 60:
				p.proxy.Rebind()
			}
		})
	})
	require.Eventually(p, func() bool { return p.client.Stats().Resumes > 0 }, patience, 5*time.Millisecond)
	p.awaitPath()
}

func outlivesOutage(p *pair) {
	p.proxy.SetFaults(netsim.Blackout())
	p.exchange(p.client, p.server, 0, 100, func(n int) {
		if n == 99 {
			require.Eventually(p, func() bool { return p.client.Stats().Silence > 1600*time.Millisecond }, patience, 5*time.Millisecond)
			p.proxy.SetFaults(netsim.Faults{})
		}
	})
	p.awaitPath()
	p.exchange(p.server, p.client, 0, 10, func(int) {})
}

func closesCleanly(p *pair) {
	require.NoError(p, p.client.Send(0, []byte("last words")))
	require.NoError(p, p.client.Close(p.ctx, "good game"))
	assert.Equal(p, "last words", string(p.receive(p.server).Data))

	_, err := p.server.Receive(p.ctx)
	assert.Equal(p, &session.ClosedError{Code: session.ErrClosed, Reason: "good game", Remote: true}, err)
	assert.ErrorIs(p, p.client.Send(0, nil), session.ErrClosed)
	assert.ErrorIs(p, p.server.Send(0, nil), session.ErrClosed)
}
