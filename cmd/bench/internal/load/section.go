package load

import (
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

// A server that handled less of its load than this was not measured at that load.
const keptUp = 0.97

func (cfg Config) section(results []Result) report.Section {
	s := report.Section{
		Title: "Server load",
		Method: fmt.Sprintf("The server has its own process and %s; its clients share any other cores, and reach it over "+
			"loopback. CPU is user and kernel time, and a message or packet is one received or one sent. Each figure is from "+
			"the median of %s of %v, after a warm-up of %v. Memory is live heap and stacks.",
			report.Count(cfg.ServerCores, "core"), report.Count(cfg.Rounds, "round"), cfg.Duration, cfg.Warmup),
		Results: report.Results(results),
	}
	var fanOuts, relays []Result
	for _, r := range results {
		if r.Transport == Relay {
			relays = append(relays, r)
		} else {
			fanOuts = append(fanOuts, r)
		}
		if r.ShareOfLoadServed < keptUp {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s handled only %.0f%% of its load: the server or its clients ran out of CPU. "+
				"Stop other work, or use fewer players.", r.name(), 100*r.ShareOfLoadServed))
		}
	}
	if len(fanOuts) > 0 {
		s.Tables = append(s.Tables, fanOutTable(fanOuts))
	}
	if len(relays) > 0 {
		s.Tables = append(s.Tables, cfg.relayTable(relays))
	}
	s.Goals = append(fanOutGoals(fanOuts), relayGoals(relays)...)
	return s
}

func fanOutTable(results []Result) report.Table {
	players := results[0].Players
	t := report.Table{
		Title:   fmt.Sprintf("Fan-out: %d clients, %d random bytes each way, %d times a second", players, messageSize, tickRate),
		Columns: []string{"transport", "µs/message", "range", "allocs/message", "packets/message", "% of a core", "kB/client"},
	}
	chart := report.BarChart{Name: "load", Title: fmt.Sprintf("Server CPU for each message, µs, with %d clients", players)}
	for _, r := range results {
		t.Rows = append(t.Rows, []string{
			r.Transport.Label(), report.Figure(r.CPUPerMessageUs), formatRange(r.CPURangeUs), report.Figure(r.AllocsPerMessage),
			report.Figure(r.PacketsPerS / r.MessagesPerS), report.Figure(100 * r.Cores), report.Figure(r.BytesPerPlayer / 1000),
		})
		chart.Bars = append(chart.Bars, report.Bar{Label: r.Transport.Label(), Style: r.Transport.Style(), Value: r.CPUPerMessageUs})
	}
	t.Charts = []report.Chart{chart}
	return t
}

func formatRange(r [2]float64) string { return report.Figure(r[0]) + "-" + report.Figure(r[1]) }

func find(results []Result, name transport.Name) (Result, bool) {
	i := slices.IndexFunc(results, func(r Result) bool { return r.Transport == name })
	if i < 0 {
		return Result{}, false
	}
	return results[i], true
}

// The runtime and the keepalives allocate now and then, so "none for a message" is taken to be
// fewer than this.
const noAllocation = 0.01

func fanOutGoals(results []Result) []report.Goal {
	const goalPlayers = 200
	ours, ok := find(results, transport.Default)
	if !ok || ours.Players != goalPlayers {
		return nil
	}
	var goals []report.Goal
	for _, against := range []struct {
		name  transport.Name
		limit float64
	}{{transport.Bare, 1.3}, {transport.KCP, 0.4}, {transport.QUIC, 0.4}, {transport.QUICDatagram, 0.4}} {
		if theirs, ok := find(results, against.name); ok {
			what := fmt.Sprintf("CPU for a message over %s's", against.name)
			goals = append(goals, report.Ratio("fan-out", what, ours.CPUPerMessageUs, theirs.CPUPerMessageUs, string(against.name), against.limit))
		}
	}
	goals = append(goals, report.AtMost("fan-out", "allocations for a message", ours.AllocsPerMessage, noAllocation).Strictly())
	return ours.vouchFor(goals)
}

// vouchFor fails the goals of a server that fell behind, since that makes its work look cheap.
func (r Result) vouchFor(goals []report.Goal) []report.Goal {
	if r.ShareOfLoadServed < keptUp {
		for i := range goals {
			goals[i].Met, goals[i].Figures = false, fmt.Sprintf("only %.0f%% of the load was served", 100*r.ShareOfLoadServed)
		}
	}
	return goals
}
