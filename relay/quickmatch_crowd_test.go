package relay_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

func impatient(opts relay.JoinOptions) relay.JoinOptions {
	opts.Dial.Timeout = time.Second
	return opts
}

// queue starts players who ask for a duel, through each relay in turn.
func (w *world) queue(count int, nodes ...*node) []*player {
	players := make([]*player, count)
	for i := range players {
		players[i] = w.connect(nodes[i%len(nodes)].url(), quick(duel))
	}
	return players
}

func TestQuickMatchWaitsForRelaysThatAreShortOfTime(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	var stops []func()
	for _, n := range nodes {
		for range 32 {
			_, err := w.loginFrom(w.host("client"), n.url(), relay.JoinOptions{Mode: relay.Create, Rules: duel})
			require.NoError(t, err)
		}
	}
	for _, n := range nodes {
		stops = append(stops, n.starve())
	}
	w.Run(2 * time.Second)
	players := w.queue(20, nodes...)
	w.Run(15 * time.Second)
	refusals := nodes[0].Stats().Refusals[relay.ErrBusy] + nodes[1].Stats().Refusals[relay.ErrBusy]
	assert.Greater(t, refusals, uint64(len(players)))
	assert.Less(t, refusals, uint64(12*len(players)), "they ask less and less often")

	for _, stop := range stops {
		stop()
	}
	w.awaitTicks(15*time.Second, 1, players...)
	assert.Len(t, byRoom(players), len(players)/2)
}

func TestQuickMatchWaitsForItsAddressesAllowanceOfLogins(t *testing.T) {
	w := newWorld(t, 1)
	var opts relay.Options
	opts.Listen.LoginsPerMinute = 4
	url, school := w.relay(opts).url(), w.host("school")
	players := make([]*player, 6)
	for i := range players {
		players[i] = &player{w: w, host: school}
		players[i].dial(url, quick(duel))
		players[i].play(players[i].Client, lockstep.Config{Input: steer})
	}
	w.awaitTicks(90*time.Second, 1, players...)
}

func TestQuickMatchGivesUpOnARelayThatStaysFull(t *testing.T) {
	w := newWorld(t, 1)
	url := w.relay(relay.Options{Limits: relay.Limits{Rooms: 1}}).url()
	w.join(url, inRoom("friday", duel))
	p := w.connect(url, quick(duel))
	w.Run(110 * time.Second)
	require.NoError(t, p.err)
	p.fails(15*time.Second, relay.ErrTooManyRooms)
	assert.Contains(t, relay.Explain(p.err), "server is full")
}

func TestAPlayerWhoWaitsOnAFullRelayMeetsOneWhoWaitsOnAnother(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	first := w.join(nodes[0].url(), quick(duel))
	w.crowd(nodes[0], "lobby")
	nodes[0].starve()
	w.Run(3 * time.Second)
	w.playOn(5*time.Second, first, w.join(nodes[1].url(), quick(duel)))
}

func TestARelayAtItsLimitOfRoomsLeavesThePoolToAnother(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{Limits: relay.Limits{Rooms: 1}})
	w.join(nodes[0].url(), inRoom("friday", duel))
	turnedAway := w.connect(nodes[0].url(), quick(duel))
	w.Run(50 * time.Millisecond)
	other := w.join(nodes[1].url(), quick(duel))
	assert.Zero(t, nodes[1].Stats().Redirects)
	w.playOn(5*time.Second, turnedAway, other)
}
