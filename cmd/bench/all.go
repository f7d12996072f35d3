package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type allCommand struct {
	Links  linkFlags `embed:""`
	Common runFlags  `embed:""`
}

func (allCommand) Help() string { return cli.Examples("bench all --out report") }

func (c *allCommand) Validate() error {
	if c.Common.Out == "" && !c.Common.JSON {
		return errors.New("say where the report should go, with --out DIR")
	}
	return c.Links.validate()
}

// Run gives each benchmark its own defaults, but for the flags that it shares with this command.
func (c *allCommand) Run(ctx context.Context, con *cli.Console) error {
	var latency latencyCommand
	var load loadCommand
	var authority authorityCommand
	if err := errors.Join(kong.ApplyDefaults(&latency), kong.ApplyDefaults(&load), kong.ApplyDefaults(&authority)); err != nil {
		return err
	}
	latency.Links, authority.Links = c.Links, c.Links
	return c.Common.run(ctx, con, latency.measure, load.measure, authority.measure)
}
