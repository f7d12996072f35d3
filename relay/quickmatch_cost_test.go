package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// BenchmarkQuickMatch compares a quick match with a join by name, on a relay with
// 10,000 rooms open. All wait in the one pool, which is the worst case. The simulated
// link takes no time and has no TLS, so the relay's own work is as large a share of
// each login as it can be.
func BenchmarkQuickMatch(b *testing.B) {
	const rooms = 10_000
	w := newWorld(b, 1)
	var opts relay.Options
	opts.Limits.Rooms = 2 * rooms
	opts.Listen.MaxConns = 10 * rooms
	opts.Listen.LoginsPerMinute = 10 * rooms
	n := w.relay(opts)
	host := w.host("players")
	host.SetProfile(netsim.Profile{})
	logIn := func(opts relay.JoinOptions) time.Duration {
		opts.Rules = quad
		opts.Dial.Network = simnet.On(host)
		start := time.Now()
		c, err := relay.Connect(n.url(), opts)
		require.NoError(b, err)
		for !c.Joined() {
			w.Run(time.Microsecond)
			require.NoError(b, c.Poll(func(uint8, []byte) {}))
		}
		return time.Since(start)
	}
	for i := range rooms {
		logIn(relay.JoinOptions{Room: fmt.Sprint(i), Listed: true})
	}

	var byName, byQuickMatch time.Duration
	for i := 0; b.Loop(); i++ {
		require.Less(b, i, rooms/2, "the rooms are used up: lower -benchtime")
		byName += logIn(relay.JoinOptions{Room: fmt.Sprint(rooms - 1 - i)})
		byQuickMatch += logIn(relay.JoinOptions{Mode: relay.QuickMatch})
	}
	require.Equal(b, rooms, n.Stats().Rooms)
	b.ReportMetric(float64(byName.Microseconds())/float64(b.N), "µs/by-name")
	b.ReportMetric(float64(byQuickMatch.Microseconds())/float64(b.N), "µs/quick")
	b.ReportMetric(float64(byQuickMatch)/float64(byName), "quick/by-name")
}
