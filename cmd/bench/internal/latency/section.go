package latency

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
)

// Section describes results that were measured with cfg.
func (cfg Config) Section(results []Result) report.Section {
	s := report.Section{
		Title: "Latency",
		Method: fmt.Sprintf("One-way times, in ms, of reliable messages of %d random bytes, sent %d times a second each way, "+
			"after a warm-up of %v. Each connection has a link of its own. A message that had not come %v after the run "+
			"counts with the time it was awaited, and a figure that it may have lowered is marked ≥. Traffic is IP packets "+
			"for one connection, counted before loss.",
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
		Charts: []report.Chart{tradeOffChart(results), tailChart(results)},
	}
	for _, r := range results {
		t.Rows = append(t.Rows, []string{
			r.Transport.Label(), r.Time(r.P50Ms), r.Time(r.P99Ms), r.Time(r.P999Ms), r.Time(r.MaxMs), strconv.Itoa(r.Undelivered),
			report.Figure(r.BytesPerS / 1000), report.Figure(r.UpBytesPerS / 1000), report.Figure(r.PacketsPerS), report.Figure(r.QueueP99Ms),
		})
	}
	return t
}

// tailChart leaves out Stepwire's fixed settings, which would crowd it.
func tailChart(results []Result) report.Chart {
	link := rig.LinkTitle(results[0].Link)
	chart := report.TailChart{Name: "latency-" + link, Title: "Latency of reliable messages: " + link, YLabel: "one-way latency, ms"}
	for _, r := range results {
		if !r.Transport.Fixed() {
			chart.Lines = append(chart.Lines, report.Line{Label: r.Transport.Label(), Style: r.Transport.Style(), Points: r.tail})
		}
	}
	return chart
}

func tradeOffChart(results []Result) report.Chart {
	link := rig.LinkTitle(results[0].Link)
	chart := report.TradeOffChart{
		Name: "tradeoff-" + link, Title: "What a short tail costs: " + link,
		XLabel: "IP kB/s to one client", YLabel: "one-way p99, ms",
		CurveLabel: "stepwire, fixed at repeats+echoes",
		Floor:      results[0].LinkP99Ms, FloorLabel: "the link alone, without loss",
	}
	for _, r := range results {
		point := report.Point{Style: r.Transport.Style(), X: kilobytes.of(r), Y: r.P99Ms}
		if r.Transport.Fixed() {
			point.Label = strings.TrimPrefix(string(r.Transport), "fixed-")
			chart.Curve = append(chart.Curve, point)
		} else {
			point.Label = fmt.Sprintf("%s (%s)", r.Transport.Label(), r.Time(r.P99Ms))
			chart.Points = append(chart.Points, point)
		}
	}
	return chart
}

// Time writes one of r's times, marked if it is only a lower bound.
func (r Result) Time(ms float64) string {
	if r.Undelivered > 0 && ms >= r.AtLeastFromMs {
		return "≥" + report.Figure(ms)
	}
	return report.Figure(ms)
}
