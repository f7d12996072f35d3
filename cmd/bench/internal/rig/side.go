package rig

import (
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stepwire/stepwire/cmd/bench/internal/link"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/cmd/bench/internal/worker"
)

// A Schedule is a cell's timetable. Its times read this process's monotonic clock, and are the same
// instants on both sides, so offsets from Start can be compared between them.
type Schedule struct {
	Start    time.Time // the link is impaired, and the warm-up begins
	From, To time.Time // what is measured
}

func (c Cell) schedule(start time.Time) Schedule {
	now := time.Now()
	start = now.Add(start.Sub(now)) // a time loses its monotonic reading between processes
	return Schedule{start, start.Add(c.Warmup), start.Add(c.Warmup + c.Duration)}
}

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

type side struct {
	Cell
	conductor *worker.Pipe
}

func (s side) awaitSchedule() (Schedule, error) {
	var start time.Time
	err := s.conductor.Receive(&start)
	return s.schedule(start), err
}

// Server is the server's view of its cell.
type Server struct{ side }

// Host returns the address to listen on.
func (s *Server) Host() netip.Addr {
	if s.Link == "" {
		return loopback
	}
	return netip.IPv4Unspecified()
}

// Announce passes an invite to the clients, and waits until they are ready.
func (s *Server) Announce(invite transport.Invite) (Schedule, error) {
	if err := s.conductor.Send(invite); err != nil {
		return Schedule{}, err
	}
	return s.awaitSchedule()
}

// Clients is the clients' view of their cell.
type Clients struct {
	side
	Invite transport.Invite
}

// Connect calls dial for every client, several at once, with the address at which that client must
// reach the server in order to have a line to itself.
func (c *Clients) Connect(dial func(client int, server netip.Addr) error) error {
	const atOnce = 16
	var dials errgroup.Group
	dials.SetLimit(atOnce)
	for client := range c.Clients {
		server := loopback
		if c.Link != "" {
			server = link.ServerAddr(client)
		}
		dials.Go(func() error { return dial(client, server) })
	}
	return dials.Wait()
}

// Ready says that every client has connected.
func (c *Clients) Ready() (Schedule, error) {
	if err := c.conductor.Send(true); err != nil {
		return Schedule{}, err
	}
	return c.awaitSchedule()
}

// Phase spreads n senders evenly over a period, as players who started at different times would be.
func Phase(i, n int, period time.Duration) time.Duration {
	return period * time.Duration(i) / time.Duration(n)
}

// TakeTurns calls turn for each of n clients once a period, at its phase, until turn returns false.
// Like a game's frames, turns that are missed by more than a period are not made up.
func TakeTurns(start time.Time, n int, period time.Duration, turn func(client int) bool) {
	for ; ; start = start.Add(max(period, time.Since(start).Truncate(period))) {
		for client := range n {
			time.Sleep(time.Until(start.Add(Phase(client, n, period))))
			if !turn(client) {
				return
			}
		}
	}
}
