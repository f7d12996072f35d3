package relay_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/storetest"
	"github.com/stepwire/stepwire/relay/redisstore"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

func quick(rules lockstep.Rules) relay.JoinOptions {
	return relay.JoinOptions{Mode: relay.QuickMatch, Rules: rules}
}

// aloneAndInACluster runs a test with two ways in, which lead to one relay or to two.
func aloneAndInACluster(t *testing.T, test func(t *testing.T, w *world, a, b *node)) {
	t.Run("alone", func(t *testing.T) {
		w := newWorld(t, 1)
		n := w.relay(relay.Options{})
		test(t, w, n, n)
	})
	t.Run("cluster", func(t *testing.T) {
		w := newWorld(t, 1)
		nodes := w.cluster(2, relay.Options{})
		test(t, w, nodes[0], nodes[1])
	})
}

func byRoom(players []*player) map[string][]*player {
	rooms := map[string][]*player{}
	for _, p := range players {
		rooms[p.Room()] = append(rooms[p.Room()], p)
	}
	return rooms
}

func (w *world) awaitTicks(limit time.Duration, ticks lockstep.Tick, players ...*player) {
	w.t.Helper()
	w.await(limit, "everybody to play", func() bool {
		return !slices.ContainsFunc(players, func(p *player) bool {
			require.NoError(w.t, p.err)
			return p.status.Confirmed < ticks
		})
	})
}

func TestTwoHundredWhoAskTwoRelaysAtOnceEndInAHundredDuels(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := make([]*player, 200)
	for i := range players {
		players[i] = w.connect(nodes[i%2].url(), quick(duel))
	}
	w.awaitTicks(5*time.Second, 30, players...)

	rooms, hashes := byRoom(players), map[uint64]bool{}
	require.Len(t, rooms, 100)
	for name, pair := range rooms {
		require.Len(t, pair, 2, name)
		assert.Equal(t, pair[0].sums[29], pair[1].sums[29], name)
		hashes[pair[0].sums[29]] = true
	}
	assert.Len(t, hashes, 100)
	a, b := nodes[0].Stats(), nodes[1].Stats()
	assert.EqualValues(t, 100, a.RoomsOpened+b.RoomsOpened)
	assert.EqualValues(t, 200, a.Logins+b.Logins)
}

func TestQuickMatchesSpreadOverACluster(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	for i := range 4 {
		first, second := w.join(nodes[i%2].url(), quick(duel)), w.join(nodes[1-i%2].url(), quick(duel))
		assert.Equal(t, first.Room(), second.Room())
		w.Run(500 * time.Millisecond)
	}
	assert.Len(t, nodes[0].Rooms(), 2)
	assert.Len(t, nodes[1].Rooms(), 2)
}

func TestQuickMatchPairsOnlyThoseWhoWantTheSame(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		rooms := map[string]bool{}
		for _, opts := range []relay.JoinOptions{
			{Room: "private", Rules: duel, Game: "café", Tag: "forest"},
			{Mode: relay.Create, Rules: duel, Game: "café", Tag: "forest"},
			{Mode: relay.QuickMatch, Rules: trio, Game: "café", Tag: "forest"},
			{Mode: relay.QuickMatch, Rules: duel, Game: "tea", Tag: "forest"},
			{Mode: relay.QuickMatch, Rules: duel, Game: "café"},
		} {
			rooms[w.join(a.url(), opts).Room()] = true
		}
		first := w.join(a.url(), relay.JoinOptions{Mode: relay.QuickMatch, Rules: duel, Game: "café", Tag: "forest"})
		rooms[first.Room()] = true
		assert.Len(t, rooms, 6)

		second := w.join(b.url(), relay.JoinOptions{Mode: relay.QuickMatch, Rules: duel.WithDefaults(), Game: "cafe\u0301", Tag: "forest "})
		assert.Equal(t, first.Room(), second.Room())
		w.playOn(5*time.Second, first, second)
	})
}

func TestQuickMatchFillsAListedRoom(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		w.join(a.url(), relay.JoinOptions{Room: "friday", Rules: duel, Listed: true})
		w.Run(500 * time.Millisecond)
		assert.Equal(t, "friday", w.join(b.url(), quick(duel)).Room())
	})
}

func TestAPlayerWhoWaitsMovesToAListedRoomThatOpensLater(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	waiting := w.join(url, quick(duel))
	w.playOn(5*time.Second, waiting, w.join(url, relay.JoinOptions{Room: "friday", Rules: duel, Listed: true}))
}

func TestAPlayerWhoseTokenHasExpiredIsNotSentToAskAgain(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{TokenKeys: []auth.TokenKey{tokenKey(t)}})
	opts := quick(duel)
	opts.Token = w.granted("ann", auth.GrantQuick)
	w.Run(56 * time.Second)
	older := w.join(n.url(), quick(duel))
	older.host.SetFaults(netsim.Blackout())
	w.Run(2 * time.Second)
	younger := w.join(n.url(), opts)
	w.Run(3 * time.Second)
	older.host.SetFaults(netsim.Faults{})
	w.playOn(10*time.Second, older, younger)
}

func TestQuickMatchSeatsAPartyTogether(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	party := func(size int) *player {
		opts := quick(quad)
		opts.LocalPlayers = size
		return w.join(url, opts)
	}
	three, two := party(3), party(2)
	assert.NotEqual(t, three.Room(), two.Room())
	assert.Equal(t, three.Room(), party(1).Room(), "the room that is nearest to a start")
	assert.Equal(t, two.Room(), party(2).Room())
}

func TestQuickMatchPassesOverAPlayerWhoIsCutOffAndFindsThemAMatchLater(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		away := w.join(a.url(), quick(duel))
		left := away.Room()
		away.host.SetFaults(netsim.Blackout())
		w.Run(2 * time.Second)

		newcomer := w.join(a.url(), quick(duel))
		assert.NotEqual(t, left, newcomer.Room())
		other := w.join(b.url(), quick(duel))
		w.playOn(5*time.Second, newcomer, other)

		last := w.join(b.url(), quick(duel))
		assert.NotEqual(t, left, last.Room())
		away.host.SetFaults(netsim.Faults{})
		w.playOn(15*time.Second, away, last)
		assert.Equal(t, away.Room(), last.Room())
	})
}

func TestAPlayerWhoDiesInAQuickLobbyHoldsUpNobodyForLong(t *testing.T) {
	for _, returns := range []time.Duration{7 * time.Second, 45 * time.Second} {
		w := newWorld(t, 1)
		url := w.relay(relay.Options{}).url()
		away, first := w.join(url, quick(trio)), w.join(url, quick(trio))
		away.host.SetFaults(netsim.Blackout())
		w.Run(2 * time.Second)
		second, third := w.join(url, quick(trio)), w.join(url, quick(trio))
		w.playOn(10*time.Second, first, second, third)

		w.Run(returns)
		away.host.SetFaults(netsim.Faults{})
		w.playOn(20*time.Second, away, w.join(url, quick(trio)), w.join(url, quick(trio)))
	}
}

func TestAPlayerWhoIsPairedWithADeadProcessGetsAnotherOpponent(t *testing.T) {
	aloneAndInACluster(t, func(t *testing.T, w *world, a, b *node) {
		dead := w.join(a.url(), quick(duel))
		w.Run(time.Second)
		room := dead.Room()
		dead.host.Crash()
		first := w.join(a.url(), quick(duel))
		require.Equal(t, room, first.Room(), "the relay cannot know yet")
		w.playOn(9*time.Second, first, w.join(b.url(), quick(duel)))
	})
}

// slowLoader seats a quick match's second player, which hears that it should load and
// then falls silent for a while.
func (w *world) slowLoader(url string, oneThread bool, silence time.Duration) *player {
	p := &player{w: w, host: w.host("player"), sums: map[lockstep.Tick]uint64{}}
	hello := proto.Hello{Mode: proto.QuickMatch, Rules: duel, Client: p.host.Name(), Attempt: 1, OneThread: oneThread}
	opts := session.DialOptions{Hello: hello.Encode()}
	opts.Protocol, opts.Network = proto.Name, simnet.On(p.host)
	conn, err := session.Connect(url, opts)
	require.NoError(w.t, err)
	p.playGame(conn, nil, lockstep.Config{Input: steer, OnConfirmed: func(f *lockstep.Frame, sum uint64) { p.sums[f.Tick] = sum }})
	w.await(time.Second, "the loading", func() bool { return p.status.Phase == lockstep.Loading })
	w.Run(time.Second)
	p.host.Freeze(silence)
	return p
}

func TestAPlayerWhoFallsSilentWhileLoadingIsReplaced(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	first := w.join(url, quick(duel))
	w.slowLoader(url, false, time.Minute)
	w.playOn(9*time.Second, first, w.join(url, quick(duel)))
}

func TestABrowserMayLoadInSilence(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	first := w.join(url, quick(duel))
	page := w.slowLoader(url, true, 20*time.Second)
	w.Run(21 * time.Second)
	require.NoError(t, page.err)
	require.NoError(t, page.session.SetGame(&page.game))
	w.playOn(5*time.Second, first, page)
}

func TestAPlayerWhoIsCutOffAsTheMatchIsSetUpIsFoundAnother(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	away := w.join(url, quick(duel))
	w.Run(time.Second)
	away.host.SetFaults(netsim.Blackout())
	w.playOn(9*time.Second, w.join(url, quick(duel)), w.join(url, quick(duel)))
	w.Run(time.Minute)
	away.host.SetFaults(netsim.Faults{})
	w.playOn(15*time.Second, away, w.join(url, quick(duel)))
}

func TestQuickMatchPassesOverAGameThatHasStopped(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	hidden, first := w.join(url, quick(trio)), w.join(url, quick(trio))
	w.Run(time.Second)
	hidden.loop.Stop() // as in a hidden tab, whose connection lives on
	w.Run(4 * time.Second)
	second, third := w.join(url, quick(trio)), w.join(url, quick(trio))
	assert.NotEqual(t, hidden.Room(), second.Room())
	w.playOn(5*time.Second, first, second, third)

	w.Run(time.Minute)
	hidden.loop.Reset(0)
	w.playOn(10*time.Second, hidden, w.join(url, quick(trio)), w.join(url, quick(trio)))
}

func TestTwoRoomsThatCannotMergeWholeStillMakeAMatch(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	first, second := w.join(url, quick(trio)), w.join(url, quick(trio))
	first.host.SetFaults(netsim.Blackout())
	w.Run(2 * time.Second)
	third, fourth := w.join(url, quick(trio)), w.join(url, quick(trio))
	own := fourth.Room()
	first.host.SetFaults(netsim.Faults{})
	w.playOn(10*time.Second, first, second, third)
	assert.Equal(t, own, fourth.Room())
}

func TestAChoiceFollowsItsPlayerToAFullerRoom(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	older := w.join(n.url(), quick(duel))
	n.restart() // so that the two rooms' epochs differ
	w.await(5*time.Second, "the rebuild", func() bool { return older.status.Epoch.Number == 2 })
	older.host.SetFaults(netsim.Blackout())
	w.Run(2 * time.Second)
	younger := w.join(n.url(), quick(duel))
	require.NoError(t, younger.session.Choose(0, []byte("knight")))
	older.host.SetFaults(netsim.Faults{})
	w.playOn(10*time.Second, older, younger)

	setup, _ := older.session.Setup()
	assert.Equal(t, lockstep.Seats(1), younger.Seats())
	assert.Equal(t, "knight", string(setup.Choices[1]))
}

func TestAPlayerCanBeMovedToARoomOfAnEarlierEpoch(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	rebuilt := w.join(n.url(), quick(trio))
	rebuilt.host.SetFaults(netsim.Blackout())
	n.restart()
	first, second := w.join(n.url(), quick(trio)), w.join(n.url(), quick(trio))
	rebuilt.host.SetFaults(netsim.Faults{})
	w.playOn(15*time.Second, first, second, rebuilt)
	assert.EqualValues(t, 1, rebuilt.status.Epoch.Number)
}

func TestAPlayerWhoIsCutOffDuringARebuildIsStillWaitingForAMatch(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	away := w.join(n.url(), quick(trio))
	first := w.join(n.url(), quick(trio))
	w.Run(time.Second)
	first.host.SetFaults(netsim.Blackout()) // so that the rebuild takes its time
	n.restart()
	w.await(5*time.Second, "the welcome", func() bool { return away.Stats().Epoch.Number == 2 })
	away.host.SetFaults(netsim.Blackout())
	first.host.SetFaults(netsim.Faults{})
	w.Run(12 * time.Second)
	w.playOn(10*time.Second, first, w.join(n.url(), quick(trio)), w.join(n.url(), quick(trio)))

	away.host.SetFaults(netsim.Faults{})
	w.playOn(30*time.Second, away, w.join(n.url(), quick(trio)), w.join(n.url(), quick(trio)))
}

func TestARebuiltRoomWhoseMatchFailsToLoadIsStillWaiting(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	dead := w.join(nodes[0].url(), quick(duel))
	w.Run(time.Second)
	dead.host.Crash()
	left := w.join(nodes[0].url(), quick(duel))
	w.await(time.Second, "the loading", func() bool { return left.status.Phase == lockstep.Loading })
	w.Run(500 * time.Millisecond)
	nodes[0].host.Crash()
	w.await(5*time.Second, "the failover", func() bool { return left.on(nodes[1]) })
	nodes[0].start()
	w.Run(3 * time.Second)
	w.playOn(15*time.Second, left, w.connect(nodes[0].url(), quick(duel)))
}

func TestARoomWhoseMatchFailedToLoadIsStillWaitingOnceRebuilt(t *testing.T) {
	everyUpheaval(t, func(_ *testing.T, s *site) {
		first := s.join(s.url(), quick(duel))
		s.slowLoader(s.url(), false, time.Hour)
		s.await(10*time.Second, "the next lobby", func() bool { return first.status.Match == 2 })
		s.upheaval()

		s.slowLoader(s.url(), false, time.Hour)
		s.playOn(9*time.Second, first, s.join(s.url(), quick(duel)))
	})
}

func TestAWaitingPlayerWhoseSeatHasALaterHolderIsFoundAnother(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	first, earlier := w.join(n.url(), quick(trio)), w.join(n.url(), quick(trio))
	w.Run(time.Second)
	earlier.host.SetFaults(netsim.Blackout())
	w.Run(8 * time.Second)
	later := w.join(n.url(), quick(trio))
	require.Equal(t, earlier.Seats(), later.Seats())
	w.Run(time.Second)

	later.host.SetFaults(netsim.Blackout())
	n.restart()
	earlier.host.SetFaults(netsim.Faults{})
	w.await(10*time.Second, "the earlier holder", func() bool { return earlier.Stats().Epoch.Number == 2 })
	later.host.SetFaults(netsim.Faults{})
	w.playOn(15*time.Second, first, earlier, later)
}

func TestQuickMatchOutlivesItsRelay(t *testing.T) {
	aloneAndInACluster(t, func(_ *testing.T, w *world, a, b *node) {
		pair := []*player{w.join(a.url(), quick(duel)), w.join(a.url(), quick(duel))}
		waiting := w.join(a.url(), quick(duel))
		w.playOn(5*time.Second, pair...)
		a.host.Crash()
		if a == b {
			a.start()
		}
		newcomer := w.join(b.url(), quick(duel))
		w.playOn(10*time.Second, pair...)
		w.playOn(10*time.Second, waiting, newcomer)
	})
}

func TestQuickMatchGoesOnWhenThePoolsRelayFreezesOrDrains(t *testing.T) {
	for name, fail := range map[string]func(*node){
		"freezes": func(n *node) { n.host.Freeze(time.Minute) },
		"drains":  func(n *node) { _ = n.Shutdown(expired()) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			nodes := w.cluster(3, relay.Options{})
			waiting := w.join(nodes[0].url(), quick(duel))
			w.Run(time.Second)
			fail(nodes[0])
			w.playOn(15*time.Second, waiting, w.connect(nodes[1].url(), quick(duel)))
		})
	}
}

func TestQuickMatchNeedsTheStoreOnlyToOpenARoom(t *testing.T) {
	w := newWorld(t, 1)
	n := w.cluster(1, relay.Options{})[0]
	first := w.join(n.url(), quick(duel))
	n.storeDown = true
	w.Run(2 * time.Second)
	assert.Equal(t, first.Room(), w.join(n.url(), quick(duel)).Room())
	w.refused(n.url(), impatient(quick(duel)), relay.ErrStoreDown, "cannot use its store")

	players := w.queue(2, n)
	w.Run(15 * time.Second)
	n.storeDown = false
	w.playOn(15*time.Second, players...)
}

func TestASavedTicketTakesBackAQuickSeatOrElseIsIgnored(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{}).url()
	crashed, other := w.join(url, quick(duel)), w.join(url, quick(duel))
	w.playOn(5*time.Second, crashed, other)
	crashed.host.Crash()
	again := quick(duel)
	again.Ticket = crashed.saved
	back := w.join(url, again)
	w.playOn(5*time.Second, back, other)

	room := back.Room()
	back.leave()
	next := w.join(url, again)
	assert.NotEqual(t, room, next.Room(), "the place has ended")
	other.leave()
	assert.Equal(t, next.Room(), w.join(url, again).Room(), "the room has closed")
}

func TestQuickMatchDoesNotSendAPlayerBackToWhereTheyWereKicked(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{TokenKeys: []auth.TokenKey{tokenKey(t)}})
	host := w.join(n.url(), relay.JoinOptions{Room: "den", Rules: trio, Listed: true, Host: true})
	opts := quick(trio)
	opts.Token = w.token(auth.Claims{Player: "ann", Grants: []auth.Grant{auth.GrantQuick}})
	ann := w.join(n.url(), opts)
	w.Run(time.Second)
	require.NoError(t, host.session.Kick(1))
	ann.fails(time.Second, lockstep.ErrKicked)

	ann = w.join(n.url(), opts)
	own := ann.Room()
	assert.NotEqual(t, "den", own)
	w.Run(5 * time.Second)
	assert.Equal(t, own, ann.Room())
}

// Real sockets, since only there do logins overlap.
func TestLoginsThatOverlapFillRooms(t *testing.T) {
	t.Run("memory", func(t *testing.T) { overlapLogins(t, store.NewMemory(time.Now)) })
	t.Run("without waiting for each other's calls to the store", func(t *testing.T) {
		overlapLogins(t, &slowStore{Store: store.NewMemory(time.Now), allMade: make(chan struct{})})
	})
	t.Run("redis", func(t *testing.T) {
		shared, err := redisstore.Open(storetest.StartRedis(t).URL())
		require.NoError(t, err)
		t.Cleanup(func() { shared.Close() })
		overlapLogins(t, shared)
	})
}

// A slowStore answers no claim of a room until all of them have been made.
type slowStore struct {
	store.Store
	claims  atomic.Int32
	allMade chan struct{}
}

func (s *slowStore) Claim(ctx context.Context, room string, seen lockstep.Epoch, next store.Lease) ([][]byte, error) {
	if isCode := len(room) == 8; isCode {
		if s.claims.Add(1) == overlappingRooms {
			close(s.allMade)
		}
		select {
		case <-s.allMade:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s.Store.Claim(ctx, room, seen, next)
}

const overlappingRooms = 6

func overlapLogins(t *testing.T, shared store.Store) {
	const rooms = overlappingRooms
	nodes := realCluster(t, 2, shared)
	joined := make(chan string)
	for i := range rooms * quad.Seats {
		go func() {
			opts := quick(quad)
			opts.Dial = patient
			c, err := relay.Join(t.Context(), nodes[i%2].URL().String(), opts)
			if !assert.NoError(t, err) {
				joined <- fmt.Sprint(err)
				return
			}
			t.Cleanup(c.Abort)
			joined <- c.Room()
		}()
	}
	members := map[string]int{}
	for range rooms * quad.Seats {
		members[<-joined]++
	}
	assert.Equal(t, slices.Repeat([]int{quad.Seats}, rooms), slices.Collect(maps.Values(members)))
}
