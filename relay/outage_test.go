package relay_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// freeze returns the longest that the first player goes without a new frame, from a
// fault until all play on.
func (w *world) freeze(players []*player, fault func()) (longest time.Duration) {
	p := players[0]
	confirmed, since := p.status.Confirmed, w.Elapsed()
	p.updated = func() {
		if p.status.Confirmed > confirmed {
			longest = max(longest, w.Elapsed()-since)
			confirmed, since = p.status.Confirmed, w.Elapsed()
		}
	}
	fault()
	w.playOn(5*time.Second, players...)
	return longest
}

func TestAGracefulRestartFreezesPlayersLessThanACrash(t *testing.T) {
	for _, startTime := range []time.Duration{20 * time.Millisecond, 100 * time.Millisecond, 300 * time.Millisecond} {
		var graceful, crash time.Duration
		const seeds = 4
		for seed := range uint64(seeds) {
			w := newWorld(t, seed)
			n := w.relay(relay.Options{})
			players := w.match(quad, n.url())
			restartAfter := func(stop func()) time.Duration {
				w.join(n.url(), relay.JoinOptions{Room: "friday", Spectate: true}).host.Freeze(time.Hour) // who will not answer
				return w.freeze(players, func() {
					stop()
					w.Run(startTime)
					n.start()
				})
			}
			graceful += restartAfter(func() { require.NoError(t, n.Shutdown(expired())) }) / seeds
			crash += restartAfter(n.host.Crash) / seeds
		}
		t.Logf("a relay that takes %v to start: frozen for %v after Shutdown, %v after a crash", startTime, graceful, crash)
		assert.Less(t, graceful, crash)
	}
}

func TestPlayersBehindOneAddressReturnThoughItHasNoLoginsLeft(t *testing.T) {
	const crowd = 8
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{Listen: session.ListenOptions{LoginsPerMinute: 2 * crowd}})
	nat := w.NewNAT(netsim.PortRestricted, netip.Addr{})
	enter := func(url, room string) *player {
		p := &player{w: w, host: nat.NewHost(fmt.Sprint("guest", w.Elapsed())), sums: map[lockstep.Tick]uint64{}}
		p.dial(url, relay.JoinOptions{Room: room, Rules: lockstep.Rules{Seats: crowd, InputSize: 2}})
		p.play(p.Client, lockstep.Config{Input: steer, OnConfirmed: func(f *lockstep.Frame, sum uint64) { p.sums[f.Tick] = sum }})
		w.await(time.Second, "the login", func() bool { return p.err != nil || p.Joined() })
		return p
	}
	var players []*player
	for range crowd {
		players = append(players, enter(nodes[0].url(), "party"))
	}
	w.playOn(5*time.Second, players...)

	nodes[0].host.Crash()
	nodes[1].storeDown = true
	w.Run(4 * time.Second)
	for range 2 * crowd {
		require.ErrorIs(t, enter(nodes[1].url(), "other").err, relay.ErrStoreDown, "the players' retries cost newcomers nothing")
	}
	require.ErrorIs(t, enter(nodes[1].url(), "other").err, session.ErrLimit)
	nodes[1].storeDown = false
	w.playOn(5*time.Second, players...)
	assert.EqualValues(t, 1, nodes[1].Stats().Session.Refusals[session.ErrLimit])
}
