package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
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
	"github.com/stepwire/stepwire/session"
)

// TestChurnLeavesNothingBehind runs for a few seconds. For the full soak, of
// 200 players:
//
//	STEPWIRE_SOAK=10m go test ./cmd/relay -run Churn -v -timeout 20m
func TestChurnLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := churn{t: t, length: 6 * time.Second, stay: 3 * time.Second}
	players, resumeWindow := 20, 5*time.Second
	if text := os.Getenv("STEPWIRE_SOAK"); text != "" {
		length, err := time.ParseDuration(text)
		require.NoError(t, err)
		c.length, c.stay, players, resumeWindow = length, 30*time.Second, 200, 30*time.Second
	}
	s := serve(t, t.TempDir(), "--resume-window", resumeWindow.String(), "--seat-hold", "2s", "--logins-per-minute", "100000",
		"--max-lateness", "0", "--record", t.TempDir())
	idle := s.footprint()
	idle.goroutines = s.usualGoroutines()

	c.url, c.started = s.url(), time.Now()
	var crowd sync.WaitGroup
	for player := range players {
		crowd.Go(func() { c.player(player) })
	}
	var heaps []float64
	for i := range 12 {
		time.Sleep(time.Until(c.started.Add(time.Duration(i+1) * c.length / 13))) // all while the crowd is there
		now := s.footprint()
		heaps = append(heaps, now.heap)
		t.Logf("%6v: %v, %.0f players", time.Since(c.started).Round(time.Second), now, s.metric("stepwire_players"))
	}
	crowd.Wait()
	t.Logf("%d visits, %.0f rooms, %.0f frames", c.visits.Load(), s.metric("stepwire_rooms_opened_total"), s.metric("stepwire_frames_total"))
	assert.Positive(t, s.metric("stepwire_frames_total"))
	assert.Positive(t, c.goodbyes.Load())
	assert.Zero(t, s.metric("stepwire_desyncs_total"))
	assert.Less(t, slices.Min(heaps[8:]), 1.1*slices.Max(heaps[:4])+1, "the heap stays flat")

	cmdtest.Await(t, "every room and goroutine to end", func() bool {
		return s.metric("stepwire_rooms") == 0 && s.metric("go_goroutines") <= idle.goroutines
	})
	after := s.footprint()
	t.Logf("before: %v; after: %v", idle, after)
	// Tables and buffers keep the size that the crowd gave them, however long it stayed.
	assert.Less(t, after.heap, idle.heap+2+float64(players)/64)
}

type footprint struct{ heap, resident, goroutines float64 } // MiB, MiB and a count

func (f footprint) String() string {
	return fmt.Sprintf("heap %.1f MiB, resident %.0f MiB, %.0f goroutines", f.heap, f.resident, f.goroutines)
}

func (s *server) footprint() footprint {
	for range 2 { // Pools are emptied by the second collection.
		s.get("/debug/pprof/heap?gc=1")
	}
	return footprint{
		heap:       s.metric("go_memstats_heap_alloc_bytes") / (1 << 20),
		resident:   s.metric("process_resident_memory_bytes") / (1 << 20),
		goroutines: s.metric("go_goroutines"),
	}
}

// usualGoroutines returns the median of some counts. Those that serve the metrics come and
// go, so a single count may be one that an idle relay hardly ever shows again.
func (s *server) usualGoroutines() float64 {
	counts := make([]float64, 15)
	for i := range counts {
		counts[i] = s.metric("go_goroutines")
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

// churn is players who come and go, four to a room, on both main paths. Some
// leave and some crash, and every so often all move on to new rooms.
type churn struct {
	t            *testing.T
	url          string
	started      time.Time
	length, stay time.Duration
	visits       atomic.Int64
	goodbyes     atomic.Int64 // that the relay confirmed
}

// lastCrash is how long before the end the crashes stop, so that the relay
// starts to time the last ones out while the others play.
const lastCrash = 3 * time.Second

var dropIn = lockstep.Rules{Seats: 8, MinPlayers: 1, InputSize: 1, TickRate: 20}

func (c *churn) player(id int) {
	random := rand.New(rand.NewPCG(4, uint64(id)))
	opts := relay.JoinOptions{Rules: dropIn, Dial: session.DialOptions{Timeout: cmdtest.Patience}}
	for time.Since(c.started) < c.length {
		opts.Room = fmt.Sprint(id/4, "-", int(time.Since(c.started)/(2*c.stay)))
		opts.Dial.Path = []session.Path{session.Auto, session.Auto, session.Auto, session.WebSocket}[random.IntN(4)]
		client, err := relay.Join(c.t.Context(), c.url, opts)
		if !assert.NoError(c.t, err) {
			return
		}
		c.visits.Add(1)
		stay := min(time.Duration(random.Int64N(int64(c.stay))), c.length-time.Since(c.started))
		assert.NoError(c.t, play(client, random, time.Now().Add(stay)))
		opts.Ticket = ""
		if random.IntN(4) == 0 && time.Since(c.started) < c.length-lastCrash {
			opts.Ticket = client.Ticket()
			client.Abort()
			continue
		}
		// Close waits for only 2 s, which a stalled machine can outlast.
		if err := client.Close(c.t.Context()); err == nil {
			c.goodbyes.Add(1)
		} else {
			assert.ErrorIs(c.t, err, session.ErrUndelivered)
		}
	}
}

func play(client *relay.Client, random *rand.Rand, until time.Time) error {
	match, err := lockstep.NewSession(client, new(tally), lockstep.Config{
		Input: func(_ lockstep.Tick, _ int, dst []byte) { dst[0] = byte(random.IntN(2)) },
	})
	for err == nil && time.Now().Before(until) {
		_, err = match.Update(time.Now())
		time.Sleep(dropIn.TickDuration())
	}
	return err
}

// tally is the least game that every input affects.
type tally uint64

func (g *tally) Step(f *lockstep.Frame) {
	for _, in := range f.Inputs {
		*g = *g*31 + tally(in.Data[0])
	}
}

func (g *tally) Save(dst []byte) []byte { return binary.BigEndian.AppendUint64(dst, uint64(*g)) }

func (g *tally) Load(state []byte) error {
	if len(state) != 8 {
		return errors.New("a tally is 8 bytes")
	}
	*g = tally(binary.BigEndian.Uint64(state))
	return nil
}
