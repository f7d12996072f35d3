package latency

import (
	"cmp"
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

// goals compares Stepwire's defaults with the peers over one link. A goal whose peers did not all run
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
	return report.Ratio(c.where, f.name+" over "+against, f.of(c.ours), f.of(best), string(best.Transport), limit), ok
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
