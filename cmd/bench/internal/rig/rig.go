// Package rig runs experiments: a server and its clients, each side in a process of its own, with a
// link between them in a third.
//
// A benchmark declares an [Experiment] and runs it in several cells, each a link with its timing.
// A cell goes through these steps:
//
//  1. The server listens, and calls [Server.Announce].
//  2. The clients connect over a link that only delays, and call [Clients.Ready].
//  3. Both calls return the same [Schedule]. The link is impaired from its start, and its traffic is
//     counted between the end of the warm-up and the end of the run.
//  4. Each side returns its report. Goroutines that it started run on until the other has too.
package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/tab"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
)

// An Experiment is the code of both sides. Spec and Report cross between processes with
// encoding/gob, so only their exported fields count. A side's context never ends: its process does.
type Experiment[Spec, Report any] struct {
	Name    string
	Server  func(ctx context.Context, s *Server, spec Spec) (Report, error)
	Clients func(ctx context.Context, c *Clients, spec Spec) (Report, error)
}

// A Cell is the conditions of one run of an experiment.
type Cell struct {
	// Link is a profile in netsim's words. Empty means loopback, for measuring CPU: the server then
	// has ServerCores to itself, or one, and the clients have the rest.
	Link    string
	Shaper  link.Shaper
	Seed    uint64
	Clients int

	ServerCores int
	Browser     *tab.Browser // if set, the clients run in a page of it

	Warmup, Duration time.Duration
}

// An Outcome is what a cell measured.
type Outcome[Report any] struct {
	Server, Clients Report
	Link            link.Stats
}

// Run runs one cell, and leaves no process or namespace behind.
func (e Experiment[Spec, Report]) Run(ctx context.Context, cell Cell, spec Spec) (Outcome[Report], error) {
	// Only a fault reaches this limit, which is there so that a fault cannot hang the command.
	const patience = 5 * time.Minute
	limit := cell.Warmup + cell.Duration + patience
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no result after %v", limit))
	defer cancel()

	var outcome Outcome[Report]
	conductor, err := worker.Start(ctx, e.Name, worker.Options{Isolated: true})
	if err != nil {
		return outcome, err
	}
	defer conductor.Stop()
	if err = conductor.Send(order[Spec]{Cell: cell, Spec: spec}); err == nil {
		err = conductor.Receive(&outcome)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

// An order tells a worker what to run.
type order[Spec any] struct {
	Cell   Cell
	Spec   Spec
	Invite transport.Invite // for the clients
}

// Registered is any Experiment.
type Registered interface {
	register(jobs map[string]worker.Job)
	pageJob(name string) worker.Job
}

// Serve returns at once unless this process was started as part of a cell; then it plays that part
// and never returns. Call it first in main, and in TestMain, with every experiment that may be run.
func Serve(experiments ...Registered) {
	jobs := map[string]worker.Job{}
	for _, e := range experiments {
		e.register(jobs)
	}
	worker.Serve(jobs)
}

func (e Experiment[Spec, Report]) register(jobs map[string]worker.Job) {
	jobs[e.Name] = e.conduct
	jobs[e.Name+serverJob] = sideJob(func(s side, o order[Spec]) (Report, error) {
		return e.Server(context.Background(), &Server{s}, o.Spec)
	})
	jobs[e.Name+clientsJob] = sideJob(func(s side, o order[Spec]) (Report, error) {
		if o.Cell.Browser != nil {
			return e.hostPage(&Clients{s, o.Invite}, o)
		}
		return e.Clients(context.Background(), &Clients{s, o.Invite}, o.Spec)
	})
}

const serverJob, clientsJob = " server", " clients"

func sideJob[Spec, Report any](run func(side, order[Spec]) (Report, error)) worker.Job {
	return func(conductor *worker.Pipe) error {
		var o order[Spec]
		if err := conductor.Receive(&o); err != nil {
			return err
		}
		report, err := run(side{o.Cell, conductor}, o)
		if err != nil {
			return err
		}
		return conductor.Send(report)
	}
}
