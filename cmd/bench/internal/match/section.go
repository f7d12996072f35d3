package match

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

// The sizes of room that the goals are set for.
const (
	Duel    = 2
	BigRoom = 16
)

// Section describes results that were measured with cfg.
func (cfg Config) Section(results []Result) report.Section {
	s := report.Section{
		Title: "Matches",
		Method: fmt.Sprintf("Lockstep matches through the relay at %d ticks a second, on default settings, with %s. Each "+
			"player has a link of their own, and %s. Stalls, forced inputs and rollbacks are summed over the "+
			"players from tick 0. Time to confirm, in ms, runs from reading an input to the update that finds its frame final. "+
			"Traffic is IP packets for one player, counted before loss, after a warm-up of %v.", tickRate, cfg.Script.Name, cfg.Screen.describe(), cfg.Warmup) + feelMethod,
		Results: report.Results(results),
	}
	var link, players rig.Lateness
	for _, r := range results {
		link.Add(cellName(r.Link, r.Kind), r.LateP99Ms)
		players.Add(cellName(r.Link, r.Kind), r.PlayerLateP99Ms)
		if r.Ticks == 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("No tick was confirmed in: %s. Lengthen --duration.", cellName(r.Link, r.Kind)))
			continue
		}
		s.Goals = append(s.Goals, r.goals()...)
	}
	s.Warnings = slices.Concat(s.Warnings, link.Warnings("The link itself"), players.Warnings("The players"))
	for _, group := range report.GroupBy(results, func(r Result) string { return r.Link }) {
		s.Tables = append(s.Tables, table(group), feelTable(group))
	}
	return s
}

// table sets out the results over one link.
func table(results []Result) report.Table {
	t := report.Table{
		Title: results[0].Title(),
		Columns: []string{
			"match", "ticks", "stalled", "% forced", "rollback mean", "max", "confirm p50", "p99", "kB/s down", "up", "packets/tick",
		},
	}
	link := rig.LinkTitle(results[0].Link)
	chart := report.TailChart{Name: "match-" + link, Title: "Time to confirm an input: " + link, YLabel: "ms"}
	for _, r := range results {
		t.Rows = append(t.Rows, []string{
			r.label(), strconv.Itoa(r.Ticks), strconv.Itoa(r.StalledTicks), report.Figure(r.ForcedPercent),
			report.Figure(r.RollbackMean), strconv.Itoa(r.RollbackMax), report.Figure(r.ConfirmP50Ms), report.Figure(r.ConfirmP99Ms),
			report.Figure(r.BytesPerS / 1000), report.Figure(r.UpBytesPerS / 1000), report.Figure(r.PacketsPerTick),
		})
		style := r.Path.Style()
		style.Ours = r.Seats == results[0].Seats // another size of room takes the other palette
		chart.Lines = append(chart.Lines, report.Line{Label: r.label(), Style: style, Points: r.tail})
	}
	t.Charts = []report.Chart{chart}
	return t
}

func (r Result) goals() []report.Goal {
	if r.Path != transport.Default {
		return nil
	}
	where := fmt.Sprintf("%s, %d players", r.Link, r.Seats)
	packets := report.AtMost(where, "packets to a player for each tick", r.PacketsPerTick, 2.1)
	switch {
	case r.Link == "loss20" && r.Seats == Duel:
		forced := report.AtMost(where, "% of inputs forced", r.ForcedPercent, 0.1).Strictly()
		forced.Figures = fmt.Sprintf("%d / %d", r.Forced, r.Ticks)
		return []report.Goal{report.AtMost(where, "stalled ticks", float64(r.StalledTicks), 0), forced}
	case r.Link == "clean" && r.Seats == Duel:
		return []report.Goal{report.AtMost(where, "kB/s to a player", r.BytesPerS/1000, 8), packets}
	case r.Link == "clean" && r.Seats == BigRoom:
		return []report.Goal{packets}
	}
	return nil
}
