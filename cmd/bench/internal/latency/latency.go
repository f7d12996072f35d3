// Package latency measures how long reliable messages take to cross impaired links, and what they
// cost in bytes. Start with [Run], or with [RunBulk] for a large message beside the small ones.
package latency

import (
	"context"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

// Config says what to measure: each transport over each of the plan's links.
type Config struct {
	rig.Plan
	Transports []transport.Name
	Clients    int           // connections in a cell; a trace has one, since each would meet the same gaps
	Size       int           // bytes in a message
	Rate       int           // messages a second, each way
	Patience   time.Duration // how long after the run a message may still arrive
}

// A Result is one transport over one link. Times are one-way, and cover both directions.
type Result struct {
	rig.LinkResult
	Transport transport.Name `json:"transport"`
	BaseMs    float64        `json:"base_ms"`     // the link's own mean delay
	LinkP99Ms float64        `json:"link_p99_ms"` // of that delay, worked out for a link that loses and queues nothing
	P50Ms     float64        `json:"p50_ms"`
	P99Ms     float64        `json:"p99_ms"`
	P999Ms    float64        `json:"p999_ms"`
	MaxMs     float64        `json:"max_ms"`

	Messages    int `json:"messages"`
	Undelivered int `json:"undelivered"`
	// An undelivered message counts with the time for which it was awaited, so any figure from this
	// one up is only a lower bound.
	AtLeastFromMs float64 `json:"at_least_from_ms,omitempty"`

	SenderLateP99Ms float64 `json:"sender_late_p99_ms"`

	lossy bool // the link loses packets even when it has room for them
	tail  []stats.TailPoint
}

// Benchmark implements [report.Result].
func (Result) Benchmark() string { return "latency" }

// Run measures every cell, and describes the results.
func Run(ctx context.Context, con *cli.Console, cfg Config) (report.Section, error) {
	results, err := Measure(ctx, con, cfg)
	if err != nil {
		return report.Section{}, err
	}
	return cfg.Section(results), nil
}

// Measure returns a result for each link in turn, and within that for each transport.
func Measure(ctx context.Context, con *cli.Console, cfg Config) ([]Result, error) {
	return rig.Sweep(ctx, con, "latency", cfg.Plan, cfg.Transports, cfg.task)
}

func (cfg Config) task(profile netsim.Profile, name transport.Name) rig.Task[Result] {
	cell := cfg.Cell(profile, cfg.Clients)
	if profile.Trace != nil {
		cell.Clients = 1
	}
	run := func(ctx context.Context) (Result, error) {
		outcome, err := Experiment.Run(ctx, cell, spec{Transport: name, Size: cfg.Size, Rate: cfg.Rate, Patience: cfg.Patience})
		if err != nil {
			return Result{}, err
		}
		r := summarise(outcome.Server, outcome.Clients)
		r.LinkResult = cell.Result(outcome.Link)
		r.Transport = name
		r.lossy = profile.Loss > 0 || profile.Outage > 0
		r.BaseMs, r.LinkP99Ms = cell.OwnDelay(profile, time.Second/time.Duration(cfg.Rate))
		return r, nil
	}
	return rig.Task[Result]{Label: cellName(cell.Link, name), Weight: cell.Weight(name.Weight()), Run: run}
}

func cellName(link string, name transport.Name) string {
	return string(name) + " on " + rig.LinkTitle(link)
}

// summarise joins each side's record of what it sent with the other's of what arrived.
func summarise(server, clients logbook) Result {
	var r Result
	var samples []time.Duration
	shortestWait := never
	for _, way := range []struct{ from, to logbook }{{server, clients}, {clients, server}} {
		for i, sent := range way.from.Sent {
			arrived := way.to.Arrived[i]
			if arrived == never {
				arrived = way.to.Closed
				shortestWait = min(shortestWait, arrived-sent)
				r.Undelivered++
			}
			samples = append(samples, arrived-sent)
		}
	}
	if r.Undelivered > 0 {
		r.AtLeastFromMs = stats.Ms(shortestWait)
	}
	d := stats.NewDistribution(samples)
	r.Messages, r.tail = len(d), d.Tail()
	r.P50Ms, r.P99Ms, r.P999Ms, r.MaxMs = d.Ms(0.5), d.Ms(0.99), d.Ms(0.999), d.Ms(1)
	r.SenderLateP99Ms = stats.NewDistribution(append(server.Late, clients.Late...)).Ms(0.99)
	return r
}
