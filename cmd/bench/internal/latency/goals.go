package latency

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

// The traffic that the goals are set for.
const goalSize, goalRate = 16, 60

// A figure is one column of the results.
type figure struct {
	name string
	of   func(Result) float64
}

var (
	p50       = figure{"p50", func(r Result) float64 { return r.P50Ms }}
	p99       = figure{"p99", func(r Result) float64 { return r.P99Ms }}
	addedP99  = figure{"added p99", func(r Result) float64 { return r.P99Ms - r.BaseMs }}
	addedP999 = figure{"added p99.9", func(r Result) float64 { return r.P999Ms - r.BaseMs }}
	kilobytes = figure{"kB/s", func(r Result) float64 { return r.BytesPerS / 1000 }}
)

// goals compares Stepwire's defaults with the others over one link. A goal whose peers did not all run
// is left out: the best of some is not the best.
func goals(results []Result) []report.Goal {
	i := slices.IndexFunc(results, func(r Result) bool { return r.Transport == transport.Default })
	if i < 0 {
		return nil
	}
	c := contest{ours: results[i], results: results, where: rig.LinkTitle(results[i].Link)}
	switch link := c.ours.Link; {
	case link == "clean":
		if best, ok := c.best(p50, transport.Peers); ok {
			g := report.AtMost(c.where, "p50 above the best peer's, ms", c.ours.P50Ms-best.P50Ms, 1)
			g.Figures = report.Figure(c.ours.P50Ms) + " - " + report.Figure(best.P50Ms) + " (" + string(best.Transport) + ")"
			g.Among = names(transport.Peers)
			c.goals = append(c.goals, g)
		}
		c.atMost(1.1, kilobytes, transport.WebSocketBBR, transport.WebSocketCubic)
	case link == "loss5":
		c.atMost(1.0/3, addedP999, transport.Peers...)
		c.atMost(1.0/8, addedP999, transport.WebSocketBBR)
		c.below(addedP99)
		c.atMost(0.5, kilobytes, transport.KCPWithFEC)
	case link == "loss20":
		c.atMost(1.0/5, addedP99, transport.Peers...)
		c.atMost(1.0/15, addedP99, transport.WebSocketBBR)
		c.atMost(0.75, kilobytes, transport.KCPWithFEC)
	case link == "outage":
		c.atMost(0.6, addedP99, transport.Peers...)
	case link == "narrow":
		c.below(p99)
		c.goals = append(c.goals, report.AtMost(c.where, "p99 in the bottleneck's queue, ms", c.ours.QueueP99Ms, 50).Strictly())
	case strings.Contains(link, "trace="):
		c.atMost(1.1, p99, transport.Peers...)
	}
	c.againstRivals()
	return c.goals
}

type contest struct {
	where   string
	ours    Result
	results []Result
	goals   []report.Goal
}

// best returns the one of peers with the lowest figure, if they all ran.
func (c *contest) best(f figure, peers []transport.Name) (Result, bool) {
	ran := slices.DeleteFunc(slices.Clone(c.results), func(r Result) bool { return !slices.Contains(peers, r.Transport) })
	if len(ran) < len(peers) {
		return Result{}, false
	}
	return slices.MinFunc(ran, func(a, b Result) int { return cmp.Compare(f.of(a), f.of(b)) }), true
}

func (c *contest) ratio(limit float64, f figure, peers []transport.Name) (report.Goal, bool) {
	best, ok := c.best(f, peers)
	against := "the best peer's"
	if len(peers) < len(transport.Peers) {
		against = string(best.Transport) + "'s"
	}
	g := report.Ratio(c.where, f.name+" over "+against, f.of(c.ours), f.of(best), string(best.Transport), limit)
	g.Among = names(peers)
	return g, ok
}

func names(transports []transport.Name) []string {
	list := make([]string, len(transports))
	for i, name := range transports {
		list[i] = string(name)
	}
	return list
}

func (c *contest) atMost(limit float64, f figure, peers ...transport.Name) {
	if g, ok := c.ratio(limit, f, peers); ok {
		c.goals = append(c.goals, g)
	}
}

func (c *contest) below(f figure) {
	if g, ok := c.ratio(1, f, transport.Peers); ok {
		c.goals = append(c.goals, g.Strictly())
	}
}

// A rival whose p99 is within this of ours has as short a tail, and is then compared on bytes.
const closeMs = 5

// againstRivals adds the goals that hold against every rival in the run, if the strongest are in it.
func (c *contest) againstRivals() {
	if _, ran := c.best(p99, transport.Strongest); !ran || !c.ours.lossy {
		return
	}
	var rivals, near []transport.Name
	for _, r := range c.results {
		if !r.Transport.Rival() {
			continue
		}
		rivals = append(rivals, r.Transport)
		if r.P99Ms <= c.ours.P99Ms+closeMs {
			near = append(near, r.Transport)
		}
	}
	tail, _ := c.ratio(1, p99, rivals)
	tail.What = "p99 over the best rival's"
	c.goals = append(c.goals, tail)

	if c.ours.Link != "loss5" && c.ours.Link != "loss20" {
		return
	}
	const limit = 0.5
	cost := report.AtMost(c.where, "", 0, limit)
	cost.Figures = "none is that close"
	if len(near) > 0 {
		cost, _ = c.ratio(limit, kilobytes, near)
	}
	cost.What = fmt.Sprintf("kB/s over the cheapest rival's within %d ms", closeMs)
	c.goals = append(c.goals, cost)
}
