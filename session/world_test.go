package session_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	tick         = time.Second / 60
	resumeWindow = 30 * time.Second // by default
)

var builtInPaths = []session.Path{session.Auto, session.UDP, session.WebSocket, session.Hybrid}

func eachPath(t *testing.T, test func(t *testing.T, path session.Path)) {
	for _, path := range builtInPaths {
		t.Run(string(path), func(t *testing.T) { test(t, path) })
	}
}

// A world is a server on a simulated network.
type world struct {
	*netsim.Network
	t        testing.TB
	host     *netsim.Host
	listener *session.Listener
	clients  int
}

func newWorld(t testing.TB, seed uint64, opts session.ListenOptions, addrs ...netip.Addr) *world {
	w := &world{Network: netsim.New(seed), t: t}
	w.host = w.NewHost("server", addrs...)
	opts.Network = simnet.On(w.host)
	var err error
	w.listener, err = session.Listen(":7777", opts)
	require.NoError(t, err)
	return w
}

func (w *world) newHost(profile string, addrs ...netip.Addr) *netsim.Host {
	w.clients++
	host := w.NewHost(fmt.Sprint("client", w.clients), addrs...)
	host.SetProfile(netsim.MustProfile(profile))
	return host
}

// try logs in, and returns the connection whatever the outcome.
func (w *world) try(host *netsim.Host, url string, opts session.DialOptions) *session.Conn {
	opts.Network = simnet.On(host)
	conn, err := session.Connect(url, opts)
	require.NoError(w.t, err)
	w.await(time.Minute, "the login's outcome", func() bool { return isClosed(conn.Ready()) })
	return conn
}

func (w *world) await(limit time.Duration, what string, done func() bool) {
	w.t.Helper()
	require.True(w.t, w.RunUntil(limit, done), "waited %v for %s", limit, what)
}

// A pair is both ends of a connection.
type pair struct {
	*world
	host           *netsim.Host
	client, server *session.Conn
}

func (w *world) connect(host *netsim.Host, opts session.DialOptions) *pair {
	url := w.listener.URL()
	url.Host = "server:7777"
	p := &pair{world: w, host: host, client: w.try(host, url.String(), opts)}
	require.NoError(w.t, p.client.Err())
	var err error
	p.server, err = w.listener.Accept(ended())
	require.NoError(w.t, err)
	return p
}

// settledPair returns a connection that has reached its path.
func settledPair(t testing.TB, profile string, path session.Path) *pair {
	w := newWorld(t, 1, session.ListenOptions{})
	p := w.connect(w.newHost(profile), session.DialOptions{Path: path})
	p.awaitPath(10*time.Second, bestPath(path))
	return p
}

func bestPath(path session.Path) session.Path {
	if path == session.Auto {
		return session.UDP
	}
	return path
}

func (p *pair) awaitPath(limit time.Duration, path session.Path) {
	p.t.Helper()
	p.await(limit, "the path "+string(path), func() bool {
		return p.client.Stats().Path == path && p.server.Stats().Path == path
	})
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func events(c *session.Conn, kind session.EventKind) (found []session.Event) {
	for e, ok := c.NextEvent(); ok; e, ok = c.NextEvent() {
		if e.Kind == kind {
			found = append(found, e)
		}
	}
	return found
}

const (
	reliableChannel = iota
	inputChannel
	bulkChannel
)

// A flow sends a numbered reliable and a numbered unreliable message each tick,
// one way, and checks what arrives.
type flow struct {
	w        *world
	from, to *session.Conn
	sender   *netsim.Timer
	sentAt   []time.Time
	delays   [2]map[uint32]time.Duration // by channel and number
	inputs   []uint32                    // in order of arrival
	bulk     int
}

func (w *world) startFlow(from, to *session.Conn) *flow {
	f := &flow{w: w, from: from, to: to, delays: [2]map[uint32]time.Duration{{}, {}}}
	f.sender = w.Every(tick, f.send)
	w.Every(tick/4, func() { _ = to.Poll(f.receive) })
	return f
}

func (p *pair) startFlows() (up, down *flow) {
	return p.startFlow(p.client, p.server), p.startFlow(p.server, p.client)
}

func (f *flow) send() {
	msg := binary.BigEndian.AppendUint32(nil, uint32(len(f.sentAt)))
	if f.from.Send(reliableChannel, msg) == nil {
		f.sentAt = append(f.sentAt, f.w.Now())
		require.NoError(f.w.t, f.from.SendUnreliable(inputChannel, msg))
		f.from.Flush()
	}
}

func (f *flow) receive(channel uint8, msg []byte) {
	if channel == bulkChannel {
		f.bulk += len(msg)
		return
	}
	number := binary.BigEndian.Uint32(msg)
	if _, seen := f.delays[channel][number]; seen {
		require.Failf(f.w.t, "doubled", "message %d on channel %d", number, channel)
	}
	f.delays[channel][number] = f.w.Now().Sub(f.sentAt[number])
	if channel == inputChannel {
		f.inputs = append(f.inputs, number)
	}
}

// worst returns the longest delay on a channel.
func (f *flow) worst(channel uint8) (worst time.Duration) {
	for _, delay := range f.delays[channel] {
		worst = max(worst, delay)
	}
	return worst
}

// finish demands that the connection lives, and that every reliable message arrives.
func finish(flows ...*flow) {
	for _, f := range flows {
		f.sender.Stop()
	}
	for _, f := range flows {
		f.w.t.Helper()
		f.w.await(30*time.Second, "every reliable message", func() bool { return len(f.delays[reliableChannel]) == len(f.sentAt) })
		require.NotEmpty(f.w.t, f.sentAt)
		require.NoError(f.w.t, f.from.Err())
	}
}
