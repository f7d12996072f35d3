package relay_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

const mib = 1 << 20

// withBudget returns the options of a relay whose clients may hold that many bytes.
func withBudget(bytes int64) relay.Options {
	return relay.Options{Limits: relay.Limits{Memory: 2 * bytes}}
}

func inRoom(name string, rules lockstep.Rules) relay.JoinOptions {
	return relay.JoinOptions{Room: name, Rules: rules}
}

// runWithin runs the world, and requires that the relay never holds more than most bytes.
func (w *world) runWithin(n *node, most int64, span time.Duration) {
	w.t.Helper()
	for end := w.Elapsed() + span; w.Elapsed() < end; w.Run(50 * time.Millisecond) {
		require.LessOrEqual(w.t, n.Stats().Memory, most)
	}
}

func requireUnharmed(t *testing.T, players []*player) {
	t.Helper()
	for _, p := range players {
		require.NoError(t, p.err)
		require.Zero(t, p.status.Forced+p.status.Rejoins)
	}
}

// loginFrom returns a client without a game, once its login has ended either way.
func (w *world) loginFrom(host *netsim.Host, url string, opts relay.JoinOptions) (*relay.Client, error) {
	opts.Dial.Network = simnet.On(host)
	c, err := relay.Connect(url, opts)
	require.NoError(w.t, err)
	w.await(15*time.Second, "the login", func() bool {
		err = c.Poll(func(uint8, []byte) {})
		return err != nil || c.Joined()
	})
	return c, err
}

// hoard opens a room, and sends it that many bytes of control messages after a gap,
// which the room must keep.
func (w *world) hoard(host *netsim.Host, url, room string, size int) {
	opts := inRoom(room, duel)
	opts.Dial.Network = simnet.On(host)
	c, err := relay.Connect(url, opts)
	require.NoError(w.t, err)
	var stream []byte
	var loop *netsim.Timer
	number, body := uint64(2), make([]byte, 16<<10)
	loop = host.NewTimer(func() {
		err := c.Poll(func(channel uint8, msg []byte) {
			if channel == 0 && stream == nil {
				stream = bytes.Clone(msg[:4])
			}
		})
		for stream != nil && size > 0 && c.Send(0, append(binary.AppendUvarint(bytes.Clone(stream), number), body...)) == nil {
			number++
			size -= len(body)
		}
		c.Flush()
		if err == nil {
			loop.Reset(20 * time.Millisecond)
		}
	})
	loop.Reset(0)
}

func TestLargeSnapshotsAreForgoneBeforeAnybodyIsRefused(t *testing.T) {
	w := newWorld(t, 1)
	n, terrain := w.relay(withBudget(8*mib)), noise(3*mib/2)
	players := w.match(duel, n.url())
	for i := range 5 {
		players = append(players, w.explore(n.url(), "delay=5ms", terrain, inRoom(fmt.Sprint("large", i), solo)))
	}
	w.runWithin(n, 7*mib, 14*time.Second)
	require.Greater(t, n.Stats().Memory, int64(3*mib), "two of them fit")
	require.GreaterOrEqual(t, n.Stats().SnapshotsForgone, uint64(3))
	require.NoError(t, n.Ready())

	watcher := w.join(n.url(), watching)
	w.playOn(2*time.Second, players[0], watcher)
	require.Equal(t, 1, watcher.status.Jumps, "a small room still has its snapshot")
	requireUnharmed(t, players)
}

func TestHoardersAreShedAndTheMatchesPlayOn(t *testing.T) {
	for name, c := range map[string]struct{ hoarders, addresses, each int }{
		"one connection":  {1, 1, 3 * mib},
		"one address":     {6, 1, 3 * mib / 2},
		"many, each less": {18, 18, 800 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			const budget = 12 * mib
			w := newWorld(t, 1)
			n := w.relay(withBudget(budget))
			players := w.match(duel, n.url())
			var host *netsim.Host
			for i := range c.hoarders {
				if i < c.addresses {
					host = w.host("hoarder")
					host.SetProfile(netsim.MustProfile("delay=5ms,rate=8mbit"))
				}
				w.hoard(host, n.url(), fmt.Sprint("hoard", i), c.each)
			}
			w.runWithin(n, budget*11/10, 12*time.Second)
			require.Positive(t, n.Stats().MemoryShed)
			require.Less(t, n.Stats().Memory, int64(min(budget, c.addresses*budget*2/3)))
			w.playOn(time.Second, players...)
			requireUnharmed(t, players)
		})
	}
}

func TestARelayThatIsShortOfMemoryAdmitsOnlyThoseWhoWereThere(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(withBudget(2 * mib))
	players := w.match(duel, n.url())
	var clients []*relay.Client
	fill := func(host func() *netsim.Host) error {
		for {
			c, err := w.loginFrom(host(), n.url(), inRoom(fmt.Sprint("room", len(clients)), duel))
			if err != nil {
				return err
			}
			clients = append(clients, c)
		}
	}
	greedy := w.host("greedy")
	require.ErrorContains(t, fill(func() *netsim.Host { return greedy }), "this address")
	require.NoError(t, n.Ready(), "others are still welcome")

	require.ErrorIs(t, fill(func() *netsim.Host { return w.host("client") }), relay.ErrLowMemory)
	require.ErrorIs(t, n.Ready(), relay.ErrLowMemory)
	w.refused(n.url(), watching, relay.ErrLowMemory, "limit on memory")
	w.refused(n.url(), impatient(quick(duel)), relay.ErrLowMemory, "limit on memory")
	clients = append(clients, w.join(n.url(), inRoom("room0", duel)).Client) // a lobby may fill

	players[1].host.Crash()
	players[1] = w.join(n.url(), relay.JoinOptions{Room: "friday", Ticket: players[1].saved})
	w.playOn(5*time.Second, players...)

	for _, c := range clients {
		_ = c.Close(expired())
	}
	players[0].leave()
	players[1].leave()
	w.await(5*time.Minute, "the rooms to close", func() bool { return n.Stats().Rooms == 0 })
	require.NoError(t, n.Ready())
	require.Zero(t, n.Stats().Memory)
}

// starve lets the relay run only now and then, as a CPU quota does, until stop is called.
func (n *node) starve() (stop func()) {
	var timer *netsim.Timer
	timer = n.w.NewTimer(func() {
		n.host.Freeze(29 * time.Millisecond)
		timer.Reset(30 * time.Millisecond)
	})
	timer.Reset(0)
	return timer.Stop
}

// crowd gives a relay enough members to be the cause of its own lateness.
func (w *world) crowd(n *node, prefix string) {
	for i := range 32 {
		_, err := w.loginFrom(w.host("client"), n.url(), inRoom(fmt.Sprint(prefix, i/2), trio))
		require.NoError(w.t, err)
	}
}

func TestARelayThatIsShortOfTimeAdmitsOnlyThoseWhoWereThere(t *testing.T) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	players := w.match(duel, n.url())
	w.crowd(n, "lobby")
	n.host.Freeze(time.Second)
	w.Run(1100 * time.Millisecond)
	require.NoError(t, n.Ready(), "one stall is no overload")

	stop := n.starve()
	w.Run(time.Second)
	require.ErrorIs(t, n.Ready(), relay.ErrBusy)
	require.True(t, n.Stats().Overloaded)
	require.Greater(t, n.Stats().Load.Lateness, 10*time.Millisecond)
	w.refused(n.url(), inRoom("new", duel), relay.ErrBusy, "short of CPU")
	w.refused(n.url(), impatient(quick(duel)), relay.ErrBusy, "short of CPU")
	w.refused(n.url(), watching, relay.ErrBusy, "short of CPU")
	w.join(n.url(), inRoom("lobby0", trio))
	players[1].host.Crash()
	players[1] = w.join(n.url(), relay.JoinOptions{Room: "friday", Ticket: players[1].saved})
	w.playOn(5*time.Second, players...)

	stop()
	w.await(5*time.Second, "the relay to be ready", func() bool { return n.Ready() == nil })
	w.join(n.url(), inRoom("new", duel))
}

func TestABusyRelaySendsNewRoomsToOneThatIsNot(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(3, relay.Options{})
	players := w.match(duel, nodes[2].url())
	w.crowd(nodes[0], "lobby")
	nodes[0].starve()
	w.Run(2 * time.Second)
	require.False(t, w.join(nodes[0].url(), inRoom("new", duel)).on(nodes[0]))
	require.False(t, w.join(nodes[0].url(), relay.JoinOptions{Mode: relay.QuickMatch, Rules: duel}).on(nodes[0]))
	require.True(t, w.join(nodes[1].url(), inRoom("lobby0", trio)).on(nodes[0]), "its own rooms are still found")

	nodes[1].host.Crash()
	nodes[2].host.Crash()
	w.playOn(10*time.Second, players...)
	require.True(t, players[0].on(nodes[0]), "it takes over a match that has nowhere else to go")
	w.refused(nodes[0].url(), inRoom("another", duel), relay.ErrBusy, "short of CPU")
}

func TestAClusterOfBusyRelaysRefusesAndKeepsItsKeys(t *testing.T) {
	w := newWorld(t, 1)
	nodes := w.cluster(2, relay.Options{})
	for i, n := range nodes {
		w.crowd(n, fmt.Sprint("lobby", i, "-"))
	}
	for _, n := range nodes {
		n.starve()
	}
	w.Run(3 * time.Second)
	for _, n := range nodes {
		w.refused(n.url(), inRoom("new", duel), relay.ErrBusy, "short of CPU")
	}

	stranger := w.newNode(relay.Options{})
	stranger.opts.Store, stranger.opts.TicketKey = storeLink{stranger}, auth.TicketKey{2}
	stranger.start()
	w.Run(3 * time.Second)
	require.ErrorContains(t, stranger.Ready(), "ticket key")
}
