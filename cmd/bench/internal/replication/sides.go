package replication

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
	"github.com/stepwire/stepwire/session"
)

// Experiment has clients play against a host, and receive its entities part of the way in.
var Experiment = rig.Experiment[spec, logbook]{Name: "authority", Server: serve, Clients: play}

type spec struct{ Entities int }

// A stage is a fifth of the measured time.
type stage int

const (
	warming  stage = iota - 1
	alone          // the clients play, and have no entities
	joining        // they catch up, while few entities move
	fewMove        // they have caught up
	manyMove       // the steady state in which allocations are counted
	shooting       // they fire at targets that run, rest, blink and die
	stages
)

func (s stage) start(schedule rig.Schedule) time.Time {
	return schedule.From.Add(schedule.To.Sub(schedule.From) * time.Duration(s) / time.Duration(stages))
}

func stageAt(schedule rig.Schedule, now time.Time) stage {
	s := warming
	for s < stages && !now.Before((s + 1).start(schedule)) {
		s++
	}
	return s
}

// A logbook is what one side measured, over all clients.
type logbook struct {
	Allocations uint64 // by the whole process, in half of the stage in which many move

	Ticks, Bytes [stages]uint64 // host: ticks played, and bytes of entity messages sent
	Shots, Hits  uint64         // host: those that it judged or skipped, and those that hit

	CatchUp                 []time.Duration // clients: for each that did catch up
	Normal, WhileCatchingUp []time.Duration // input latencies
	Corrections             uint64
}

// countAllocations plays a side to the schedule's end, and meters the second half of the stage in
// which many move: in the first, the transport's buffers grow to suit the heavier traffic. It
// stops a few ticks short, so as not to count the start of the next stage.
func (l *logbook) countAllocations(schedule rig.Schedule, playUntil func(end time.Time) error) error {
	from, to := manyMove.start(schedule), shooting.start(schedule)
	half := to.Sub(from) / 2
	to = to.Add(-2 * time.Second / tickRate)
	if err := playUntil(to.Add(-half)); err != nil {
		return err
	}
	before := mallocs()
	err := playUntil(to)
	l.Allocations = mallocs() - before
	if err != nil {
		return err
	}
	return playUntil(schedule.To)
}

func mallocs() uint64 {
	var s runtime.MemStats
	runtime.ReadMemStats(&s)
	return s.Mallocs
}

func serve(ctx context.Context, side *rig.Server, s spec) (logbook, error) {
	listener, err := session.Listen(netip.AddrPortFrom(side.Host(), 0).String(), transport.Default.ListenOptions())
	if err != nil {
		return logbook{}, err
	}
	h, err := newHost(s.Entities, side.Seed)
	if err != nil {
		return logbook{}, err
	}
	if h.schedule, err = side.Announce(transport.InviteTo(listener.URL())); err != nil {
		return logbook{}, err
	}
	for range side.Clients {
		conn, err := listener.Accept(ctx)
		if err != nil {
			return logbook{}, err
		}
		h.admit(conn)
	}
	err = h.log.countAllocations(h.schedule, h.playUntil)
	return h.log, err
}

func play(ctx context.Context, side *rig.Clients, s spec) (logbook, error) {
	var log logbook
	players := make([]*player, side.Clients)
	err := side.Connect(func(i int, server netip.Addr) error {
		url, err := side.Invite.URL(server)
		if err != nil {
			return err
		}
		conn, err := session.Dial(ctx, url, transport.Default.DialOptions())
		if err != nil {
			return err
		}
		players[i], err = newPlayer(conn, s.Entities, rand.New(rand.NewPCG(side.Seed, uint64(i))))
		return cmp.Or(err, transport.Default.AwaitPath(func() session.Path { return conn.Stats().Path }))
	})
	if err != nil {
		return log, err
	}
	schedule, err := side.Ready()
	if err != nil {
		return log, err
	}
	for i, p := range players {
		time.Sleep(time.Until(schedule.Start.Add(rig.Phase(i, len(players), time.Second/tickRate))))
		p.pacer.Advance(time.Now())
	}
	err = log.countAllocations(schedule, func(end time.Time) (err error) {
		for ; err == nil && time.Now().Before(end); time.Sleep(pollEvery) {
			for _, p := range players {
				err = cmp.Or(err, p.frame(schedule, &log))
			}
		}
		return err
	})
	for _, p := range players {
		log.Corrections += p.client.Stats().Corrections
	}
	return log, err
}
