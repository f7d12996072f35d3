// Package browser runs the latency and match benchmarks with their clients in a page of a real
// browser, whose own WebRTC then carries the packets. Start with [Run].
package browser

import (
	"context"
	"fmt"

	"github.com/stepwire/stepwire/cmd/bench/internal/latency"
	"github.com/stepwire/stepwire/cmd/bench/internal/match"
	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/tab"
	"github.com/stepwire/stepwire/cmd/internal/browsers"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

const pagePackage = "github.com/stepwire/stepwire/cmd/bench/internal/browser/page"

// Config says what to measure. Its two parts have the same links, and one path.
type Config struct {
	Browser  browsers.Name
	Messages latency.Config
	Duels    *match.Config // nil to play none
}

// A Result is one link.
type Result struct {
	latency.Result
	Browser browsers.Name `json:"browser"`
	Version string        `json:"browser_version"`
	Duel    *match.Result `json:"duel,omitempty"`
}

// Benchmark implements [report.Result].
func (Result) Benchmark() string { return "browser" }

// Run measures every link, and describes the results.
func Run(ctx context.Context, con *cli.Console, cfg Config) (report.Section, error) {
	fmt.Fprintln(con.Err, "compiling the page; the first time takes a while")
	browser, err := tab.Prepare(ctx, cfg.Browser, pagePackage)
	if err != nil {
		return report.Section{}, err
	}
	defer browser.Remove()

	cfg.Messages.Browser = browser
	timed, err := latency.Measure(ctx, con, cfg.Messages)
	if err != nil {
		return report.Section{}, err
	}
	results := make([]Result, len(timed))
	for i := range timed {
		results[i] = Result{Result: timed[i], Browser: browser.Name, Version: browser.Version}
	}
	if cfg.Duels != nil {
		duels := *cfg.Duels
		duels.Browser = browser
		played, err := match.Measure(ctx, con, duels)
		if err != nil {
			return report.Section{}, err
		}
		for i := range played {
			results[i].Duel = &played[i]
		}
	}
	return cfg.section(results), nil
}
