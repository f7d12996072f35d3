package latency

import (
	"fmt"
	"strconv"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
)

func (cfg Config) section(results []Result) report.Section {
	s := report.Section{
		Title: "Latency",
		Method: fmt.Sprintf("One-way times, in ms, of reliable messages of %d random bytes, sent %d times a second each way, "+
			"after a warm-up of %v. Each connection has a link of its own. A message that had not come %v after the run "+
			"counts with the time it was awaited, and a figure that it may have lowered is marked ≥. Traffic is IP packets "+
			"for one connection, counted before loss. Added delay is latency less the link's base delay.",
			cfg.Size, cfg.Rate, cfg.Warmup, cfg.Patience),
		Results: report.Results(results),
	}
	var link, senders rig.Lateness
	for _, r := range results {
		link.Add(cellName(r.Link, r.Transport), r.LateP99Ms)
		senders.Add(cellName(r.Link, r.Transport), r.SenderLateP99Ms)
	}
	s.Warnings = append(link.Warnings("The link itself"), senders.Warnings("The senders")...)
	for _, group := range report.GroupBy(results, func(r Result) string { return r.Link }) {
		s.Tables = append(s.Tables, table(group))
		if cfg.Size == goalSize && cfg.Rate == goalRate {
			s.Goals = append(s.Goals, goals(group)...)
		}
	}
	return s
}

// table sets out the results over one link.
func table(results []Result) report.Table {
	first := results[0]
	t := report.Table{
		Title: fmt.Sprintf("%s: %d messages on %s", first.Title(), first.Messages, report.Count(first.Clients, "connection")),
		Columns: []string{
			"transport", "p50", "p99", "p99.9", "max", "undelivered", "kB/s down", "kB/s up", "packets/s down", "queue p99",
		},
	}
	link := rig.LinkTitle(first.Link)
	chart := report.TailChart{Name: "latency-" + link, Title: "Latency of reliable messages: " + link, YLabel: "one-way latency, ms"}
	for _, r := range results {
		t.Rows = append(t.Rows, []string{
			r.Transport.Label(), r.time(r.P50Ms), r.time(r.P99Ms), r.time(r.P999Ms), r.time(r.MaxMs), strconv.Itoa(r.Undelivered),
			report.Figure(r.BytesPerS / 1000), report.Figure(r.UpBytesPerS / 1000), report.Figure(r.PacketsPerS), report.Figure(r.QueueP99Ms),
		})
		chart.Lines = append(chart.Lines, report.Line{Label: r.Transport.Label(), Style: r.Transport.Style(), Points: r.tail})
	}
	t.Chart = chart
	return t
}

func (r Result) time(ms float64) string {
	if r.Undelivered > 0 && ms >= r.AtLeastFromMs {
		return "≥" + report.Figure(ms)
	}
	return report.Figure(ms)
}
