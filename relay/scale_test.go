package relay_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// The benchmarks here run a relay, its store and its players, with encryption,
// on a simulated clean link at 60 Hz. Their times cover all of that.

// A crowd is rooms of players who keep no records.
type crowd struct {
	*world
	node    *node
	players []*player
}

func newCrowd(b *testing.B, rooms, seats int) *crowd {
	c := &crowd{world: newWorld(b, 1)}
	c.node = c.cluster(1, relay.Options{})[0]
	for i := range rooms * seats {
		p := &player{w: c.world, host: c.host("player")}
		p.host.SetProfile(clean)
		p.dial(c.node.url(), relay.JoinOptions{Room: fmt.Sprint(i / seats), Rules: lockstep.Rules{Seats: seats, InputSize: 6}})
		p.play(p.Client, lockstep.Config{Input: steer})
		c.players = append(c.players, p)
		c.Run(time.Millisecond) // so that their frames are not drawn in step
	}
	c.Run(2 * time.Second)
	return c
}

// play returns the real time that each player's tick takes.
func (c *crowd) play(d time.Duration) float64 {
	confirmed := func() (ticks lockstep.Tick) {
		for _, p := range c.players {
			require.NoError(c.t, p.err)
			ticks += p.status.Confirmed
		}
		return ticks
	}
	before, start := confirmed(), time.Now()
	c.Run(d)
	spent, ticks := time.Since(start), float64(confirmed()-before)
	require.InEpsilon(c.t, d.Seconds()*60*float64(len(c.players)), ticks, 0.02)
	return float64(spent) / ticks
}

// dismantle returns the live heap of the players, the relay and the store, as
// what the loss of each frees.
func (c *crowd) dismantle() (players, server, store float64) {
	freedBy := func(drop func()) float64 {
		before := liveHeap()
		drop()
		return before - liveHeap()
	}
	c.node.host.Crash()
	for _, p := range c.players {
		p.host.Crash()
	}
	c.Run(time.Hour) // for the network to let go of their timers and packets
	players = freedBy(func() { c.players = nil })
	server = freedBy(func() { c.node.Server = nil })
	store = freedBy(c.wipeStore)
	runtime.KeepAlive(c)
	return players, server, store
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// benchmarkScale plays for that long, and times the last ten seconds.
func benchmarkScale(b *testing.B, rooms, seats int, length time.Duration) {
	const timed = 10 * time.Second
	for b.Loop() {
		c := newCrowd(b, rooms, seats)
		c.Run(length - timed)
		tick, count := c.play(timed), float64(rooms*seats)
		players, server, store := c.dismantle()
		b.ReportMetric(tick, "ns/player-tick")
		b.ReportMetric(tick/float64(seats), "ns/input-delivered")
		b.ReportMetric(players/count, "player-B/player")
		b.ReportMetric(server/count, "relay-B/player")
		b.ReportMetric(store/count, "store-B/player")
	}
}

// A frame holds every seat's input and goes to every seat, so the unit of work
// here is one input delivered to one player.
func BenchmarkScalePlayers(b *testing.B) {
	for _, seats := range []int{6, 60} {
		b.Run(fmt.Sprint(seats), func(b *testing.B) { benchmarkScale(b, 1, seats, 45*time.Second) })
	}
}

func BenchmarkScaleRooms(b *testing.B) {
	for _, rooms := range []int{15, 150} {
		b.Run(fmt.Sprint(rooms), func(b *testing.B) { benchmarkScale(b, rooms, 2, 12*time.Second) })
	}
}

func BenchmarkScaleMatchLength(b *testing.B) {
	for _, length := range []time.Duration{3 * time.Minute, 30 * time.Minute} {
		b.Run(length.String(), func(b *testing.B) { benchmarkScale(b, 1, 4, length) })
	}
}
