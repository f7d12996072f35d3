package rig

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
)

// hostPage has a page run the experiment's Clients, and stands between it and the conductor.
// The browser is this process's child, and so can reach nothing but the cell's link.
func (e Experiment[Spec, Report]) hostPage(clients *Clients, o order[Spec]) (report Report, err error) {
	if _, err := link.Loopback(); err != nil {
		return report, err
	}
	tab, err := o.Cell.Browser.Open(e.Name)
	if err != nil {
		return report, err
	}
	page := worker.NewPipe(tab, tab)
	if err := errors.Join(page.Send(o), page.Receive(new(bool))); err != nil {
		return report, tab.Explain(err)
	}
	schedule, err := clients.Ready()
	if err != nil {
		return report, err
	}
	if err := errors.Join(page.Send(schedule.Start), page.Receive(&report)); err != nil {
		return report, tab.Explain(err)
	}
	return report, nil
}

// ServePage plays the clients of the named experiment, for the process at the other end of host.
func ServePage(name string, host io.ReadWriter, experiments ...Registered) error {
	for _, e := range experiments {
		if job := e.pageJob(name); job != nil {
			return job(worker.NewPipe(host, host))
		}
	}
	return fmt.Errorf("the page has no experiment called %q", name)
}

// pageJob returns nil unless the experiment has that name.
func (e Experiment[Spec, Report]) pageJob(name string) worker.Job {
	if name != e.Name {
		return nil
	}
	return sideJob(func(s side, o order[Spec]) (Report, error) {
		return e.Clients(context.Background(), &Clients{s, o.Invite}, o.Spec)
	})
}
