// Package replication measures authority mode: how fast a late joiner catches up, what that does
// to its inputs, what a running world costs, and how many aimed shots hit. Start with [Run].
package replication

import (
	"context"
	"fmt"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

// Link is the link that the goals are set for.
const Link = "loss5,rate=2mbit"

// MinEntities is the smallest world that has enough entities to move.
const MinEntities = many

// Config says what to measure: each size of world over each of the plan's links.
type Config struct {
	rig.Plan
	Entities []int
	Clients  int
}

// A Result is one size of world over one link.
type Result struct {
	rig.LinkResult
	Entities int `json:"entities"`

	// CatchUpS is the slowest client's time. If any did not catch up, it is the time that they had.
	CatchUpS float64 `json:"catch_up_s"`
	CaughtUp bool    `json:"caught_up"`

	NormalP50Ms  float64 `json:"input_p50_ms"`
	NormalP99Ms  float64 `json:"input_p99_ms"`
	JoiningP50Ms float64 `json:"joining_input_p50_ms"`
	JoiningP99Ms float64 `json:"joining_input_p99_ms"`
	Corrections  uint64  `json:"corrections"`

	FewBytes  float64 `json:"bytes_per_tick_10_moving"`
	ManyBytes float64 `json:"bytes_per_tick_100_moving"`

	HostAllocs   float64 `json:"host_allocs_per_tick"`
	ClientAllocs float64 `json:"client_allocs_per_tick"`

	// Shots is zero in a world that is too large to be shot at.
	Shots    uint64  `json:"shots"`
	HitShare float64 `json:"hit_share"`
}

// Benchmark implements [report.Result].
func (Result) Benchmark() string { return "authority" }

// Run measures every cell.
func Run(ctx context.Context, con *cli.Console, cfg Config) (report.Section, error) {
	results, err := rig.Sweep(ctx, con, "authority", cfg.Plan, cfg.Entities, cfg.task)
	if err != nil {
		return report.Section{}, err
	}
	return section(results), nil
}

func (cfg Config) task(profile netsim.Profile, entities int) rig.Task[Result] {
	cell := cfg.Cell(profile, cfg.Clients)
	run := func(ctx context.Context) (Result, error) {
		outcome, err := Experiment.Run(ctx, cell, spec{entities})
		if err != nil {
			return Result{}, err
		}
		return summarise(cell, entities, outcome), nil
	}
	return rig.Task[Result]{Label: cellName(cell.Link, entities), Run: run}
}

func cellName(link string, entities int) string {
	return fmt.Sprintf("%d entities on %s", entities, rig.LinkTitle(link))
}

func summarise(cell rig.Cell, entities int, o rig.Outcome[logbook]) Result {
	perTick := func(count uint64, s stage) float64 {
		return float64(count) / float64(max(o.Server.Ticks[s], 1)) / float64(cell.Clients)
	}
	normal, catchingUp := stats.NewDistribution(o.Clients.Normal), stats.NewDistribution(o.Clients.WhileCatchingUp)
	r := Result{
		LinkResult: cell.Result(o.Link), Entities: entities,
		CatchUpS: stats.NewDistribution(o.Clients.CatchUp).Ms(1) / 1000, CaughtUp: len(o.Clients.CatchUp) == cell.Clients,
		NormalP50Ms: normal.Ms(0.5), NormalP99Ms: normal.Ms(0.99),
		JoiningP50Ms: catchingUp.Ms(0.5), JoiningP99Ms: catchingUp.Ms(0.99), Corrections: o.Clients.Corrections,
		FewBytes: perTick(o.Server.Bytes[fewMove], fewMove), ManyBytes: perTick(o.Server.Bytes[manyMove], manyMove),
		HostAllocs: perTick(2*o.Server.Allocations, manyMove), ClientAllocs: perTick(2*o.Clients.Allocations, manyMove),
		Shots: o.Server.Shots, HitShare: float64(o.Server.Hits) / float64(max(o.Server.Shots, 1)),
	}
	if !r.CaughtUp {
		r.CatchUpS = cell.Duration.Seconds() * float64(stages-joining) / float64(stages)
	}
	return r
}

// steady reports whether catch-up kept to its stage, and so stayed out of the later figures.
func (r Result) steady() bool { return r.CaughtUp && r.CatchUpS <= r.DurationS/float64(stages) }
