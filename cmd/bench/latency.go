package main

import (
	"cmp"
	"context"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type latencyCommand struct {
	Links     linkFlags        `embed:""`
	Transport []transport.Name `placeholder:"NAME" help:"One of Stepwire's paths (auto, udp, hybrid, websocket, dtls, webrtc), a rival (ws-bbr, ws-cubic, kcp, kcp-fec, kcp-fec-max, quic, quic-repeat), or one that repairs no loss (quic-datagram, bare). fixed-R+E is Stepwire with R repeats and E echoes, and kcp-fec-D+P is KCP with D data and P parity shards. May be repeated. Default: every path and rival."`
	Curve     bool             `help:"Also run Stepwire with a range of fixed redundancy, which the charts of p99 against bytes show as a curve."`
	Clients   int              `default:"4" help:"Connections in each cell. A trace has one."`
	Size      int              `default:"16" help:"Bytes in a message."`
	Rate      int              `default:"60" help:"Messages a second, each way."`
	Patience  time.Duration    `default:"10s" help:"How long to wait for the last messages."`
	Common    runFlags         `embed:""`
}

func (latencyCommand) Help() string {
	return cli.Examples(
		"bench latency --link loss20 --transport auto --transport kcp-fec --transport quic",
		"bench latency --link wander --transport auto,kcp-fec-max,quic-repeat --curve --out report",
	)
}

func (c *latencyCommand) Validate() error {
	return cmp.Or(
		c.Links.validate(),
		knownTransports(c.Transport),
		validateMessages(c.Clients, c.Size, c.Rate, c.Patience),
	)
}

// validateMessages checks the flags that describe the messages to be timed.
func validateMessages(clients, size, rate int, patience time.Duration) error {
	return cmp.Or(
		within("--clients", clients, 1, link.MaxLines),
		within("--size", size, latency.MinSize, transport.MaxMessage),
		within("--rate", rate, 1, 1000),
		within("--patience", patience, 0, 2*time.Minute),
	)
}

func (c *latencyCommand) Run(ctx context.Context, con *cli.Console) error {
	return c.Common.run(ctx, con, c.measure)
}

func (c *latencyCommand) measure(ctx context.Context, con *cli.Console, seed uint64) (report.Section, error) {
	return latency.Run(ctx, con, c.config(seed))
}

func (c *latencyCommand) config(seed uint64) latency.Config {
	transports := chosen(c.Transport, transport.Ours, transport.Peers, transport.Strongest)
	if c.Curve {
		transports = distinct(append(transports, transport.Curve...))
	}
	return latency.Config{
		Plan: c.Links.plan(seed), Transports: transports,
		Clients: c.Clients, Size: c.Size, Rate: c.Rate, Patience: c.Patience,
	}
}
