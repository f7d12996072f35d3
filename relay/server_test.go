package relay_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/storetest"
	"github.com/stepwire/stepwire/relay/redisstore"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session"
)

// The tests in this file use real sockets, goroutines and time.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var patient = session.DialOptions{Timeout: time.Minute}

func listen(t *testing.T, opts relay.Options) *relay.Server {
	server, err := relay.Listen("127.0.0.1:0", opts)
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	return server
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.Eventually(t, done, time.Minute, 5*time.Millisecond, "waiting for %s", what)
}

// A liveMatch is players who play on their own goroutines until the test ends.
type liveMatch struct {
	t       *testing.T
	clients []*relay.Client
	ticks   []atomic.Int64
	sums    sync.Map // by tick
}

func playLive(t *testing.T, rules lockstep.Rules, servers ...*relay.Server) *liveMatch {
	m := &liveMatch{t: t, clients: make([]*relay.Client, rules.Seats), ticks: make([]atomic.Int64, rules.Seats)}
	var joined, playing sync.WaitGroup
	t.Cleanup(playing.Wait)
	for i := range rules.Seats {
		joined.Go(func() {
			var err error
			m.clients[i], err = relay.Join(t.Context(), servers[i%len(servers)].URL().String(), relay.JoinOptions{Room: "friday", Rules: rules, Dial: patient})
			if assert.NoError(t, err) {
				playing.Go(func() { m.play(i) })
			}
		})
	}
	joined.Wait()
	require.False(t, t.Failed())
	m.playOn()
	return m
}

func (m *liveMatch) play(i int) {
	defer m.clients[i].Abort()
	s, err := lockstep.NewSession(m.clients[i], &tally{}, lockstep.Config{Input: steer, OnConfirmed: func(f *lockstep.Frame, sum uint64) {
		first, _ := m.sums.LoadOrStore(f.Tick, sum)
		assert.Equal(m.t, first, sum, "tick %d", f.Tick)
		m.ticks[i].Store(int64(f.Tick))
	}})
	for ; err == nil && m.t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
		_, err = s.Update(time.Now())
	}
	assert.NoError(m.t, err)
}

func (m *liveMatch) playOn() {
	m.t.Helper()
	goal := m.ticks[0].Load() + 20
	for i := range m.ticks {
		eventually(m.t, "play to go on", func() bool { return m.ticks[i].Load() >= goal })
	}
}

func TestMatchSurvivesRedisAndThenItsOwner(t *testing.T) {
	t.Parallel()
	redis := storetest.StartRedis(t)
	var servers []*relay.Server
	for range 2 {
		shared, err := redisstore.Open(redis.URL())
		require.NoError(t, err)
		t.Cleanup(func() { shared.Close() })
		servers = append(servers, listen(t, relay.Options{AccessKey: "key", TicketKey: auth.TicketKey{1}, Store: shared}))
	}
	m := playLive(t, quad, servers...)
	owner, other := servers[0], servers[1]
	if len(owner.Rooms()) == 0 {
		owner, other = other, owner
	}

	redis.Kill()
	_, err := relay.Join(t.Context(), owner.URL().String(), relay.JoinOptions{Room: "monday", Rules: duel, Dial: patient})
	require.ErrorIs(t, err, relay.ErrStoreDown)
	m.playOn()
	redis.Start()
	eventually(t, "the store", func() bool { return owner.Ready() == nil && other.Ready() == nil })

	owner.Abort()
	eventually(t, "the takeover", func() bool { return other.Stats().Players == quad.Seats })
	m.playOn()
	assert.Empty(t, owner.Rooms())
}

func TestShutdownWaitsForTheMatchAndItsHooks(t *testing.T) {
	t.Parallel()
	recording := &tape{}
	server := listen(t, relay.Options{
		Record:  func(string, lockstep.Setup) relay.Recorder { return recording },
		NewGame: func(string, lockstep.Setup) (lockstep.Stepper, error) { return &tally{}, nil },
	})
	m := playLive(t, duel, server)
	ctx, giveUp := context.WithCancel(t.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- server.Shutdown(ctx) }()
	eventually(t, "draining", func() bool { return server.Ready() != nil })

	_, err := relay.Join(t.Context(), server.URL().String(), relay.JoinOptions{Room: "monday", Rules: duel, Dial: patient})
	require.ErrorIs(t, err, relay.ErrDraining)
	m.playOn()
	require.Empty(t, stopped)
	giveUp()
	require.NoError(t, <-stopped)
	assert.Equal(t, 1, recording.closes)
	assert.Greater(t, recording.ticks, lockstep.Tick(40))
}

func TestClosingFreesTheSeatAndTheRoom(t *testing.T) {
	server := listen(t, relay.Options{})
	c, err := relay.Join(t.Context(), " "+server.URL().String()+"\r\n", relay.JoinOptions{Room: "friday", Rules: duel, Dial: patient})
	require.NoError(t, err)
	require.NoError(t, c.Close(t.Context()))
	require.NoError(t, c.Close(t.Context()))
	assert.ErrorIs(t, c.Poll(nil), session.ErrClosed)
	eventually(t, "the room to go", func() bool { return server.Stats().Rooms == 0 })
}

func TestJoinFailsWithTheCause(t *testing.T) {
	server, stranger := listen(t, relay.Options{}), listen(t, relay.Options{})
	opts := relay.JoinOptions{Room: "friday", Rules: duel, Dial: patient}
	url := server.URL()
	url.Fingerprint = stranger.URL().Fingerprint
	_, err := relay.Join(t.Context(), url.String(), opts)
	assert.ErrorIs(t, err, session.ErrFingerprint)
	_, err = relay.Join(t.Context(), "localhost", opts)
	assert.ErrorIs(t, err, session.ErrBadURL)
	_, err = relay.Join(expired(), server.URL().String(), opts)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestProbeIsEchoedAndTakesNoSeat(t *testing.T) {
	server := listen(t, relay.Options{})
	opts := patient
	opts.Path, opts.UnreliableTTL = session.WebSocket, time.Minute
	conn, err := relay.Probe(t.Context(), server.URL().String(), opts)
	require.NoError(t, err)
	defer conn.Abort()
	eventually(t, "an echo", func() bool {
		echoed := false
		assert.NoError(t, conn.SendUnreliable(9, []byte("ping")))
		assert.NoError(t, conn.Poll(func(channel uint8, msg []byte) { echoed = channel == 9 && string(msg) == "ping" }))
		return echoed
	})
	assert.Empty(t, server.Rooms())

	url := server.URL()
	url.Key = "guess"
	_, err = relay.Probe(t.Context(), url.String(), opts)
	assert.ErrorIs(t, err, session.ErrBadKey)
}

func TestPublicAddressGoesIntoTheInvite(t *testing.T) {
	for public, want := range map[string]string{
		"relay.example": "relay.example:PORT", "relay.example:0": "relay.example:PORT", "relay.example:443": "relay.example:443",
		"2001:db8::1": "[2001:db8::1]:PORT", "[2001:db8::1]": "[2001:db8::1]:PORT",
	} {
		server := listen(t, relay.Options{Public: public, PublicCA: true, AccessKey: "key"})
		want = strings.Replace(want, "PORT", fmt.Sprint(server.Addr().Port()), 1)
		assert.Equal(t, session.URL{Host: want, Key: "key"}, server.URL())
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for reason, opts := range map[string]relay.Options{
		"would admit nobody": {TokensOnly: true},
		"the same TicketKey": {Store: store.NewMemory(time.Now), AccessKey: "key"},
		"SeatHold:-1s":       {Limits: relay.Limits{SeatHold: -time.Second}},
		`Public "a b/c"`:     {Public: "a b/c"},
	} {
		_, err := relay.Listen("127.0.0.1:0", opts)
		assert.ErrorContains(t, err, reason)
	}
}

func TestTooHighALimitOnSnapshotsIsRefused(t *testing.T) {
	n := newWorld(t, 1).newNode(relay.Options{Limits: relay.Limits{SnapshotBytes: 1<<30 + 1}})
	_, err := relay.Listen(":7777", n.opts)
	require.ErrorContains(t, err, "at most 1 GiB")
}
