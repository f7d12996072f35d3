package main

import (
	"cmp"
	"context"

	"github.com/alecthomas/kong"

	"github.com/stepwire/stepwire/cmd/bench/internal/headline"
	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

type headlineCommand struct {
	Links     linkFlags        `embed:""`
	Transport []transport.Name `placeholder:"NAME" help:"A transport, as for latency. May be repeated. Default: auto, kcp-fec-max, quic-repeat, kcp-fec and quic."`
	Clients   int              `default:"3" help:"Connections in each cell that times messages."`
	Inputs    inputsFlag       `embed:""`
	Common    runFlags         `embed:""`
}

var (
	headlineLinks      = []netsim.Profile{netsim.MustProfile("loss5"), netsim.MustProfile("loss20"), netsim.MustProfile("wander")}
	headlineTransports = []transport.Name{transport.Default, transport.KCPWithMaxFEC, transport.QUICRepeat, transport.KCPWithFEC, transport.QUIC}
)

func (headlineCommand) Help() string {
	return "Without --link it uses loss5, loss20 and wander. Its table is in Markdown.\n\n" +
		cli.Examples("bench", "bench --out report")
}

func (c *headlineCommand) Validate() error {
	return cmp.Or(c.links().validate(), knownTransports(c.Transport), within("--clients", c.Clients, 1, link.MaxLines))
}

func (c *headlineCommand) links() *linkFlags {
	links := c.Links
	links.Link = chosen(links.Link, headlineLinks)
	links.usual = usualDuration / 2
	return &links
}

func (c *headlineCommand) Run(ctx context.Context, con *cli.Console) error {
	return c.Common.run(ctx, con, c.measure)
}

func (c *headlineCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	script, err := match.LoadScript(c.Inputs.File, seed)
	if err != nil {
		return report.Section{}, err
	}
	var latency latencyCommand
	if err := kong.ApplyDefaults(&latency); err != nil {
		return report.Section{}, err
	}
	latency.Links = *c.links()
	latency.Transport = chosen(c.Transport, headlineTransports)
	latency.Clients = c.Clients
	return headline.Run(ctx, con, latency.config(seed), script)
}
