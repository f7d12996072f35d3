package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
	"github.com/stepwire/stepwire/udp/netsim"
)

// conduct is the job of a cell's first process, which starts the two sides and is the link.
func (e Experiment[Spec, Report]) conduct(parent *worker.Pipe) error {
	var o order[Spec]
	if err := parent.Receive(&o); err != nil {
		return err
	}
	server, clients, err := e.startSides(o.Cell)
	if err != nil {
		return err
	}
	wire, err := o.Cell.openLink(server, clients)
	if err != nil {
		return err
	}
	if err := exchange(server, o, &o.Invite); err != nil {
		return fmt.Errorf("server: %w", err)
	}
	if err := exchange(clients, o, new(bool)); err != nil {
		return fmt.Errorf("clients: %w", err)
	}
	outcome, err := measure[Report](o.Cell, wire, server, clients)
	if err != nil {
		return err
	}
	return parent.Send(outcome)
}

func exchange[Question, Answer any](p *worker.Process, question Question, answer *Answer) error {
	if err := p.Send(question); err != nil {
		return err
	}
	return p.Receive(answer)
}

// startSides starts two workers, which end when this process does.
func (e Experiment[Spec, Report]) startSides(cell Cell) (server, clients *worker.Process, err error) {
	forServer := worker.Options{Isolated: cell.Link != ""}
	forClients := forServer
	if cpus := worker.CPUs(); cell.Link == "" && len(cpus) > 1 {
		forServer.CPUs, forClients.CPUs = shareCPUs(cpus, max(cell.ServerCores, 1))
	}
	if server, err = worker.Start(context.Background(), e.Name+serverJob, forServer); err == nil {
		clients, err = worker.Start(context.Background(), e.Name+clientsJob, forClients)
	}
	return server, clients, err
}

// shareCPUs gives the server its cores, and the clients the rest, or all if none is left.
func shareCPUs(cpus []int, serverCores int) (server, clients []int) {
	first := len(cpus) - serverCores
	if first <= 0 {
		return cpus, cpus
	}
	return cpus[first:], cpus[:first]
}

func (c Cell) openLink(server, clients *worker.Process) (link.Link, error) {
	if c.Link == "" {
		return link.Loopback()
	}
	profile, err := netsim.ParseProfile(c.Link)
	if err != nil {
		return nil, err
	}
	return link.Open(link.Config{
		Profile: profile, Shaper: c.Shaper, Seed: c.Seed, Lines: c.Clients,
		ServerPID: server.PID(), ClientPID: clients.PID(),
	})
}

// measure starts both sides, and waits for their reports and the link's.
func measure[Report any](cell Cell, wire link.Link, server, clients *worker.Process) (Outcome[Report], error) {
	var outcome Outcome[Report]
	if err := wire.Impair(); err != nil {
		return outcome, err
	}
	const notice = 50 * time.Millisecond // for both sides to hear of the start before it comes
	start := time.Now().Add(notice)
	steps := []func() error{
		func() error { return blame("server", exchange(server, start, &outcome.Server)) },
		func() error { return blame("clients", exchange(clients, start, &outcome.Clients)) },
		func() (err error) {
			outcome.Link, err = count(wire, cell.schedule(start))
			return err
		},
	}
	done := make(chan error, len(steps))
	for _, step := range steps {
		go func() { done <- step() }()
	}
	for range steps {
		if err := <-done; err != nil {
			return Outcome[Report]{}, err
		}
	}
	return outcome, nil
}

func count(wire link.Link, s Schedule) (link.Stats, error) {
	time.Sleep(time.Until(s.From))
	if _, err := wire.Take(); err != nil {
		return link.Stats{}, err
	}
	time.Sleep(time.Until(s.To))
	return wire.Take()
}

func blame(who string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", who, err)
	}
	return nil
}
