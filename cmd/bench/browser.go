package main

import (
	"cmp"
	"context"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/browser"
	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/browsers"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type browserCommand struct {
	Links    linkFlags      `embed:""`
	Browser  browsers.Name  `default:"chromium" enum:"chromium,firefox" help:"chromium or firefox, which must be on the PATH."`
	Path     transport.Name `default:"webrtc" enum:"webrtc,websocket" help:"webrtc or websocket."`
	Clients  int            `default:"2" help:"Connections in the page. A trace has one."`
	Size     int            `default:"16" help:"Bytes in a message."`
	Rate     int            `default:"60" help:"Messages a second, each way."`
	Patience time.Duration  `default:"10s" help:"How long to wait for the last messages."`
	NoDuel   bool           `help:"Only time messages, which takes half as long."`
	Inputs   inputsFlag     `embed:""`
	Common   runFlags       `embed:""`
}

func (browserCommand) Help() string {
	return "The page is compiled to WebAssembly at the start, which needs Go and Stepwire's source. " +
		"Under --parallel, a browser counts for 30 clients.\n\n" +
		cli.Examples("bench browser --link clean --link loss20", "bench browser --browser firefox --link loss5 --no-duel")
}

func (c *browserCommand) Validate() error {
	return cmp.Or(
		c.Links.validate(),
		validateMessages(c.Clients, c.Size, c.Rate, c.Patience),
	)
}

func (c *browserCommand) Run(ctx context.Context, con *cli.Console) error {
	return c.Common.run(ctx, con, c.measure)
}

func (c *browserCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	plan := c.Links.plan(seed)
	cfg := browser.Config{Browser: c.Browser, Messages: latency.Config{
		Plan: plan, Transports: []transport.Name{c.Path}, Clients: c.Clients, Size: c.Size, Rate: c.Rate, Patience: c.Patience,
	}}
	if !c.NoDuel {
		script, err := match.LoadScript(c.Inputs.File, seed)
		if err != nil {
			return report.Section{}, err
		}
		cfg.Duels = &match.Config{
			Plan: plan, Kinds: []match.Kind{{Path: c.Path, Seats: match.Duel}}, Script: script, Screen: match.Screen{Refresh: 60},
		}
	}
	return browser.Run(ctx, con, cfg)
}
