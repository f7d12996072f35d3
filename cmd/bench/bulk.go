package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

type bulkCommand struct {
	Links  linkFlags `embed:""`
	Size   int       `placeholder:"BYTES" help:"Bytes in the large message. Default: 6 MiB, or what the link carries in 10 s if that is less."`
	Common runFlags  `embed:""`
}

const largestBulk = 16 << 20 // what a session accepts by default

func (bulkCommand) Help() string {
	return "Without --link it uses 1, 10 and 100 Mbit/s with a delay of 25 ms, each with no loss and with 5%. " +
		"--duration is how long the input runs alone before the transfer.\n\n" +
		cli.Examples("bench bulk", "bench bulk --link loss5,rate=20mbit --size 1000000")
}

func (c *bulkCommand) Validate() error {
	for _, profile := range c.Links.Link {
		if profile.Rate == 0 {
			return fmt.Errorf("--link %s has no rate to compare the transfer with: add one, such as rate=10mbit", profile)
		}
		if seconds := int64(c.Size) * 8 / profile.Rate; seconds > int64(longestRun.Seconds()) {
			return fmt.Errorf("--size %d would take over %v on %s", c.Size, longestRun, profile)
		}
	}
	return cmp.Or(c.links().validate(), within("--size", cmp.Or(c.Size, largestBulk), transport.MaxMessage, largestBulk))
}

func (c *bulkCommand) links() *linkFlags {
	var usual []netsim.Profile
	for _, loss := range []int{0, 5} {
		for _, rate := range []int{1, 10, 100} {
			usual = append(usual, netsim.MustProfile(fmt.Sprintf("delay=25ms,loss=%d%%,rate=%dmbit", loss, rate)))
		}
	}
	links := c.Links
	links.Link = chosen(links.Link, usual)
	links.usual = usualDuration / 2
	return &links
}

func (c *bulkCommand) Run(ctx context.Context, con *cli.Console) error {
	return c.Common.run(ctx, con, c.measure)
}

func (c *bulkCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	return latency.RunBulk(ctx, con, latency.BulkConfig{Plan: c.links().plan(seed), Size: c.Size})
}
