package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// TestASiegeHarmsNoHealthyMatch gives a relay the memory that it takes in a 512 MiB
// cgroup. Three duels play throughout, beside churn, spectators of a large state, and a
// client that opens room after room with a state of 30 MiB. The relay is killed twice.
// Its clients share the machine with it, so it is told not to refuse them for lateness.
//
//	STEPWIRE_SIEGE=30m go test ./cmd/relay -run Siege -v -timeout 40m
func TestASiegeHarmsNoHealthyMatch(t *testing.T) {
	const maxMemory, lives = 410, 3 // MiB
	// Rooms that the greedy client has abandoned pile up for as long as their seats are held.
	const settledLife = 6 * time.Minute
	length, err := time.ParseDuration(os.Getenv("STEPWIRE_SIEGE"))
	if err != nil {
		t.Skip("set STEPWIRE_SIEGE to a time, such as 30m")
	}
	state, flags := t.TempDir(), []string{fixedPort(t), fmt.Sprint("--max-memory=", maxMemory, "MiB"), "--max-lateness=0"}
	s := serve(t, state, flags...)
	ctx, stop := context.WithCancel(t.Context())
	g := siege{t: t, ctx: ctx, url: s.url(), terrain: make([]byte, 30<<20)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(g.terrain)
	defer g.crowd.Wait()
	defer stop()
	g.start()

	for life := range lives {
		if life > 0 {
			s.Kill()
			s = s.restart(state, flags...)
		}
		var resident []float64
		for end := time.Now().Add(length / lives); time.Now().Before(end); time.Sleep(time.Second / 4) {
			resident = append(resident, s.metric("process_resident_memory_bytes")/(1<<20))
		}
		half := len(resident) / 2
		t.Logf("resident at most %.0f MiB, then %.0f MiB; %.0f MiB charged; %.0f logins, %.0f snapshots forgone, %.0f MiB shed",
			slices.Max(resident[:half]), slices.Max(resident[half:]), s.metric("stepwire_memory_bytes")/(1<<20), s.metric("stepwire_logins_total"),
			s.metric("stepwire_snapshots_forgone_total"), s.metric("stepwire_memory_shed_bytes_total")/(1<<20))
		assert.Less(t, slices.Max(resident), float64(maxMemory))
		if length/lives >= settledLife {
			assert.Less(t, slices.Max(resident[half:]), 1.15*slices.Max(resident[:half]), "memory stays flat")
		}
		assert.Positive(t, s.metric("stepwire_snapshots_forgone_total"), "the greedy client has met the budget")
	}
}

// A siege is the clients of that test. All but the duellists may be refused or dropped.
type siege struct {
	t       *testing.T
	ctx     context.Context
	url     string
	terrain []byte // which cannot be compressed
	crowd   sync.WaitGroup
}

func (g *siege) start() {
	duel, solo := lockstep.Rules{Seats: 2, InputSize: 1}, lockstep.Rules{Seats: 1, InputSize: 1, TickRate: 10}
	for i := range 6 {
		g.crowd.Go(func() { g.duel(relay.JoinOptions{Room: fmt.Sprint("duel", i/2), Rules: duel}) })
	}
	g.repeat(1, time.Hour, 8<<20, func(int) relay.JoinOptions { return relay.JoinOptions{Room: "show", Rules: solo} })
	g.repeat(8, 20*time.Second, 0, func(int) relay.JoinOptions { return relay.JoinOptions{Room: "show", Spectate: true} })
	g.repeat(24, 10*time.Second, 0, func(visit int) relay.JoinOptions {
		return relay.JoinOptions{Room: fmt.Sprint("churn", visit/4), Rules: dropIn}
	})
	g.repeat(8, 16*time.Second, 30<<20, func(visit int) relay.JoinOptions {
		return relay.JoinOptions{Room: fmt.Sprint("greedy", visit), Rules: solo}
	})
}

// repeat keeps that many clients visiting, evenly spread. Each stays, and then crashes.
func (g *siege) repeat(clients int, stay time.Duration, stateBytes int, options func(visit int) relay.JoinOptions) {
	for first := range clients {
		g.crowd.Go(func() {
			time.Sleep(stay * time.Duration(first) / time.Duration(clients))
			for visit := first; g.ctx.Err() == nil; visit += clients {
				ctx, cancel := context.WithTimeout(g.ctx, stay)
				if _, err := g.visit(ctx, options(visit), &landscape{terrain: g.terrain[:stateBytes]}, nil); err != nil {
					time.Sleep(time.Second)
				}
				cancel()
			}
		})
	}
}

func (g *siege) duel(opts relay.JoinOptions) {
	status, err := g.visit(g.ctx, opts, new(landscape), func(n lockstep.Notice) {
		_, lost := n.(lockstep.FramesLost)
		assert.False(g.t, lost, "%s lost frames", opts.Room)
	})
	g.t.Logf("%s: %d ticks, %d forced", opts.Room, status.Confirmed, status.Forced)
	assert.NoError(g.t, err)
	assert.Less(g.t, float64(status.Forced), float64(status.Confirmed)/100)
}

func (g *siege) visit(ctx context.Context, opts relay.JoinOptions, game *landscape, onNotice func(lockstep.Notice)) (status lockstep.Status, err error) {
	client, err := relay.Join(ctx, g.url, opts)
	if err != nil {
		return status, err
	}
	defer client.Abort()
	match, err := lockstep.NewSession(client, game, lockstep.Config{
		Input:    func(tick lockstep.Tick, _ int, dst []byte) { dst[0] = byte(tick / 8) },
		OnNotice: onNotice,
	})
	require.NoError(g.t, err)
	for err == nil && ctx.Err() == nil {
		status, err = match.Update(time.Now())
		time.Sleep(time.Second / 60)
	}
	return status, err
}

// A landscape is a tally with terrain, which only a snapshot has to carry.
type landscape struct {
	tally   tally
	slots   [32]tally
	terrain []byte
}

func (g *landscape) Step(f *lockstep.Frame)       { g.tally.Step(f) }
func (g *landscape) SaveSlot(slot int)            { g.slots[slot] = g.tally }
func (g *landscape) LoadSlot(slot int)            { g.tally = g.slots[slot] }
func (g *landscape) ChecksumSlot(slot int) uint64 { return uint64(g.slots[slot]) }
func (g *landscape) Load(state []byte) error      { return g.tally.Load(state[:8]) }

func (g *landscape) AppendSlot(dst []byte, slot int) []byte {
	return append(binary.BigEndian.AppendUint64(dst, uint64(g.slots[slot])), g.terrain...)
}
