package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

// owners returns the relays that have a room.
func owners(nodes ...*node) (with []*node) {
	for _, n := range nodes {
		if len(n.Rooms()) > 0 {
			with = append(with, n)
		}
	}
	return with
}

func TestPlayersWhoArriveTogetherAtDifferentRelaysMeet(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(3, relay.Options{})
	var players []*player
	var redirects uint64
	for _, n := range nodes {
		players = append(players, w.connect(n.url(), relay.JoinOptions{Room: "friday", Rules: trio}))
	}
	w.playOn(3*time.Second, players...)
	for _, n := range nodes {
		redirects += n.Stats().Redirects
		assert.Equal(t, 3, n.Stats().Relays)
	}
	assert.Len(t, owners(nodes...), 1)
	assert.EqualValues(t, 2, redirects)
}

func TestPlayResumesWithinFiveSecondsOfTheOwnersDeath(t *testing.T) {
	for name, fault := range map[string]func(*node){
		"killed":      func(n *node) { n.host.Crash() },
		"powered off": func(n *node) { n.host.SetFaults(netsim.Blackout()); n.host.Crash() },
		"restarted":   (*node).restart,
		"frozen":      func(n *node) { n.host.Freeze(time.Hour) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			nodes := w.cluster(3, relay.Options{})
			players := w.match(quad, nodes[0].url()) // who know of the others only from their login
			players[3].host.Crash()                  // so the rebuild waits out its whole window
			check := unchanged(t, players)
			fault(nodes[0])
			w.playOn(5*time.Second, players[:3]...)
			check()
			w.refused(nodes[1].url(), relay.JoinOptions{Room: "friday"}, relay.ErrRoomFull, "0 of its 4")
		})
	}
}

func TestPlayersHearOfARelayThatStartsLater(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	nodes[1].host.Crash()
	w.Run(3 * time.Second)
	players := w.match(duel, nodes[0].url())
	nodes[1].start()
	w.Run(2 * time.Second)
	nodes[0].host.Crash()
	w.playOn(5*time.Second, players...)
}

func TestPlayersRememberARelayThatTheStoreForgot(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	nodes[1].storeDown = true
	w.wipeStore()
	w.Run(3 * time.Second)
	require.Equal(t, 1, nodes[0].Stats().Relays)
	nodes[1].storeDown = false
	nodes[0].host.Crash()
	w.playOn(5*time.Second, players...)
}

func TestThawedOwnerStops(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(trio, nodes[0].url())
	nodes[0].host.Freeze(6 * time.Second)
	players[2].host.Freeze(6 * time.Second) // and thaws still connected to it
	w.playOn(5*time.Second, players[:2]...)
	check := unchanged(t, players[:2])

	w.playOn(8*time.Second, players[0], players[1])
	w.await(8*time.Second, "the last player to move", func() bool { return players[2].on(nodes[1]) })
	clear(players[2].sums)
	w.Run(time.Second)
	w.playOn(3*time.Second, players...)
	check()
	assert.Equal(t, nodes[1:], owners(nodes...))
	assert.EqualValues(t, 1, nodes[0].Stats().RoomsLost)
}

func TestTicketOfALaterEpochStopsAnOwnerThatHasNoStore(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	nodes[0].host.SetFaults(netsim.Blackout())
	nodes[0].storeDown = true
	w.playOn(5*time.Second, players...)
	w.Run(10 * time.Second)
	nodes[0].host.SetFaults(netsim.Faults{})
	require.Len(t, owners(nodes...), 2)

	w.refused(nodes[0].url(), relay.JoinOptions{Ticket: players[0].saved}, relay.ErrStoreDown, "store")
	assert.Equal(t, nodes[1:], owners(nodes...))
}

func TestPlayerWhoMovesTellsTheOldOwner(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(trio, nodes[0].url())
	nodes[0].storeDown = true
	nodes[0].host.SetFaults(netsim.Faults{Drop: func(d netsim.Datagram) bool { return d.To.Addr() == players[2].host.Addr() }, BlockTCP: netsim.Both})
	w.await(5*time.Second, "the takeover", func() bool { return players[2].on(nodes[1]) })
	nodes[0].host.SetFaults(netsim.Faults{})
	check := unchanged(t, players)
	w.await(time.Second, "the old owner to stop", func() bool { return len(nodes[0].Rooms()) == 0 })
	w.playOn(3*time.Second, players...)
	check()
}

func TestMatchGoesOnWhileTheStoreIsDownAndAfterItForgets(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	check := unchanged(t, players)
	nodes[0].storeDown, nodes[1].storeDown = true, true
	w.Run(10 * time.Second)
	assert.ErrorIs(t, nodes[0].Ready(), relay.ErrStoreDown)
	w.refused(nodes[0].url(), relay.JoinOptions{Room: "monday", Rules: duel}, relay.ErrStoreDown, "try again later")
	players = append(players, w.join(nodes[0].url(), relay.JoinOptions{Room: "friday", Spectate: true}))

	// The other relay sees the empty store first, and must not open a twin.
	w.wipeStore()
	nodes[1].storeDown = false
	w.AfterFunc(time.Second, func() { nodes[0].storeDown = false })
	w.refused(nodes[1].url(), relay.JoinOptions{Room: "friday", Rules: duel}, relay.ErrRoomFull, "0 of its 2")
	assert.NoError(t, nodes[0].Ready())
	assert.Zero(t, players[0].Stats().Reconnects)
	assert.Zero(t, players[0].status.StalledTicks)

	nodes[0].host.Crash()
	w.playOn(5*time.Second, players...)
	check()
}

func TestOwnerThatLosesOnlyTheStoreKeepsItsRoom(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	nodes[0].storeDown = true
	w.Run(10 * time.Second)
	assert.True(t, w.join(nodes[1].url(), relay.JoinOptions{Room: "friday", Spectate: true}).on(nodes[0]))

	// A player's own outage is no evidence against the owner.
	for outage := 1500 * time.Millisecond; outage < 4*time.Second; outage += 170 * time.Millisecond {
		players[1].host.SetFaults(netsim.Blackout())
		w.Run(outage)
		players[1].host.SetFaults(netsim.Faults{})
		w.playOn(5*time.Second, players...)
		require.Equal(t, nodes[:1], owners(nodes...))
	}

	// Even if the store forgets the room, and strangers take its name.
	w.wipeStore()
	w.Run(3 * time.Second)
	strangers := w.match(trio, nodes[1].url())
	nodes[0].storeDown = false
	w.Run(2 * time.Second)
	w.playOn(time.Second, players...)
	w.playOn(time.Second, strangers...)
}

func TestLobbyThatTheStoreMissedJoinsItsTwin(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	opts := relay.JoinOptions{Room: "friday", Rules: duel}
	early := w.connect(nodes[0].url(), opts)
	require.True(t, w.RunUntil(time.Second, func() bool { return len(nodes[0].Rooms()) > 0 }))
	nodes[0].storeDown = true
	w.Run(2 * time.Second)
	late := w.join(nodes[1].url(), opts)
	require.Len(t, owners(nodes...), 2)
	nodes[0].storeDown = false
	w.playOn(5*time.Second, early, late)
}

func TestStoreAloneRebuildsAMatchWhosePlayersAllRestarted(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	w.Run(25 * time.Second)
	lately := players[0].status.Confirmed - 60
	sum := players[0].sums[lately]
	nodes[0].host.Crash()
	for i, p := range players {
		p.host.Crash()
		players[i] = w.connect(nodes[1].url(), relay.JoinOptions{Ticket: p.saved})
	}
	w.playOn(6*time.Second, players...)
	assert.NotContains(t, players[0].sums, lockstep.Tick(0), "it starts from a snapshot")
	w.Run(2 * time.Second)
	assert.Equal(t, sum, players[0].sums[lately])
}

func TestShutdownHandsRoomsOverAtOnce(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(quad, nodes[0].url())
	check := unchanged(t, players)
	require.NoError(t, nodes[0].Shutdown(t.Context()))
	w.playOn(1200*time.Millisecond, players...)
	check()
	assert.Equal(t, 1, nodes[1].Stats().Relays)
}

func TestClosedRoomStaysClosedOnEveryRelay(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	old := w.match(duel, nodes[0].url())
	old[0].leave()
	old[1].leave()
	w.refused(nodes[1].url(), relay.JoinOptions{Ticket: old[0].saved}, relay.ErrNoRoom, "no room")
	w.match(trio, nodes[1].url(), nodes[0].url())
}

func TestNameOfAnAbandonedRoomComesFree(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{Limits: relay.Limits{SeatHold: 5 * time.Second}})
	for _, p := range w.match(duel, nodes[0].url()) {
		p.host.Crash()
	}
	nodes[0].host.Crash()
	w.Run(16 * time.Second)
	w.match(trio, nodes[1].url())
}

func TestAGameRestartedOnTheOldOwnerFollowsTheRoomPastItsDeadProcess(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	players := w.match(duel, nodes[0].url())
	oldTicket := players[1].saved
	nodes[0].host.SetFaults(netsim.Blackout())
	nodes[0].storeDown = true
	w.playOn(5*time.Second, players...)
	players[1].host.Crash()
	w.Run(10 * time.Second)

	nodes[0].host.SetFaults(netsim.Faults{})
	restarted := w.join(nodes[0].url(), relay.JoinOptions{Ticket: oldTicket})
	require.True(t, restarted.on(nodes[0]))
	nodes[0].storeDown = false
	w.await(5*time.Second, "the move", func() bool { return restarted.err != nil || restarted.on(nodes[1]) })
	require.NoError(t, restarted.err)
	assert.Equal(t, lockstep.Seats(1), restarted.Seats())
}
