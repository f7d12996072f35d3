package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// TestASiegeHarmsNoHealthyMatch gives a relay 512 MiB. Three duels play throughout, beside
// churn, spectators of a large state, and a client that opens room after room with a state
// of 30 MiB. The relay is killed twice. Its clients share the machine with it, so it is told
// not to refuse them for lateness. A duel on a relay of its own shows the machine's noise.
//
//	STEPWIRE_SIEGE=30m go test ./cmd/relay -run Siege -v -timeout 40m
//
// With [cgroupVariable], the relay must find that limit in its cgroup, and the kernel enforces it.
func TestASiegeHarmsNoHealthyMatch(t *testing.T) {
	const maxMemory, lives = 410, 3 // MiB, the default in a cgroup of 512
	// Rooms that the greedy client has abandoned pile up for as long as their seats are held.
	const settledLife = 6 * time.Minute
	length, err := time.ParseDuration(os.Getenv("STEPWIRE_SIEGE"))
	if err != nil {
		t.Skip("set STEPWIRE_SIEGE to a time, such as 30m")
	}
	if url := os.Getenv(besiegedVariable); url != "" {
		besiege(t, url, length)
		return
	}
	state, flags := t.TempDir(), []string{fixedPort(t), "--max-lateness=0"}
	if os.Getenv(cgroupVariable) == "" {
		flags = append(flags, fmt.Sprint("--max-memory=", maxMemory, "MiB"))
	}
	s := serveInCgroup(t, state, flags...)
	require.InEpsilon(t, maxMemory<<20/2, s.metric("stepwire_memory_budget_bytes"), 0.01, "the budget of a 512 MiB cgroup")

	ctx, stop := context.WithCancel(t.Context())
	var duellists sync.WaitGroup
	defer duellists.Wait()
	defer stop()
	besieged, control := s.url(), serve(t, t.TempDir()).url()
	for room, url := range map[string]string{"duel0": besieged, "duel1": besieged, "duel2": besieged, "control": control} {
		for range 2 {
			duellists.Go(func() { playDuel(ctx, t, url, room) })
		}
	}
	crowd := startCrowd(t, besieged)

	for life := range lives {
		if life > 0 {
			s.Kill()
			s = serveInCgroup(t, state, flags...)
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
			assert.Positive(t, s.metric("stepwire_snapshots_forgone_total"), "the greedy client has met the budget")
		}
	}
	stop()
	t.Log(crowd.Succeed())
}

// besiegedVariable makes that test the crowd, and holds the relay's URL.
const besiegedVariable = "STEPWIRE_BESIEGED"

// startCrowd gives the crowd a process of its own. In this one, the packing and collecting
// of its large states would make the duellists late, whatever the relay did.
func startCrowd(t *testing.T, url string) *cmdtest.Process {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), besiegedVariable+"="+url)
	return cmdtest.Start(t, cmd)
}

// Visitors are clients at one address, who may be refused or dropped. Each stays, crashes,
// and is replaced.
type visitors struct {
	name    string
	from    string
	clients int
	stay    time.Duration
	terrain []byte
	options func(visit int) relay.JoinOptions
}

func besiege(t *testing.T, url string, length time.Duration) {
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()
	terrain := make([]byte, 30<<20) // which cannot be compressed
	_, _ = rand.NewChaCha8([32]byte{}).Read(terrain)
	var crowd sync.WaitGroup
	defer crowd.Wait()
	solo := lockstep.Rules{Seats: 1, InputSize: 1, TickRate: 10}
	for _, v := range []visitors{
		{
			name: "the large state's player", from: "127.0.0.2", clients: 1, stay: time.Hour, terrain: terrain[:8<<20],
			options: func(int) relay.JoinOptions { return relay.JoinOptions{Room: "show", Rules: solo} },
		},
		{
			name: "spectators", from: "127.0.0.3", clients: 8, stay: 20 * time.Second,
			options: func(int) relay.JoinOptions { return relay.JoinOptions{Room: "show", Spectate: true} },
		},
		{
			name: "churn", from: "127.0.0.4", clients: 24, stay: 10 * time.Second,
			options: func(visit int) relay.JoinOptions {
				return relay.JoinOptions{Room: fmt.Sprint("churn", visit/4), Rules: dropIn}
			},
		},
		{
			name: "the greedy client", from: "127.0.0.5", clients: 8, stay: time.Minute, terrain: terrain,
			options: func(visit int) relay.JoinOptions {
				return relay.JoinOptions{Room: fmt.Sprint("greedy", visit), Rules: solo}
			},
		},
	} {
		crowd.Go(func() { v.keepComing(ctx, t, url) })
	}
}

// keepComing spreads the visits evenly, and logs what became of them.
func (v visitors) keepComing(ctx context.Context, t *testing.T, url string) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(v.from)}}
	var played, failed atomic.Int64
	var clients sync.WaitGroup
	for first := range v.clients {
		clients.Go(func() {
			time.Sleep(v.stay * time.Duration(first) / time.Duration(v.clients))
			for visit := first; ctx.Err() == nil; visit += v.clients {
				opts := v.options(visit)
				opts.Dial.DialContext = dialer.DialContext
				stay, cancel := context.WithTimeout(ctx, v.stay)
				status, err := playUntilDone(stay, url, opts, &landscape{terrain: v.terrain}, nil)
				cancel()
				if err != nil {
					failed.Add(1)
					time.Sleep(time.Second)
				} else if status.Confirmed > 0 {
					played.Add(1)
				}
			}
		})
	}
	clients.Wait()
	t.Logf("%s: %d visits played, %d refused or dropped", v.name, played.Load(), failed.Load())
	assert.Positive(t, played.Load(), "the visits of %s", v.name)
}

func playDuel(ctx context.Context, t *testing.T, url, room string) {
	const mostlyPlaying, restarts = 0.98, 10 * time.Second
	opts, began := relay.JoinOptions{Room: room, Rules: lockstep.Rules{Seats: 2, InputSize: 1, TickRate: 60}}, time.Now()
	status, err := playUntilDone(ctx, url, opts, new(landscape), func(n lockstep.Notice) {
		_, lost := n.(lockstep.FramesLost)
		assert.False(t, lost, "%s lost frames", room)
	})
	t.Logf("%s: %d ticks, %d forced", room, status.Confirmed, status.Forced)
	assert.NoError(t, err, room)
	assert.Less(t, float64(status.Forced), float64(status.Confirmed)/100, "the forced inputs of %s", room)
	due := (time.Since(began) - restarts) / opts.Rules.TickDuration()
	assert.Greater(t, float64(status.Confirmed), mostlyPlaying*float64(due), "the ticks of %s", room)
}

// playUntilDone joins, plays until ctx ends or the match fails, and then crashes.
func playUntilDone(ctx context.Context, url string, opts relay.JoinOptions, game *landscape, onNotice func(lockstep.Notice)) (status lockstep.Status, err error) {
	client, err := relay.Join(ctx, url, opts)
	if err != nil {
		return status, err
	}
	defer client.Abort()
	match, err := lockstep.NewSession(client, game, lockstep.Config{
		Input:    func(tick lockstep.Tick, _ int, dst []byte) { dst[0] = byte(tick / 8) },
		OnNotice: onNotice,
	})
	for pace := time.Tick(time.Second / 60); err == nil && ctx.Err() == nil; <-pace {
		status, err = match.Update(time.Now())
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
