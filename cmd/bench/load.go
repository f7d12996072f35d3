package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/load"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type loadCommand struct {
	Transport    []transport.Name `placeholder:"NAME" help:"A transport, as for latency but without numbers, or relay for the relay hosting matches. May be repeated. Default: all but kcp-fec-max and quic-repeat."`
	Players      int              `default:"200" help:"Clients of each fan-out server."`
	RelayPlayers []int            `placeholder:"N" help:"Players on the relay, in rooms of 4. May be repeated. Default: 60, 200 and 600."`
	ServerCores  int              `default:"1" placeholder:"N" help:"Cores for each server. If that is all of them, it shares them with its clients. Default: 1."`
	Inputs       inputsFlag       `embed:""`
	Duration     time.Duration    `default:"2s" help:"How long each round measures for."`
	Warmup       time.Duration    `default:"1s" help:"How long each round runs before measuring."`
	Rounds       int              `default:"3" help:"How often to measure each server; the median is reported."`
	CPUProfile   string           `placeholder:"DIR" help:"Write each server's CPU profile to this folder. Profiling itself costs a little."`
	Common       runFlags         `embed:""`
}

const mostPlayers = 10_000

var servers = slices.Concat(transport.Ours, transport.Peers, transport.Unreliable, []transport.Name{load.Relay})

func (loadCommand) Help() string {
	return cli.Examples("bench load --transport auto --transport bare --players 500")
}

func (c *loadCommand) Validate() error {
	for _, players := range c.RelayPlayers {
		if players%load.RoomSize != 0 {
			return fmt.Errorf("--relay-players is %d, but must fill rooms of %d", players, load.RoomSize)
		}
	}
	return cmp.Or(
		oneOf("--transport", c.Transport, servers, transport.Strongest),
		eachWithin("--relay-players", c.RelayPlayers, load.RoomSize, mostPlayers),
		within("--players", c.Players, 1, mostPlayers),
		within("--server-cores", c.ServerCores, 1, runtime.NumCPU()),
		within("--duration", c.Duration, 100*time.Millisecond, longestRun),
		within("--warmup", c.Warmup, 0, longestRun),
		within("--rounds", c.Rounds, 1, 100),
	)
}

func (c *loadCommand) Run(ctx context.Context, con *cli.Console) error {
	if err := prepareFolder("--cpu-profile", c.CPUProfile); err != nil {
		return err
	}
	return c.Common.run(ctx, con, c.measure)
}

func (c *loadCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	script, err := match.LoadScript(c.Inputs.File, seed)
	if err != nil {
		return report.Section{}, err
	}
	return load.Run(ctx, con, load.Config{
		Transports:   chosen(c.Transport, servers),
		RelayPlayers: chosen(c.RelayPlayers, []int{60, 200, 600}), Script: script,
		Players: c.Players, ServerCores: c.ServerCores, Seed: seed, Warmup: c.Warmup, Duration: c.Duration, Rounds: c.Rounds, ProfileDir: c.CPUProfile,
	})
}
