package relay_test

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// unchanged returns a check that what the players have confirmed still stands.
func unchanged(t *testing.T, players []*player) func() {
	var before []map[lockstep.Tick]uint64
	for _, p := range players {
		before = append(before, maps.Clone(p.sums))
	}
	return func() {
		t.Helper()
		for i, p := range players {
			assert.Subset(t, p.sums, before[i])
			assert.False(t, p.lostFrames(), "%s lost frames", p.host.Name())
		}
	}
}

func TestPlayResumesWithinThreeSecondsOfARestart(t *testing.T) {
	for _, path := range []session.Path{session.Auto, session.UDP, session.WebSocket, session.Hybrid} {
		for _, down := range []time.Duration{0, 700 * time.Millisecond, 5 * time.Second, 45 * time.Second} {
			w := newWorld(t, 1)
			n := w.relay(relay.Options{})
			var players []*player
			for range quad.Seats {
				players = append(players, w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: quad, Dial: session.DialOptions{Path: path}}))
			}
			w.playOn(5*time.Second, players...)
			n.host.Crash()
			w.Run(down)
			check := unchanged(t, players)

			n.start()
			w.playOn(3*time.Second, players...)
			check()
			assert.Equal(t, lockstep.Seats(3), players[3].Seats())
			assert.EqualValues(t, 2, players[3].Stats().Epoch.Number)
			assert.EqualValues(t, 1, n.Stats().RoomsRebuilt)
		}
	}
}

func TestOutageOfOnePlayerKeepsItsConnection(t *testing.T) {
	w := newWorld(t, 1)
	players := w.match(duel, w.relay(relay.Options{}).url())
	for _, outage := range []struct {
		length     time.Duration
		reconnects int
	}{{10 * time.Second, 0}, {40 * time.Second, 1}} {
		players[1].host.SetFaults(netsim.Blackout())
		w.Run(outage.length)
		assert.False(t, players[1].Stats().Connected)
		players[1].host.SetFaults(netsim.Faults{})
		w.playOn(5*time.Second, players...)
		assert.Equal(t, outage.reconnects, players[1].Stats().Reconnects)
		assert.EqualValues(t, 1, players[1].Stats().Epoch.Number)
	}
}

func TestLatePlayerFindsItsSeatKept(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(trio, n.url())
	players[2].host.SetFaults(netsim.Blackout())
	n.restart()
	w.playOn(5*time.Second, players[:2]...)
	w.refused(n.url(), relay.JoinOptions{Room: "friday"}, relay.ErrRoomFull, "0 of its 3")

	players[2].host.SetFaults(netsim.Faults{})
	w.playOn(5*time.Second, players...)
}

func TestLatePlayerWhoseFramesDiedIsToldAndResynchronised(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(trio, n.url())
	for _, p := range players[:2] {
		p.host.SetFaults(netsim.Blackout())
	}
	w.Run(time.Second) // in which only the third player hears the frames
	n.restart()
	players[2].host.SetFaults(netsim.Blackout())
	for _, p := range players[:2] {
		p.host.SetFaults(netsim.Faults{})
	}
	w.playOn(5*time.Second, players[:2]...)

	players[2].host.SetFaults(netsim.Faults{})
	w.await(5*time.Second, "the notice", players[2].lostFrames)
	clear(players[2].sums)
	w.playOn(5*time.Second, players...)
}

func TestNewcomerAheadOfTheReturningPlayersDoesNotEndTheirMatch(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	rules := lockstep.Rules{Seats: 3, MinPlayers: 2, InputSize: 2}
	opts := relay.JoinOptions{Room: "friday", Rules: rules}
	players := []*player{w.join(n.url(), opts), w.join(n.url(), opts)}
	w.playOn(5*time.Second, players...)
	check := unchanged(t, players)

	for _, p := range players {
		p.host.Freeze(time.Second)
	}
	n.restart()
	newcomer := w.join(n.url(), opts)
	require.Equal(t, lockstep.Seats(0), newcomer.Seats())
	w.playOn(8*time.Second, players[0], players[1], newcomer)
	check()
	assert.Equal(t, lockstep.Seats(2), newcomer.Seats())
}

func TestMatchSurvivesRestartUponRestart(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(quad, n.url())
	check := unchanged(t, players)
	for gap := range 20 {
		n.restart()
		w.Run(time.Duration(gap) * 60 * time.Millisecond)
	}
	w.playOn(5*time.Second, players...)
	check()
}

func TestRelayCutOffAsItRebuildsWaitsForAReport(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(duel, n.url())
	check := unchanged(t, players)
	n.restart()
	w.await(3*time.Second, "the first login", func() bool { return n.Stats().Players > 0 })
	n.host.SetFaults(netsim.Blackout())
	w.Run(4 * time.Second)
	n.host.SetFaults(netsim.Faults{})
	w.playOn(10*time.Second, players...)
	check()
}

func TestTimeForWhichTheRelayIsFrozenIsNotTakenFromTheRebuild(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(duel, n.url())
	check := unchanged(t, players[:1])
	n.restart()
	players[0].host.Freeze(time.Second)
	players[1].host.Crash() // so the first to report holds nothing
	players[1] = w.join(n.url(), relay.JoinOptions{Ticket: players[1].saved})
	w.Run(200 * time.Millisecond)
	n.host.Freeze(4 * time.Second)
	w.playOn(10*time.Second, players...)
	check()
}

func TestClientGivesUpWithTheCause(t *testing.T) {
	for name, tc := range map[string]struct {
		reconnect time.Duration
		fault     func(*node)
		want      error
	}{
		"relay stays down": {40 * time.Second, func(n *node) { n.host.Crash() }, relay.ErrRelayLost},
		"reconnecting off": {-1, (*node).restart, relay.ErrRelayLost},
		"relay closed":     {0, func(n *node) { n.Close() }, relay.ErrRoomClosed},
		"ticket key lost":  {0, func(n *node) { n.opts.TicketKey = auth.TicketKey{2}; n.restart() }, relay.ErrRoomClosed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			n := w.relay(relay.Options{})
			p := w.join(n.url(), relay.JoinOptions{Room: "friday", Rules: duel, Reconnect: tc.reconnect})
			tc.fault(n)
			p.fails(max(0, tc.reconnect)+3*time.Second, tc.want)
			assert.ErrorIs(t, p.Send(10, nil), tc.want)
		})
	}
}

func TestShutdownLeavesMatchesForTheSuccessor(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(duel, n.url())
	require.NoError(t, n.Shutdown(expired()))
	assert.ErrorIs(t, n.Ready(), relay.ErrDraining)
	w.Run(2 * time.Second)
	check := unchanged(t, players)
	n.start()
	w.playOn(2*time.Second, players...)
	check()
}

func TestCloseDoesNotWaitLongForALostRelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1)
		n := w.relay(relay.Options{})
		p := w.match(duel, n.url())[0]
		n.host.Crash()
		start := time.Now()
		_ = p.Close(context.Background())
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}

// When answers take longer than a client waits before it tries again, its second
// login reaches the relay after the first has succeeded.
func TestASpareLoginDoesNotDisplaceTheOneThatWon(t *testing.T) {
	for _, link := range []string{"delay=450ms", "delay=700ms", "delay=1200ms"} {
		w := newWorld(t, 1)
		n := w.relay(relay.Options{})
		players := w.match(duel, n.url())
		for _, p := range players {
			p.host.SetProfile(netsim.MustProfile(link))
		}
		n.restart()
		w.Run(30 * time.Second)
		for _, p := range players {
			assert.Equal(t, 1, p.Stats().Reconnects, link)
		}
		w.playOn(10*time.Second, players...)
	}
}
