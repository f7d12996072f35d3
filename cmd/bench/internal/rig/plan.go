package rig

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/cmd/bench/internal/tab"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

// A Plan is what the benchmarks that run over impaired links have in common.
type Plan struct {
	Links    []netsim.Profile
	Shaper   link.Shaper
	Seed     uint64
	Warmup   time.Duration
	Duration time.Duration // zero means Usual, or the whole of a trace
	Usual    time.Duration
	Parallel int // the most clients to run at once, over all cells

	Browser *tab.Browser // if set, the clients run in a page of it
}

// Cell returns the cell for one of the plan's links. Every cell has the same seed, so each
// transport meets the same outages and the same changes of delay.
func (p Plan) Cell(profile netsim.Profile, clients int) Cell {
	duration := p.Usual
	if profile.Trace != nil {
		duration = profile.Trace.Duration()
	}
	return Cell{
		Link: profile.String(), Shaper: p.Shaper, Seed: p.Seed, Clients: clients, Browser: p.Browser,
		Warmup: p.Warmup, Duration: cmp.Or(p.Duration, duration),
	}
}

// OwnDelay returns the mean and the p99 of the link's delay while the cell is measured, for packets
// that are sent once a period.
func (c Cell) OwnDelay(profile netsim.Profile, period time.Duration) (meanMs, p99Ms float64) {
	wire := link.Config{Profile: profile, Seed: c.Seed, Lines: c.Clients}
	own := wire.OwnDelay(c.Warmup, c.Warmup+c.Duration, period)
	if profile.Delays == nil && profile.Wander == 0 {
		return stats.Ms(profile.Delay), own.Ms(0.99)
	}
	return own.MeanMs(), own.Ms(0.99)
}

// Weight returns how many ordinary clients a cell counts for, if each of its own counts for each.
func (c Cell) Weight(each int) int {
	const browser = 30 // about two cores' worth
	if c.Browser != nil {
		return browser + c.Clients*each
	}
	return c.Clients * each
}

// Sweep runs a task for each of the kinds over each of the plan's links.
func Sweep[Kind, Result any](ctx context.Context, con *cli.Console, title string, p Plan, kinds []Kind,
	task func(netsim.Profile, Kind) Task[Result],
) ([]Result, error) {
	var tasks []Task[Result]
	for _, profile := range p.Links {
		for _, kind := range kinds {
			tasks = append(tasks, task(profile, kind))
		}
	}
	return RunAll(ctx, con, title, p.Parallel, tasks)
}

// LinkTitle shortens a profile's text for a heading, by leaving out the folders of its files.
func LinkTitle(profile string) string {
	settings := strings.Split(profile, ",")
	for i, setting := range settings {
		if key, path, _ := strings.Cut(setting, "="); key == "trace" || key == "delays" {
			settings[i] = key + "=" + filepath.Base(path)
		}
	}
	return strings.Join(settings, ",")
}

// LinkResult is the part of a result that every benchmark over an impaired link has. Traffic is in
// IP packets, for one client, counted before loss; without a prefix it is towards the client.
type LinkResult struct {
	Link          string      `json:"link"`
	Shaper        link.Shaper `json:"shaper"`
	Clients       int         `json:"clients"`
	WarmupS       float64     `json:"warmup_s"`
	DurationS     float64     `json:"duration_s"`
	BytesPerS     float64     `json:"bytes_per_s"`
	PacketsPerS   float64     `json:"packets_per_s"`
	UpBytesPerS   float64     `json:"up_bytes_per_s"`
	UpPacketsPerS float64     `json:"up_packets_per_s"`
	QueueP99Ms    float64     `json:"queue_p99_ms"`     // at the bottleneck
	LateP99Ms     float64     `json:"link_late_p99_ms"` // the TUN shaper's own error
	LateP999Ms    float64     `json:"link_late_p999_ms"`
}

// Result sums up what the cell's link saw.
func (c Cell) Result(s link.Stats) LinkResult {
	rate := func(count uint64) float64 { return float64(count) / float64(c.Clients) / c.Duration.Seconds() }
	return LinkResult{
		Link: c.Link, Shaper: s.Shaper, Clients: c.Clients,
		WarmupS: c.Warmup.Seconds(), DurationS: c.Duration.Seconds(),
		BytesPerS: rate(s.Down.Bytes), PacketsPerS: rate(s.Down.Packets),
		UpBytesPerS: rate(s.Up.Bytes), UpPacketsPerS: rate(s.Up.Packets),
		QueueP99Ms: s.Queued.Ms(0.99), LateP99Ms: s.Late.Ms(0.99), LateP999Ms: s.Late.Ms(0.999),
	}
}

// Title is a heading for the results over one link.
func (r LinkResult) Title() string {
	shaper := "netem"
	if r.Shaper == link.TUN {
		shaper = "TUN devices"
	}
	return fmt.Sprintf("%s, for %.4g s, shaped by %s", LinkTitle(r.Link), r.DurationS, shaper)
}

// Lateness collects the cells in which the machine, not the link's profile, may have set the figures.
type Lateness struct {
	cells   []string
	worstMs float64
}

// A machine is on time if what it does is no later than this at the 99th percentile.
const tolerance = 3 * time.Millisecond

// Add notes how late something in a cell ran at the 99th percentile.
func (l *Lateness) Add(cell string, p99Ms float64) {
	if p99Ms > stats.Ms(tolerance) {
		l.cells, l.worstMs = append(l.cells, cell), max(l.worstMs, p99Ms)
	}
}

// Warnings returns a warning if what was added, named by what, ran late.
func (l *Lateness) Warnings(what string) []string {
	if len(l.cells) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s ran late, by up to %.1f ms at p99, in: %s. The machine was too busy, "+
		"so those figures are too high: stop other work, or lower --parallel.", what, l.worstMs, strings.Join(l.cells, "; "))}
}
