package search

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A fakeRelay refuses every login, and keeps its hello.
type fakeRelay struct {
	host    *netsim.Host
	url     session.URL
	refusal error
	hellos  []proto.Hello
}

func newFakeRelay(t *testing.T, network *netsim.Network, name string) *fakeRelay {
	r := &fakeRelay{host: network.NewHost(name), refusal: proto.Refuse(proto.ErrRetry, "not yet")}
	opts := session.ListenOptions{Options: session.Options{Network: simnet.On(r.host)}}
	opts.Login = func(_ context.Context, req *session.Request) (session.Admission, error) {
		h, err := proto.ParseHello(req.Hello)
		require.NoError(t, err)
		r.hellos = append(r.hellos, h)
		return session.Admission{}, r.refusal
	}
	l, err := session.Listen(":7777", opts)
	require.NoError(t, err)
	r.url = l.URL()
	return r
}

func (r *fakeRelay) lastLost() []string { return r.hellos[len(r.hellos)-1].Lost }

// startSearch polls a search as a client does, from a host of its own.
func startSearch(t *testing.T, network *netsim.Network, invite *fakeRelay, resuming bool) (*Search, *netsim.Host) {
	host := network.NewHost("player")
	s := New(invite.url, session.DialOptions{Options: session.Options{Network: simnet.On(host)}})
	network.Every(10*time.Millisecond, func() {
		for a := s.Finished(); a != nil; a = s.Finished() {
			s.Failed(network.Now(), a, a.Conn.Err())
		}
		s.Begin(network.Now())
		require.NoError(t, s.Dial(network.Now(), proto.Hello{Client: "c", Resuming: resuming}))
	})
	return s, host
}

func TestARefusedLoginIsRepeatedAtItsPace(t *testing.T) {
	network := netsim.New(1)
	relay := newFakeRelay(t, network, "a")
	s, _ := startSearch(t, network, relay, false)
	network.Run(10 * retryAfterRefusal)
	require.Len(t, relay.hellos, 10)
	assert.EqualValues(t, 10, relay.hellos[9].Attempt)
	assert.ErrorIs(t, s.Err(), proto.ErrRetry)
}

func TestOnlyAResumingClientOverlapsLoginsAndItKeepsTheOldest(t *testing.T) {
	for resuming, want := range map[bool]int{false: 1, true: maxPending} {
		network := netsim.New(1)
		relay := newFakeRelay(t, network, "a")
		relay.host.SetFaults(netsim.Blackout())
		s, _ := startSearch(t, network, relay, resuming)
		network.Run(5 * time.Second)
		require.Len(t, s.pending, want)
		assert.EqualValues(t, 1, s.pending[0].Number)
	}
}

// redirectedSearch is one that was sent from the first relay on to the second.
func redirectedSearch(t *testing.T) (network *netsim.Network, first, second *fakeRelay, player *netsim.Host) {
	network = netsim.New(1)
	first, second = newFakeRelay(t, network, "a"), newFakeRelay(t, network, "b")
	first.refusal = proto.Redirect{From: first.url.String(), To: second.url.String()}.Refusal()
	s, player := startSearch(t, network, first, true)
	network.Run(time.Second)
	require.NotEmpty(t, second.hellos)
	require.ErrorIs(t, s.Err(), proto.ErrRetry, "a redirect explains nothing")
	return network, first, second, player
}

func TestARelayIsLostOnceItFailsWhileAnotherAnswers(t *testing.T) {
	network, first, second, _ := redirectedSearch(t)
	assert.Empty(t, first.lastLost())
	second.host.SetFaults(netsim.Blackout())
	network.Run(2 * time.Second)
	assert.Equal(t, []string{second.url.String()}, first.lastLost())

	second.host.SetFaults(netsim.Faults{})
	network.Run(15 * time.Second)
	assert.Empty(t, first.lastLost())
}

func TestAClientsOwnOutageLosesNoRelay(t *testing.T) {
	network, first, second, player := redirectedSearch(t)
	player.SetFaults(netsim.Blackout())
	network.Run(3 * time.Second)
	player.SetFaults(netsim.Faults{})
	before := len(first.hellos)
	network.Run(3 * time.Second)
	require.Greater(t, len(first.hellos), before)
	for _, h := range first.hellos {
		assert.NotContains(t, h.Lost, second.url.String())
	}
}

func TestWhichFailuresAreWorthRetrying(t *testing.T) {
	type when struct{ joiningOne, joiningMany, resumingOne, resumingMany bool }
	for err, want := range map[error]when{
		proto.ErrRetry:                   {true, true, true, true},
		proto.ErrDraining:                {false, false, true, true},
		errors.New("connection refused"): {false, true, true, true},
		session.ErrFingerprint:           {false, true, false, true},
		session.ErrBadKey:                {false, false, false, true},
		proto.ErrKicked:                  {},
	} {
		one, many := &Search{targets: make(targets, 1)}, &Search{targets: make(targets, 2)}
		got := when{one.WorthRetrying(err, false), many.WorthRetrying(err, false), one.WorthRetrying(err, true), many.WorthRetrying(err, true)}
		assert.Equal(t, want, got, "%v", err)
	}
}

func TestRelaysAreForgottenOnlyForLackOfSpace(t *testing.T) {
	invite := &target{url: session.URL{Host: "home.example:7777", Key: "key"}}
	known := targets{invite}
	for i := range 3 * maxTargets {
		name := fmt.Sprintf("stepwire://r%d.example:7777", i)
		known.learn([]string{name}, invite)
		require.Len(t, known, 2+i%proto.MaxRelays)
		assert.Equal(t, target{url: session.URL{Host: name[len("stepwire://"):], Key: "key"}, name: name}, *known[len(known)-1])
		assert.Same(t, invite, known[0])
	}
}

// FuzzWelcome checks what a relay's answers can make a client dial.
func FuzzWelcome(f *testing.F) {
	f.Add([]byte(`{"ticket":"t","relay":"stepwire://a.example:1","relays":["stepwire://b.example:1","stepwire+plain://c.example:1"]}`))
	f.Add([]byte(`{"to":"stepwire+plain://a.example:1"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := New(session.URL{Host: "home.example:7777"}, session.DialOptions{})
		a := &Attempt{target: s.targets[0]}
		s.Failed(time.Time{}, a, &session.RefusedError{Code: proto.ErrRedirect, Detail: data})
		if w, err := proto.ParseWelcome(data); err == nil {
			s.Succeeded(a, w)
		}
		require.LessOrEqual(t, len(s.targets), maxTargets)
		for _, target := range s.targets {
			require.False(t, target.url.Plain, "the key would leave TLS")
		}
	})
}
