package game_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/internal/inputs"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/simnet"
	"github.com/stepwire/stepwire/udp/netsim"
)

// BenchmarkDirectPaths counts the ticks that two neighbours simulate again in a
// minute of recorded play, with and without a direct path. The count depends on
// how their frames are staggered, so each run takes a range of offsets.
func BenchmarkDirectPaths(b *testing.B) {
	path := os.Getenv("ARENA_INPUTS")
	if path == "" {
		b.Skip("set ARENA_INPUTS to an inputs file")
	}
	table, err := inputs.Load(path)
	require.NoError(b, err)
	input := func(tick lockstep.Tick, seat int, dst []byte) { copy(dst, table.At(int(tick), seat)) }
	const offsets = 8
	for b.Loop() {
		var relayed, direct, worst float64
		for i := range offsets {
			offset := time.Second / game.TickRate * time.Duration(i) / offsets
			without, with := replayedTicks(b, input, offset, false), replayedTicks(b, input, offset, true)
			relayed, direct, worst = relayed+without, direct+with, max(worst, with/without)
		}
		b.ReportMetric(relayed/offsets, "replayed-relayed")
		b.ReportMetric(direct/offsets, "replayed-direct")
		b.ReportMetric(100*(1-direct/relayed), "%saved")
		b.ReportMetric(100*(1-worst), "%saved-at-worst")
	}
}

// replayedTicks plays on virtual time, and returns the mean of the two players.
func replayedTicks(b *testing.B, input func(lockstep.Tick, int, []byte), offset time.Duration, direct bool) float64 {
	network := netsim.New(1)
	server, err := relay.Listen(":7777", relay.Options{
		Listen: session.ListenOptions{Options: session.Options{Network: simnet.On(network.NewHost("relay"))}},
	})
	require.NoError(b, err)
	hosts := []*netsim.Host{network.NewHost("blue"), network.NewHost("orange")}
	network.SetPair(hosts[0], hosts[1], netsim.MustProfile("delay=10ms"))
	var status [2]lockstep.Status
	for i, host := range hosts {
		host.SetProfile(netsim.MustProfile("delay=60ms"))
		room, err := relay.Connect(server.URL().String(), relay.JoinOptions{
			Room: "duel", Rules: game.Rules(2, lockstep.Deadline), Direct: direct,
			Dial: session.DialOptions{Options: session.Options{Network: simnet.On(host)}},
		})
		require.NoError(b, err)
		match, err := lockstep.NewSession(room, nil, lockstep.Config{
			Input: input, Delay: lockstep.FixedDelay(0), StopAt: 60 * game.TickRate,
			NewGame: func(setup lockstep.Setup) (lockstep.Stepper, error) { return game.ForMatch(setup) },
		})
		require.NoError(b, err)
		network.Every(time.Second/game.TickRate, func() {
			status[i], err = match.Update(network.Now())
			require.NoError(b, err)
		})
		network.Run(offset)
	}
	require.True(b, network.RunUntil(2*time.Minute, func() bool { return status[0].Done && status[1].Done }))
	require.Equal(b, status[0].Checksum, status[1].Checksum)
	return float64(status[0].ReplayedTicks+status[1].ReplayedTicks) / 2
}
