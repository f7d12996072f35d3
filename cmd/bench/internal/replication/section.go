package replication

import (
	"fmt"
	"strconv"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/udp/netsim"
)

const goalEntities = 10_000

const method = "Clients send random inputs at 60 Hz to a host on its default settings, each over a link of its own. " +
	"The run has five equal stages: no entities; catching up with entities of 32 random bytes, of which 10 move; " +
	"10 moving; 100 moving; shooting. Until the last, one slow component changes on each tick too. Input latency, in ms, runs from making an input " +
	"to receiving a state that reflects it. Catch-up is the slowest client's. Bytes are those of entity messages, and " +
	"allocations those of the whole process in the second half of the fourth stage, both for one client and tick. " +
	"In the last, 100 targets run, rest, blink and die, and each client fires 20 shots a second at where it draws one. " +
	"A shot hits if the host finds the target within two ticks' running of there. Worlds of over 100,000 are not shot at."

func section(results []Result) report.Section {
	s := report.Section{Title: "Authority mode", Method: method, Results: report.Results(results)}
	var link rig.Lateness
	for _, r := range results {
		name := cellName(r.Link, r.Entities)
		link.Add(name, r.LateP99Ms)
		if !r.steady() {
			s.Warnings = append(s.Warnings, fmt.Sprintf("Catch-up outlasted its stage with %s, so the bytes and allocations "+
				"there are not of a steady state: raise --duration.", name))
		}
	}
	s.Warnings = append(s.Warnings, link.Warnings("The link itself")...)
	for _, group := range report.GroupBy(results, func(r Result) string { return r.Link }) {
		s.Tables = append(s.Tables, table(group))
		if group[0].Link == netsim.MustProfile(Link).String() {
			s.Goals = append(s.Goals, goals(group)...)
		}
	}
	return s
}

func table(results []Result) report.Table {
	t := report.Table{
		Title: fmt.Sprintf("%s: %d clients", results[0].Title(), results[0].Clients),
		Columns: []string{
			"entities", "catch-up s", "input p50", "joining", "input p99", "joining",
			"bytes, 10 move", "100 move", "allocs, host", "client", "hits %",
		},
	}
	link := rig.LinkTitle(results[0].Link)
	chart := report.BarChart{Name: "authority-" + link, Title: "Bytes a tick, by how many entities move: " + link}
	for _, r := range results {
		catchUp := report.Figure(r.CatchUpS)
		if !r.CaughtUp {
			catchUp = ">" + catchUp
		}
		row := []string{strconv.Itoa(r.Entities), catchUp}
		for _, x := range []float64{r.NormalP50Ms, r.JoiningP50Ms, r.NormalP99Ms, r.JoiningP99Ms, r.FewBytes, r.ManyBytes, r.HostAllocs, r.ClientAllocs} {
			row = append(row, report.Figure(x))
		}
		t.Rows = append(t.Rows, append(row, hitPercent(r)))
		chart.Bars = append(chart.Bars,
			report.Bar{Label: fmt.Sprintf("%d of %d", few, r.Entities), Style: report.Style{Ours: true, Variant: 1}, Value: r.FewBytes},
			report.Bar{Label: fmt.Sprintf("%d of %d", many, r.Entities), Style: report.Style{Ours: true}, Value: r.ManyBytes})
	}
	t.Charts = []report.Chart{chart}
	return t
}

func hitPercent(r Result) string {
	if r.Shots == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", 100*r.HitShare)
}

func goals(results []Result) (list []report.Goal) {
	const tickMs = 1000.0 / tickRate
	for _, r := range results {
		if r.Entities != goalEntities {
			continue
		}
		where := fmt.Sprint(r.Entities, " entities")
		catchUp := report.AtMost(where, "catch-up, s", r.CatchUpS, 3)
		catchUp.Met = catchUp.Met && r.CaughtUp
		list = append(list, catchUp,
			report.AtMost(where, "rise of input p50 while joining, ms", r.JoiningP50Ms-r.NormalP50Ms, tickMs),
			report.AtMost(where, "rise of input p99 while joining, ms", r.JoiningP99Ms-r.NormalP99Ms, tickMs),
			report.AtMost(where, "aimed shots that miss, %", 100*(1-r.HitShare), 0.5),
			// Pools still grow now and then, and the runtime allocates a little by itself.
			report.AtMost(where, "allocations a tick, both sides", r.HostAllocs+r.ClientAllocs, 0.1))
		for _, other := range results {
			if other.Entities < r.Entities {
				list = append(list, report.Ratio(where, "bytes against a smaller world's", r.ManyBytes, other.ManyBytes, fmt.Sprint(other.Entities, " entities"), 1.05))
			}
		}
	}
	return list
}
