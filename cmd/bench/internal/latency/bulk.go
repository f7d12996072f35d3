package latency

import (
	"context"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/report"
	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/stats"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/udp/netsim"
)

// BulkConfig says how to measure one large message beside a stream of small ones, on Stepwire's
// defaults. Each of the plan's links must have a rate. Its duration is how long the stream first
// runs alone.
type BulkConfig struct {
	rig.Plan
	Size int // bytes; zero means usualBulk, or what the link carries in longestBulk if that is less
}

const (
	usualBulk   = 6 << 20
	longestBulk = 10 * time.Second

	bulkPatience = time.Minute
	bitsAClient  = 4e6 // a transfer at this rate keeps the machine as busy as a client does
)

// A BulkResult is one transfer towards the client. The small messages' times cover both directions.
type BulkResult struct {
	rig.LinkResult
	Bytes     int     `json:"bytes"`
	LinkTimeS float64 `json:"link_time_s"` // of those bytes at the link's rate, with no headers, delay or loss
	TransferS float64 `json:"transfer_s"`  // how long it was awaited, if it was not delivered
	Delivered bool    `json:"delivered"`

	AloneP99Ms     float64 `json:"alone_p99_ms"`
	BesideP99Ms    float64 `json:"beside_p99_ms"`
	BesideMessages int     `json:"beside_messages"` // sent during the transfer

	SenderLateP99Ms float64 `json:"sender_late_p99_ms"`
}

// Benchmark implements [report.Result].
func (BulkResult) Benchmark() string { return "bulk" }

// RunBulk measures a transfer over each link.
func RunBulk(ctx context.Context, con *cli.Console, cfg BulkConfig) (report.Section, error) {
	results, err := rig.Sweep(ctx, con, "bulk", cfg.Plan, []transport.Name{transport.Default}, cfg.task)
	if err != nil {
		return report.Section{}, err
	}
	return bulkSection(results), nil
}

func (cfg BulkConfig) task(profile netsim.Profile, name transport.Name) rig.Task[BulkResult] {
	bytesPerS := float64(profile.Rate) / 8
	size := cfg.Size
	if size == 0 {
		size = max(min(usualBulk, int(bytesPerS*longestBulk.Seconds())), transport.MaxMessage)
	}
	linkTimeS := float64(size) / bytesPerS

	cell := cfg.Cell(profile, 1)
	s := spec{Transport: name, Size: goalSize, Rate: goalRate, Patience: bulkPatience, Bulk: size, BulkAt: cell.Warmup + cell.Duration}
	// Small messages are timed for long enough to cover a transfer that is well over its goal.
	cell.Duration += time.Duration(2 * transferLimitS(linkTimeS) * float64(time.Second))
	run := func(ctx context.Context) (BulkResult, error) {
		outcome, err := Experiment.Run(ctx, cell, s)
		if err != nil {
			return BulkResult{}, err
		}
		r := summariseBulk(outcome.Server, outcome.Clients, s.BulkAt)
		r.LinkResult = cell.Result(outcome.Link)
		r.Bytes = size
		r.LinkTimeS = linkTimeS
		return r, nil
	}
	return rig.Task[BulkResult]{Label: cellName(cell.Link, name), Weight: 1 + int(profile.Rate/bitsAClient), Run: run}
}

func transferLimitS(linkTimeS float64) float64 { return 1.5*linkTimeS + 1 }

func summariseBulk(server, client logbook, began time.Duration) BulkResult {
	ended := min(client.BulkArrived, client.Closed)
	var alone, beside []time.Duration
	for _, way := range []struct{ from, to logbook }{{server, client}, {client, server}} {
		for i, sent := range way.from.Sent {
			took := min(way.to.Arrived[i], way.to.Closed) - sent
			if sent < began {
				alone = append(alone, took)
			} else if sent < ended {
				beside = append(beside, took)
			}
		}
	}
	return BulkResult{
		TransferS: (ended - began).Seconds(), Delivered: client.BulkArrived != never,
		AloneP99Ms:  stats.NewDistribution(alone).Ms(0.99),
		BesideP99Ms: stats.NewDistribution(beside).Ms(0.99), BesideMessages: len(beside),
		SenderLateP99Ms: stats.NewDistribution(append(server.Late, client.Late...)).Ms(0.99),
	}
}

func bulkSection(results []BulkResult) report.Section {
	s := report.Section{
		Title: "Bulk beside input",
		Method: fmt.Sprintf("One connection on Stepwire's defaults sends reliable messages of %d bytes %d times a second each way. "+
			"After a while the server also sends one large message. The link's own time is that message's bytes at the link's "+
			"rate, with no headers, delay or loss. The p99s, in ms, are of the small messages sent before and during the transfer.",
			goalSize, goalRate),
		Results: report.Results(results),
	}
	t := report.Table{
		Title:   "Transfers",
		Columns: []string{"link", "MB", "link's time, s", "took, s", "p99 alone", "p99 beside", "of messages"},
	}
	var link, senders rig.Lateness
	for _, r := range results {
		where := rig.LinkTitle(r.Link)
		link.Add(where, r.LateP99Ms)
		senders.Add(where, r.SenderLateP99Ms)
		took := report.Figure(r.TransferS)
		if !r.Delivered {
			took = "≥" + took
		}
		t.Rows = append(t.Rows, []string{
			where, report.Figure(float64(r.Bytes) / 1e6), report.Figure(r.LinkTimeS), took,
			report.Figure(r.AloneP99Ms), report.Figure(r.BesideP99Ms), fmt.Sprint(r.BesideMessages),
		})
		s.Goals = append(s.Goals,
			report.AtMost(where, "transfer, s", r.TransferS, transferLimitS(r.LinkTimeS)),
			report.AtMost(where, "ms added to input's p99", r.BesideP99Ms-r.AloneP99Ms, 15))
	}
	s.Tables = []report.Table{t}
	s.Warnings = append(link.Warnings("The link itself"), senders.Warnings("The senders")...)
	return s
}
