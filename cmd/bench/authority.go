package main

import (
	"cmp"
	"context"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/replication"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

type authorityCommand struct {
	Links    linkFlags `embed:""`
	Entities []int     `default:"1000,10000" placeholder:"1000" help:"Entities in the world. May be repeated. Default: 1000 and 10000."`
	Clients  int       `default:"5" help:"Connections in each cell."`
	Common   runFlags  `embed:""`
}

func (authorityCommand) Help() string {
	return "Without --link it uses only " + replication.Link + ".\n\n" +
		cli.Examples("bench authority", "bench authority --link loss20 --entities 5000")
}

func (c *authorityCommand) Validate() error {
	err := cmp.Or(c.Links.validate(), within("--clients", c.Clients, 1, link.MaxLines))
	for _, entities := range c.Entities {
		err = cmp.Or(err, within("--entities", entities, replication.MinEntities, 1_000_000))
	}
	return err
}

func (c *authorityCommand) Run(ctx context.Context, con *cli.Console) error {
	return c.Common.run(ctx, con, c.measure)
}

func (c *authorityCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	links := c.Links
	if len(links.Link) == 0 {
		links.Link = []netsim.Profile{netsim.MustProfile(replication.Link)}
	}
	return replication.Run(ctx, con, replication.Config{Plan: links.plan(seed), Entities: distinct(c.Entities), Clients: c.Clients})
}
