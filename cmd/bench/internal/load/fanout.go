package load

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/cmd/bench/internal/rig"
	"github.com/stepwire/stepwire/cmd/bench/internal/transport"
)

// FanOut is a server that hears from every client, and sends to every client, once a tick.
var FanOut = rig.Experiment[spec, rig.Usage]{Name: "fan-out", Server: serveFanOut, Clients: dialFanOut}

type spec struct {
	Transport transport.Name
	Profile   string // a file for the server's CPU profile
}

const (
	tickRate    = 60
	tick        = time.Second / tickRate
	messageSize = 16
)

// newSource returns a function that yields a fresh random message in the same buffer each time.
func newSource(seed uint64) func() []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	msg := make([]byte, messageSize)
	return func() []byte {
		for i := 0; i < len(msg); i += 8 {
			binary.LittleEndian.PutUint64(msg[i:], random.Uint64())
		}
		return msg
	}
}

func serveFanOut(ctx context.Context, side *rig.Server, s spec) (rig.Usage, error) {
	t, err := transport.Named(s.Transport, messageSize)
	if err != nil {
		return rig.Usage{}, err
	}
	var messages atomic.Uint64
	server, err := t.Listen(ctx, side.Host(), func(transport.Conn, []byte) { messages.Add(1) })
	if err != nil {
		return rig.Usage{}, err
	}
	m := rig.NewMeter(s.Profile)
	schedule, err := side.Announce(server.Invite())
	if err != nil {
		return rig.Usage{}, err
	}
	go func() {
		next := newSource(side.Seed)
		for range time.Tick(tick) {
			messages.Add(uint64(server.Broadcast(next())))
		}
	}()
	return m.Measure(schedule, messages.Load)
}

// dialFanOut reports the messages that the clients received.
func dialFanOut(ctx context.Context, side *rig.Clients, s spec) (rig.Usage, error) {
	t, err := transport.Named(s.Transport, messageSize)
	if err != nil {
		return rig.Usage{}, err
	}
	var received atomic.Uint64
	conns := make([]transport.Conn, side.Clients)
	err = side.Connect(func(client int, server netip.Addr) (err error) {
		conns[client], err = t.Dial(ctx, server, side.Invite, func(transport.Conn, []byte) { received.Add(1) })
		return err
	})
	if err != nil {
		return rig.Usage{}, err
	}
	schedule, err := side.Ready()
	if err != nil {
		return rig.Usage{}, err
	}
	next := newSource(side.Seed + 1)
	go rig.TakeTurns(schedule.Start, len(conns), tick, func(client int) bool {
		_ = conns[client].Send(next()) // a failure shows in the server's count
		return true
	})
	return rig.Meter{}.Measure(schedule, received.Load)
}
