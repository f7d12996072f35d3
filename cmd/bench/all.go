package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/cmd/internal/inputs"
)

type allCommand struct {
	Links  linkFlags  `embed:""`
	Inputs inputsFlag `embed:""`
	Common runFlags   `embed:""`
}

func (allCommand) Help() string { return cli.Examples("bench all --out report") }

func (c *allCommand) Validate() error {
	if c.Common.Out == "" && !c.Common.JSON {
		return errors.New("say where the report should go, with --out DIR")
	}
	return c.Links.validate()
}

// Run gives each benchmark its own defaults, but for the flags that it shares with this command. To
// keep the whole to a few minutes, it measures for half as long.
func (c *allCommand) Run(ctx context.Context, con *cli.Console) error {
	if c.Inputs.File != "" {
		if _, err := inputs.Load(c.Inputs.File); err != nil { // now, rather than minutes into the run
			return err
		}
	}
	var (
		latency   latencyCommand
		match     matchCommand
		load      loadCommand
		authority authorityCommand
	)
	err := errors.Join(kong.ApplyDefaults(&latency), kong.ApplyDefaults(&match), kong.ApplyDefaults(&load), kong.ApplyDefaults(&authority))
	if err != nil {
		return err
	}
	latency.Links, match.Links, authority.Links = c.Links, c.Links, c.Links
	latency.Links.usual, match.Links.usual, load.Duration = usualDuration/2, usualDuration/2, load.Duration/2
	match.Inputs, load.Inputs = c.Inputs, c.Inputs
	return c.Common.run(ctx, con, latency.measure, match.measure, load.measure, authority.measure)
}
