package relay_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A sickStore fails as it is told to, and counts the whole records that it is sent.
type sickStore struct {
	store.Store
	full     bool
	refuses  func(store.Update) bool // before the write
	deaf     bool                    // after it
	rewrites int
}

func (s *sickStore) Announce(ctx context.Context, url string, ttl time.Duration) ([]string, error) {
	if s.full {
		return nil, store.ErrFull
	}
	return s.Store.Announce(ctx, url, ttl)
}

func (s *sickStore) Write(ctx context.Context, updates []store.Update) (outcomes []store.Outcome, err error) {
	for _, u := range updates {
		if u.Reset && len(u.Entries) > 0 {
			s.rewrites++
		}
		outcome := []store.Outcome{store.Failed}
		if s.refuses != nil && s.refuses(u) {
			err = errors.New("refused")
		} else {
			outcome, _ = s.Store.Write(ctx, []store.Update{u})
		}
		outcomes = append(outcomes, outcome...)
	}
	if s.deaf {
		return nil, context.DeadlineExceeded
	}
	return outcomes, err
}

func (w *world) sickCluster() ([]*node, *sickStore) {
	nodes := w.cluster(2, relay.Options{})
	sick := &sickStore{Store: w.store}
	w.store = sick
	return nodes, sick
}

// readiness returns the answers that a relay gives over some time, without repeats.
func (n *node) readiness(over time.Duration) (ready []bool) {
	for range over / (50 * time.Millisecond) {
		ready = append(ready, n.Ready() == nil)
		n.w.Run(50 * time.Millisecond)
	}
	return slices.Compact(ready)
}

func TestAFailingStoreIsOneOutageAndCostsNoRewrite(t *testing.T) {
	for name, fault := range map[string]func(s *sickStore, on bool){
		"full":         func(s *sickStore, on bool) { s.full = on },
		"writes fail":  func(s *sickStore, on bool) { s.refuses = func(store.Update) bool { return on } },
		"answers lost": func(s *sickStore, on bool) { s.deaf = on },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			nodes, sick := w.sickCluster()
			players := w.match(duel, nodes[0].url())
			w.Run(time.Second)
			sick.rewrites = 0
			fault(sick, true)
			assert.Equal(t, []bool{true, false}, nodes[0].readiness(4*time.Second))
			fault(sick, false)
			assert.Equal(t, []bool{false, true}, nodes[0].readiness(3*time.Second))
			assert.Zero(t, sick.rewrites)

			// With the players gone too, only a log without a hole has this frame.
			lately := players[0].status.Confirmed - 60
			sum := players[0].sums[lately]
			nodes[0].host.Crash()
			for i, p := range players {
				p.host.Crash()
				players[i] = w.connect(nodes[1].url(), relay.JoinOptions{Ticket: p.saved})
			}
			w.await(10*time.Second, "that frame", func() bool { return players[0].sums[lately] != 0 })
			assert.Equal(t, sum, players[0].sums[lately])
		})
	}
}

func TestAStoreThatHoversAtItsLimitDoesNotMakeReadinessFlap(t *testing.T) {
	w := newWorld(t, 1)
	nodes, sick := w.sickCluster()
	fill := func(spaceFor time.Duration) []bool {
		sick.full = true
		w.Run(time.Second)
		require.ErrorIs(t, nodes[0].Ready(), store.ErrFull)
		sick.full = false
		return nodes[0].readiness(spaceFor)
	}
	assert.Equal(t, []bool{false, true}, fill(time.Second))
	for _, spaceFor := range []time.Duration{time.Second, 35 * time.Second, 35 * time.Second} {
		assert.Equal(t, []bool{false}, fill(spaceFor))
	}
	assert.Equal(t, []bool{false, true}, fill(61*time.Second))
	assert.Equal(t, []bool{false, true}, fill(time.Second), "the earlier outage is forgotten")
}

func TestAnOldOwnersNewcomerDoesNotUnseatTheNewOwners(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	old, opts := nodes[0], relay.JoinOptions{Room: "friday", Rules: trio}
	first := w.join(old.url(), opts)
	w.Run(time.Second)
	old.storeDown = true
	old.host.SetFaults(netsim.Blackout())
	w.await(10*time.Second, "the failover", func() bool { return first.on(nodes[1]) })
	w.Run(6 * time.Second)
	seated := w.join(nodes[1].url(), opts)
	old.host.SetFaults(netsim.Faults{})
	stray := w.join(old.url(), opts)
	require.True(t, stray.on(old))
	require.Equal(t, seated.Seats(), stray.Seats())

	old.storeDown = false
	stray.fails(10*time.Second, relay.ErrSeatTaken)
	w.playOn(10*time.Second, first, seated, w.join(old.url(), opts))
}

func TestANewcomerLeavesTheSeatThatTheStoreNeverHeardOf(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	opts := relay.JoinOptions{Room: "friday", Rules: lockstep.Rules{Seats: 3, InputSize: 2}}
	w.join(nodes[0].url(), opts)
	w.Run(time.Second)
	nodes[0].storeDown = true
	unrecorded := w.join(nodes[0].url(), opts)
	require.Equal(t, lockstep.Seats(1), unrecorded.Seats())

	unrecorded.host.SetFaults(netsim.Blackout())
	nodes[0].host.Crash()
	newcomer := w.connect(nodes[1].url(), opts)
	w.await(10*time.Second, "the newcomer", newcomer.Joined)
	unrecorded.host.SetFaults(netsim.Faults{})
	w.playOn(10*time.Second, unrecorded, newcomer)
	assert.Equal(t, lockstep.Seats(1), unrecorded.Seats())
	assert.Equal(t, lockstep.Seats(2), newcomer.Seats())
}

func TestAFullStoreHearsOfClosedRooms(t *testing.T) {
	w := newWorld(t, 1)
	nodes, sick := w.sickCluster()
	players := w.match(duel, nodes[0].url())
	sick.full = true
	players[0].leave()
	players[1].leave()
	record, err := sick.Lookup(t.Context(), "friday")
	require.NoError(t, err)
	assert.Contains(t, string(record.Head), `"closed":true`)
}

func TestARoomThatTheStoreWillNotTakeKeepsItsNameAndCanMove(t *testing.T) {
	w := newWorld(t, 1)
	nodes, sick := w.sickCluster()
	sick.refuses = func(u store.Update) bool { return u.Room == "friday" && len(u.Entries) > 0 }
	players := w.match(duel, nodes[0].url())
	w.Run(20 * time.Second)
	assert.Less(t, sick.rewrites, 10)
	w.refused(nodes[1].url(), relay.JoinOptions{Room: "friday", Rules: duel}, relay.ErrRoomFull, "0 of its 2")
	assert.Positive(t, nodes[0].Stats().StoreErrors)

	check := unchanged(t, players)
	nodes[0].host.Crash()
	w.playOn(5*time.Second, players...)
	check()
}

func (w *world) relayWith(change func(*relay.Options)) *node {
	n := w.newNode(relay.Options{})
	n.opts.Store = storeLink{n}
	change(&n.opts)
	n.start()
	return n
}

func TestARelayWithOtherKeysStaysOutAndSaysWhich(t *testing.T) {
	for key, change := range map[string]func(*relay.Options){
		"ticket key": func(o *relay.Options) { o.TicketKey = auth.TicketKey{2} },
		"access key": func(o *relay.Options) { o.AccessKey = "other" },
	} {
		t.Run(key, func(t *testing.T) {
			w := newWorld(t, 1)
			owner := w.cluster(1, relay.Options{})[0]
			outsider := w.relayWith(change)
			require.ErrorContains(t, outsider.Ready(), "another "+key)
			w.refused(outsider.url(), relay.JoinOptions{Room: "monday", Rules: duel}, relay.ErrStoreDown, "keys differ")
			players := w.match(duel, owner.url())
			w.Run(2 * time.Second)
			assert.Equal(t, 1, owner.Stats().Relays)

			check := unchanged(t, players)
			owner.host.Crash()
			assert.Equal(t, []bool{false}, outsider.readiness(5*time.Second))
			owner.start()
			w.playOn(5*time.Second, players...)
			check()
			assert.NoError(t, owner.Ready())
		})
	}
}

// A keylessLink hides the fingerprints, as if every relay were of the first release.
type keylessLink struct{ storeLink }

func (l keylessLink) Lookup(ctx context.Context, room string) (store.Record, error) {
	if room == "\tkeys" {
		return store.Record{}, nil
	}
	return l.storeLink.Lookup(ctx, room)
}

func TestAnUnnoticedRelayWithAnotherTicketKeyLeavesMatchesToTheOthers(t *testing.T) {
	w := newWorld(t, 1)
	w.wipeStore()
	nodes := make([]*node, 3)
	for i, key := range []auth.TicketKey{{1}, {2}, {1}} {
		nodes[i] = w.relayWith(func(o *relay.Options) {
			o.Store = keylessLink{o.Store.(storeLink)}
			o.TicketKey = key
		})
	}
	nodes[2].host.SetProfile(netsim.MustProfile("delay=80ms")) // so the wrong one is asked first
	w.Run(time.Second)
	players := w.match(duel, nodes[0].url())
	check := unchanged(t, players)
	require.NoError(t, nodes[0].Shutdown(t.Context()))
	w.playOn(5*time.Second, players...)
	check()
	assert.Equal(t, nodes[2:], owners(nodes[1:]...))
}

func TestTheAccessKeyCanBeChangedOneRelayAtATime(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	check := unchanged(t, players)
	for _, n := range nodes {
		n.opts.AccessKey = "new"
		n.restart()
		w.playOn(6*time.Second, players...)
		w.Run(3 * time.Second)
	}
	check()
	assert.NoError(t, errors.Join(nodes[0].Ready(), nodes[1].Ready()))
}
