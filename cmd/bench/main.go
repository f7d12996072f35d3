// Bench measures Stepwire against WebSocket, KCP and QUIC, on real sockets over impaired links.
//
// Each benchmark is a package under internal that declares a rig.Experiment and returns a
// report.Section, and a file here that gives it flags.
package main

import (
	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/load"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/replication"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type commands struct {
	Headline  headlineCommand  `cmd:"" default:"withargs" help:"Compare Stepwire with its strongest rivals, in about a minute. This is the default."`
	Latency   latencyCommand   `cmd:"" help:"Time reliable messages over impaired links."`
	Bulk      bulkCommand      `cmd:"" help:"Time a large message, and what it does to the small ones beside it."`
	Match     matchCommand     `cmd:"" help:"Play lockstep matches through the relay over impaired links."`
	Browser   browserCommand   `cmd:"" help:"Time reliable messages, and play duels, from a page in a real browser."`
	Load      loadCommand      `cmd:"" help:"Measure a server's CPU, allocations and memory."`
	Authority authorityCommand `cmd:"" help:"Measure catch-up, traffic and allocations in authority mode."`
	All       allCommand       `cmd:"" help:"Run latency, match, load and authority, and write an HTML report."`
}

var experiments = []rig.Registered{latency.Experiment, match.Experiment, load.FanOut, replication.Experiment}

var app = cli.App[commands]{
	Name: "bench",
	Description: "Measures Stepwire against WebSocket, KCP and QUIC. It needs Linux, and works in network " +
		"namespaces of its own, which end with it.\n\n" +
		cli.Examples("bench", "bench latency --link loss20", "bench all --out report"),
}

func main() {
	rig.Serve(experiments...)
	app.Main()
}
