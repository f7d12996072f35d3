package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
)

type matchCommand struct {
	Links    linkFlags        `embed:""`
	Path     []transport.Name `placeholder:"NAME" help:"auto, udp, hybrid, websocket, dtls or webrtc. May be repeated. Default: all of them."`
	Players  []int            `placeholder:"N" help:"Players in a room. May be repeated. Default: 2, and on auto 16 as well."`
	Clients  int              `default:"4" help:"Each cell has as many rooms as this many players fill, and at least one."`
	StepCost time.Duration    `placeholder:"6ms" help:"Model steps that take this long, up to 100ms: a frame whose steps are not done misses its refresh."`
	Refresh  float64          `default:"60" help:"Refreshes a second of the players' screens, from 5 to 500."`
	Inputs   inputsFlag       `embed:""`
	Common   runFlags         `embed:""`
}

// inputsFlag belongs to every benchmark that plays matches.
type inputsFlag struct {
	File string `name:"inputs" placeholder:"FILE" help:"Players' inputs: a line for each tick, with a field of 12 hex digits for each player. Default: random ones."`
}

func (matchCommand) Help() string {
	return cli.Examples("bench match --link loss20 --path auto --path websocket", "bench match --link loss5 --path auto --step-cost 6ms --refresh 59.94")
}

func (c *matchCommand) Validate() error {
	return cmp.Or(
		c.Links.validate(),
		oneOf("--path", c.Path, transport.Ours),
		eachWithin("--players", c.Players, 1, lockstep.MaxSeats),
		within("--clients", c.Clients, 1, link.MaxLines),
		within("--step-cost", c.StepCost, 0, 100*time.Millisecond),
		within("--refresh", c.Refresh, 5, 500),
	)
}

func (c *matchCommand) Run(ctx context.Context, con *cli.Console) error {
	return c.Common.run(ctx, con, c.measure)
}

func (c *matchCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	script, err := match.LoadScript(c.Inputs.File, seed)
	if err != nil {
		return report.Section{}, err
	}
	return match.Run(ctx, con, match.Config{
		Plan: c.Links.plan(seed), Kinds: c.kinds(), Clients: c.Clients, Script: script,
		Screen: match.Screen{Refresh: c.Refresh, StepCost: c.StepCost},
	})
}

func (c *matchCommand) kinds() []match.Kind {
	var kinds []match.Kind
	paths := chosen(c.Path, transport.Ours)
	for _, seats := range chosen(c.Players, []int{match.Duel}) {
		for _, path := range paths {
			kinds = append(kinds, match.Kind{Path: path, Seats: seats})
		}
	}
	if len(c.Players) == 0 && slices.Contains(paths, transport.Default) {
		kinds = append(kinds, match.Kind{Path: transport.Default, Seats: match.BigRoom})
	}
	return kinds
}
