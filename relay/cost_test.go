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

// steadyMatch returns a warmed-up match of players who keep no records.
func steadyMatch(t testing.TB, rules lockstep.Rules, link string) (*world, *node) {
	w := newWorld(t, 1)
	n := w.relay(relay.Options{})
	for range rules.Seats {
		p := &player{w: w, host: w.host("player")}
		p.host.SetProfile(netsim.MustProfile(link))
		p.dial(n.url(), relay.JoinOptions{Room: "friday", Rules: rules})
		p.play(p.Client, lockstep.Config{Input: steer})
	}
	w.Run(22 * time.Second) // past two snapshots, so the frame log has its full size
	return w, n
}

// The count covers the players and the simulated network too, so it can only
// overstate the server's.
func TestSteadyPacketAllocatesNothing(t *testing.T) {
	w, n := steadyMatch(t, quad, "clean")
	before := n.Stats()
	allocations := testing.AllocsPerRun(300, func() { w.Run(quad.TickDuration()) })
	after := n.Stats()
	require.InDelta(t, 300, after.Frames-before.Frames, 3)
	require.Greater(t, after.Session.PacketsIn-before.Session.PacketsIn, uint64(1000))
	assert.Zero(t, allocations)
}

// BenchmarkChurn reports what the relay keeps of rooms that have come and gone.
func BenchmarkChurn(b *testing.B) {
	w := newWorld(b, 1)
	n := w.relay(relay.Options{})
	players := []*player{{w: w, host: w.host("player")}, {w: w, host: w.host("player")}}
	heap := func() float64 {
		w.Run(time.Minute)
		return liveHeap()
	}
	before := heap()
	for b.Loop() {
		for _, p := range players {
			p.dial(n.url(), relay.JoinOptions{Room: w.Now().String(), Rules: duel})
			p.play(p.Client, lockstep.Config{Input: steer})
		}
		w.Run(time.Second)
		for _, p := range players {
			require.Positive(b, p.status.Confirmed)
			p.leave()
		}
	}
	b.ReportMetric((heap()-before)/float64(b.N), "kept-B/room")
	require.Empty(b, n.Rooms())
}

// BenchmarkTick measures one tick of a whole room on a lossy link: the relay,
// eight players, their encryption and the simulated network.
func BenchmarkTick(b *testing.B) {
	rules := lockstep.Rules{Seats: 8, InputSize: 6}
	w, _ := steadyMatch(b, rules, "loss5")
	b.ReportAllocs()
	for b.Loop() {
		w.Run(rules.TickDuration())
	}
}
