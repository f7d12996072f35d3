package main

import (
	"cmp"
	"context"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/load"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type loadCommand struct {
	Transport  []transport.Name `placeholder:"NAME" help:"A transport, as for latency. May be repeated. Default: all of them."`
	Players    int              `default:"200" help:"Clients of each fan-out server."`
	Duration   time.Duration    `default:"2s" help:"How long each round measures for."`
	Warmup     time.Duration    `default:"1s" help:"How long each round runs before measuring."`
	Rounds     int              `default:"3" help:"How often to measure each server; the median is reported."`
	CPUProfile string           `placeholder:"DIR" help:"Write each server's CPU profile to this folder. Profiling itself costs a little."`
	Common     runFlags         `embed:""`
}

const mostPlayers = 10_000

func (loadCommand) Help() string {
	return cli.Examples("bench load --transport auto --transport bare --players 500")
}

func (c *loadCommand) Validate() error {
	return cmp.Or(
		oneOf("--transport", c.Transport, transport.Ours, transport.Peers, transport.Unreliable),
		within("--players", c.Players, 1, mostPlayers),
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
	return load.Run(ctx, con, load.Config{
		Transports: chosen(c.Transport, transport.Ours, transport.Peers, transport.Unreliable),
		Players:    c.Players, Seed: seed, Warmup: c.Warmup, Duration: c.Duration, Rounds: c.Rounds, ProfileDir: c.CPUProfile,
	})
}
