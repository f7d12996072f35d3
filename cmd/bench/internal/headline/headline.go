// Package headline sums a short run of the latency and match benchmarks up in one table. Start with
// [Run].
package headline

import (
	"context"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/session"
)

var (
	onUDP       = match.Kind{Path: transport.Default, Seats: match.Duel}
	onWebSocket = match.Kind{Path: transport.Name(session.WebSocket), Seats: match.Duel}
)

// Run measures latency as cfg says, and then plays duels with the script over the same links.
func Run(ctx context.Context, con *cli.Console, cfg latency.Config, script match.Script) (report.Section, error) {
	messages, err := latency.Measure(ctx, con, cfg)
	if err != nil {
		return report.Section{}, err
	}
	duels := match.Config{Plan: cfg.Plan, Kinds: []match.Kind{onUDP, onWebSocket}, Clients: 2 * match.Duel, Script: script}
	matches, err := match.Measure(ctx, con, duels)
	if err != nil {
		return report.Section{}, err
	}

	first, second := cfg.Section(messages), duels.Section(matches)
	summary := table(messages, matches)
	for _, t := range slices.Concat(first.Tables, second.Tables) {
		summary.Charts = append(summary.Charts, t.Charts...)
	}
	return report.Section{
		Title: "Headline",
		Method: first.Method + fmt.Sprintf(" The last row is from whole lockstep duels through the relay, with %s: "+
			"stalled ticks for each hundred that were confirmed.", script.Name),
		Tables:   []report.Table{summary},
		Goals:    slices.Concat(first.Goals, second.Goals),
		Warnings: slices.Concat(first.Warnings, second.Warnings),
		Results:  slices.Concat(first.Results, second.Results),
	}, nil
}

// table has a column for each link. Both lists of results are in order of link.
func table(messages []latency.Result, matches []match.Result) report.Table {
	t := report.Table{Title: "One-way p99, and IP traffic to one client", Columns: []string{""}, Markdown: true}
	floor := []string{"The link alone, without loss"}
	for _, onLink := range report.GroupBy(messages, func(r latency.Result) string { return r.Link }) {
		t.Columns = append(t.Columns, rig.LinkTitle(onLink[0].Link))
		floor = append(floor, report.Figure(onLink[0].LinkP99Ms)+" ms")
	}
	t.Rows = append(t.Rows, floor)

	for _, results := range report.GroupBy(messages, func(r latency.Result) string { return string(r.Transport) }) {
		row := []string{results[0].Transport.Label()}
		if results[0].Transport == transport.Default {
			row[0] = "Stepwire"
		}
		for _, r := range results {
			row = append(row, fmt.Sprintf("%s ms, %s kB/s", r.Time(r.P99Ms), report.Figure(r.BytesPerS/1000)))
		}
		t.Rows = append(t.Rows, row)
	}

	duels := []string{"Ticks stalled in a duel, on UDP / on the WebSocket"}
	for pair := range slices.Chunk(matches, 2) {
		duels = append(duels, stalled(pair[0])+" / "+stalled(pair[1]))
	}
	t.Rows = append(t.Rows, duels)
	return t
}

func stalled(r match.Result) string {
	if r.Ticks == 0 {
		return "no ticks"
	}
	return report.Figure(100*float64(r.StalledTicks)/float64(r.Ticks)) + "%"
}
