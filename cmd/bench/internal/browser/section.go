package browser

import (
	"fmt"
	"strconv"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
)

func (cfg Config) section(results []Result) report.Section {
	first := results[0]
	s := report.Section{
		Title: "In a browser",
		Method: fmt.Sprintf("The clients are WebAssembly in one page of %s, and the server is native, without TLS. Times are one-way, "+
			"in ms, of reliable messages of %d random bytes, sent %d times a second each way, after a warm-up of %v. The page's "+
			"clock is good to 1 ms. Each connection has a link of its own. Traffic is IP packets for one connection, counted "+
			"before loss. A duel is a separate run, with both players in the page.",
			first.Version, cfg.Messages.Size, cfg.Messages.Rate, cfg.Messages.Warmup),
		Results: report.Results(results),
		Tables:  []report.Table{messageTable(results)},
	}
	if cfg.Duels != nil {
		s.Tables = append(s.Tables, duelTable(results))
	}
	var link rig.Lateness
	for _, r := range results {
		link.Add(rig.LinkTitle(r.Link), r.LateP99Ms)
	}
	s.Warnings = link.Warnings("The link itself")
	return s
}

func messageTable(results []Result) report.Table {
	t := report.Table{
		Title: fmt.Sprintf("Messages on the %s path", results[0].Transport),
		Columns: []string{
			"link", "p50", "p99", "p99.9", "max", "messages", "undelivered", "kB/s down", "kB/s up", "packets/s down", "senders late p99",
		},
	}
	for _, r := range results {
		t.Rows = append(t.Rows, []string{
			rig.LinkTitle(r.Link), r.Time(r.P50Ms), r.Time(r.P99Ms), r.Time(r.P999Ms), r.Time(r.MaxMs),
			strconv.Itoa(r.Messages), strconv.Itoa(r.Undelivered),
			report.Figure(r.BytesPerS / 1000), report.Figure(r.UpBytesPerS / 1000), report.Figure(r.PacketsPerS),
			report.Figure(r.SenderLateP99Ms),
		})
	}
	return t
}

func duelTable(results []Result) report.Table {
	t := report.Table{
		Title:   "A duel",
		Columns: []string{"link", "ticks", "stalled", "forced %", "confirm p50", "confirm p99", "kB/s down", "kB/s up", "players late p99"},
	}
	for _, r := range results {
		d := r.Duel
		t.Rows = append(t.Rows, []string{
			rig.LinkTitle(d.Link), strconv.Itoa(d.Ticks), strconv.Itoa(d.StalledTicks), report.Figure(d.ForcedPercent),
			report.Figure(d.ConfirmP50Ms), report.Figure(d.ConfirmP99Ms),
			report.Figure(d.BytesPerS / 1000), report.Figure(d.UpBytesPerS / 1000), report.Figure(d.PlayerLateP99Ms),
		})
	}
	return t
}
