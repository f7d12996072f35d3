// Package match plays real lockstep matches through the relay over impaired links, and measures what
// a player would feel. Start with [Run].
package match

import (
	"context"
	"fmt"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

// Config says what to measure: each kind of match over each of the plan's links.
type Config struct {
	rig.Plan
	Kinds   []Kind
	Clients int // a cell has as many rooms as this many players fill, and at least one
	Script  Script
	Screen  Screen
}

// A Kind is a path and a size of room.
type Kind struct {
	Path  transport.Name `json:"path"`
	Seats int            `json:"players"`
}

func (k Kind) label() string { return fmt.Sprintf("%s, %d players", k.Path, k.Seats) }

// A Result is one kind of match over one link. Counts are summed over all players.
type Result struct {
	rig.LinkResult
	Kind
	Ticks          int     `json:"ticks"` // confirmed
	StalledTicks   int     `json:"stalled_ticks"`
	Forced         int     `json:"forced"`
	ForcedPercent  float64 `json:"forced_percent"`
	Rollbacks      int     `json:"rollbacks"`
	RollbackMean   float64 `json:"rollback_mean"` // depth, in ticks
	RollbackMax    int     `json:"rollback_max"`
	ConfirmP50Ms   float64 `json:"confirm_p50_ms"`
	ConfirmP99Ms   float64 `json:"confirm_p99_ms"`
	PacketsPerTick float64 `json:"packets_per_tick"` // to each player

	Feel

	PlayerLateP99Ms float64 `json:"player_late_p99_ms"`

	tail []stats.TailPoint
}

// Benchmark implements [report.Result].
func (Result) Benchmark() string { return "match" }

// Run measures every cell, and describes the results.
func Run(ctx context.Context, con *cli.Console, cfg Config) (report.Section, error) {
	results, err := Measure(ctx, con, cfg)
	if err != nil {
		return report.Section{}, err
	}
	return cfg.Section(results), nil
}

// Measure returns a result for each link in turn, and within that for each kind.
func Measure(ctx context.Context, con *cli.Console, cfg Config) ([]Result, error) {
	return rig.Sweep(ctx, con, "match", cfg.Plan, cfg.Kinds, cfg.task)
}

func (cfg Config) task(profile netsim.Profile, kind Kind) rig.Task[Result] {
	rooms := max(cfg.Clients/kind.Seats, 1)
	if profile.Trace != nil {
		rooms = 1 // each would meet the same gaps
	}
	cell := cfg.Cell(profile, rooms*kind.Seats)
	run := func(ctx context.Context) (Result, error) {
		outcome, err := Experiment.Run(ctx, cell, Spec{Path: kind.Path, Seats: kind.Seats, Script: cfg.Script, Screen: cfg.Screen})
		if err != nil {
			return Result{}, err
		}
		r := summarise(outcome.Clients)
		r.LinkResult, r.Kind = cell.Result(outcome.Link), kind
		r.Feel = outcome.Clients.Felt.summarise(cell, profile)
		r.PacketsPerTick = r.PacketsPerS / tickRate
		return r, nil
	}
	return rig.Task[Result]{Label: cellName(cell.Link, kind), Weight: cell.Weight(kind.Path.Weight()), Run: run}
}

func cellName(link string, kind Kind) string {
	return fmt.Sprintf("%s, on %s", kind.label(), rig.LinkTitle(link))
}

func summarise(players Report) Result {
	toConfirm := stats.NewDistribution(players.ToConfirm)
	r := Result{
		Ticks: players.Confirmed, StalledTicks: players.Stalled,
		Forced: players.Forced, ForcedPercent: players.ForcedPercent(),
		Rollbacks:    len(players.Rollbacks),
		ConfirmP50Ms: toConfirm.Ms(0.5), ConfirmP99Ms: toConfirm.Ms(0.99), tail: toConfirm.Tail(),
		PlayerLateP99Ms: stats.NewDistribution(players.Late).Ms(0.99),
	}
	for _, depth := range players.Rollbacks {
		r.RollbackMean += float64(depth) / float64(r.Rollbacks)
		r.RollbackMax = max(r.RollbackMax, depth)
	}
	return r
}

// ForcedPercent is the share of the players' inputs that came too late to count.
func (r Report) ForcedPercent() float64 {
	return 100 * float64(r.Forced) / float64(max(r.Confirmed, 1))
}
