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

// playFrom starts a player without input delay, 60 ms from the relay.
func (w *world) playFrom(host *netsim.Host, url string, opts relay.JoinOptions) *player {
	p := &player{w: w, host: host, sums: map[lockstep.Tick]uint64{}}
	host.SetProfile(netsim.Profile{Delay: 60 * time.Millisecond})
	opts.Room = "friday"
	p.dial(url, opts)
	require.NoError(w.t, p.err)
	p.play(p.Client, p.summing(lockstep.FixedDelay(0)))
	w.await(5*time.Second, "the login", p.Joined)
	return p
}

// summing returns the settings of a player who keeps each confirmed checksum.
func (p *player) summing(delay lockstep.Delay) lockstep.Config {
	return lockstep.Config{Input: steer, Delay: delay, OnConfirmed: func(f *lockstep.Frame, sum uint64) { p.sums[f.Tick] = sum }}
}

// neighbours starts a duel between players who are 10 ms apart.
func (w *world) neighbours(n *node, hostA, hostB *netsim.Host, direct bool) (a, b *player) {
	w.SetPair(hostA, hostB, netsim.Profile{Delay: 10 * time.Millisecond})
	opts := relay.JoinOptions{Rules: duel, Direct: direct}
	a, b = w.playFrom(hostA, n.url(), opts), w.playFrom(hostB, n.url(), opts)
	w.playOn(5*time.Second, a, b)
	return a, b
}

func (w *world) behind(kind netsim.NATKind) *netsim.Host {
	w.hosts++
	return w.NewNAT(kind, netip.Addr{}).NewHost(fmt.Sprint("player", w.hosts))
}

func (w *world) awaitDirect(a, b *player) {
	w.t.Helper()
	w.await(5*time.Second, "a direct path", func() bool {
		return a.Stats().Direct.Has(b.status.Seat) && b.Stats().Direct.Has(a.status.Seat)
	})
}

func TestDirectPathsSpareNeighboursMostOfTheirRollbacks(t *testing.T) {
	replayed := func(direct bool) int {
		w := newWorld(t, 1)
		a, b := w.neighbours(w.relay(relay.Options{}), w.behind(netsim.PortRestricted), w.behind(netsim.PortRestricted), direct)
		w.Run(20 * time.Second)
		w.playOn(time.Second, a, b)
		return a.status.ReplayedTicks + b.status.ReplayedTicks
	}
	relayed := replayed(false)
	require.Greater(t, relayed, 1000)
	assert.LessOrEqual(t, replayed(true), relayed/5)
}

func TestAMatchPlaysBehindEveryPairOfNATs(t *testing.T) {
	kinds := []netsim.NATKind{netsim.FullCone, netsim.PortRestricted, netsim.Symmetric}
	for i := range 9 {
		kindA, kindB := kinds[i%3], kinds[i/3]
		t.Run(fmt.Sprint(kindA, " and ", kindB), func(t *testing.T) {
			w := newWorld(t, 1)
			a, b := w.neighbours(w.relay(relay.Options{}), w.behind(kindA), w.behind(kindB), true)
			w.Run(2 * time.Second)
			w.playOn(time.Second, a, b)
			possible := min(kindA, kindB) == netsim.FullCone || max(kindA, kindB) != netsim.Symmetric
			for _, p := range []*player{a, b} {
				assert.Equal(t, possible, p.Stats().Direct != 0)
				assert.Equal(t, possible, p.status.DirectInputs > 0)
			}
		})
	}
}

func TestOnlyPlayersWhoBothOptInHearOfEachOther(t *testing.T) {
	for _, forbidden := range []bool{false, true} {
		w := newWorld(t, 1)
		n := w.relay(relay.Options{NoDirect: forbidden})
		talked := map[netip.Addr]bool{}
		w.Tap(func(d netsim.Datagram) {
			if from, to := d.From.Addr(), d.To.Addr(); from != n.host.Addr() && to != n.host.Addr() {
				talked[from], talked[to] = true, true
			}
		})
		join := func(opts relay.JoinOptions) *player {
			opts.Rules = trio
			return w.playFrom(w.host("player"), n.url(), opts)
		}
		a, b, shy := join(relay.JoinOptions{Direct: true}), join(relay.JoinOptions{Direct: true}), join(relay.JoinOptions{})
		w.playOn(5*time.Second, a, b, shy, join(relay.JoinOptions{Direct: true, Spectate: true}))
		if forbidden {
			assert.Empty(t, talked)
		} else {
			assert.Equal(t, map[netip.Addr]bool{a.host.Addr(): true, b.host.Addr(): true}, talked)
		}
	}
}

func TestDirectPathsOutliveKeysAddressesAndTheRelay(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{Listen: session.ListenOptions{KeyLifetime: 20 * time.Second}})
	a, b := w.neighbours(n, w.host("player"), w.behind(netsim.PortRestricted), true)
	for _, upset := range []func(){func() { w.Run(20 * time.Second) }, a.host.Rebind, func() { a.host.SetAddrs() }, n.restart} {
		upset()
		w.Run(7 * time.Second)
		w.awaitDirect(a, b)
		before := b.status.DirectInputs
		w.playOn(5*time.Second, a, b)
		require.Greater(t, b.status.DirectInputs, before)
	}

	b.leave()
	assert.Zero(t, a.Stats().Direct)
}

func TestLosingTheDirectPathDoesNotStallTheMatch(t *testing.T) {
	w := newWorld(t, 1)
	a, b := w.neighbours(w.relay(relay.Options{}), w.host("player"), w.host("player"), true)
	w.awaitDirect(a, b)
	stalled := a.status.StalledTicks
	w.SetPair(a.host, b.host, netsim.Profile{Loss: 1})
	w.Run(5 * time.Second)
	w.playOn(time.Second, a, b)
	assert.Zero(t, a.Stats().Direct)
	assert.Equal(t, stalled, a.status.StalledTicks)
}

func TestAPlayerCannotAimTheOthersAtAStranger(t *testing.T) {
	w := newWorld(t, 1)
	n, stranger := w.relay(relay.Options{}), w.host("stranger")
	honest := w.playFrom(w.host("player"), n.url(), relay.JoinOptions{Rules: duel, Direct: true})
	liar := w.playFrom(w.host("player"), n.url(), relay.JoinOptions{Rules: duel})
	probes := 0
	w.Tap(func(d netsim.Datagram) {
		if d.From.Addr() == honest.host.Addr() && d.To.Addr() == liar.host.Addr() {
			probes++
		}
	})
	for serial := 1; serial <= 100; serial++ {
		offer := fmt.Sprintf(`{"offer":{"serial":%d,"candidates":["%s:%[1]d","%[3]s:%[1]d"]}}`, serial, stranger.Addr(), liar.host.Addr())
		require.NoError(t, liar.Send(5, []byte(offer)))
		w.Run(100 * time.Millisecond)
	}
	w.playOn(time.Second, honest, liar)
	assert.Zero(t, stranger.Stats().Down)
	assert.Positive(t, probes, "its own address is believed")
	assert.LessOrEqual(t, probes, (4+5+1)*12, "a burst of offers, and then one in 2 s")
}

func TestOnlyTheFirstSixteenPlayersGetDirectPaths(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	var players []*player
	for range 17 {
		players = append(players, w.playFrom(w.host("player"), n.url(), relay.JoinOptions{Rules: lockstep.Rules{Seats: 18, InputSize: 2}, Direct: true}))
	}
	w.Run(time.Second)
	assert.Equal(t, 15, players[0].Stats().Direct.Len())
	assert.Zero(t, players[16].Stats().Direct)

	players[0].leave()
	assert.Equal(t, 15, players[16].Stats().Direct.Len())
}
