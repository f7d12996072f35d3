package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// TestMeasureOverload offers rooms of four to a relay in a cgroup with a CPU quota, and
// prints how the admitted ones fare. A room on a relay of its own shows the machine's noise.
//
//	STEPWIRE_CGROUP=DIR STEPWIRE_OVERLOAD=90 go test ./cmd/relay -run MeasureOverload -v
func TestMeasureOverload(t *testing.T) {
	const arrivals, length = 15 * time.Second, 45 * time.Second
	rooms, err := strconv.Atoi(os.Getenv("STEPWIRE_OVERLOAD"))
	if err != nil {
		t.Skip("this is a measurement: set STEPWIRE_OVERLOAD to a number of rooms")
	}
	require.NotEmpty(t, os.Getenv(cgroupVariable), "set %s to a cgroup with a CPU quota", cgroupVariable)
	s, control := serveInCgroup(t, t.TempDir()), serve(t, t.TempDir())
	ctx, cancel := context.WithTimeout(t.Context(), length)
	defer cancel()

	var offered, undisturbed audience
	undisturbed.offerRoom(ctx, t, control.url(), "control")
	for i := range rooms {
		offered.offerRoom(ctx, t, s.url(), fmt.Sprint("room", i))
		time.Sleep(arrivals / time.Duration(rooms))
	}
	time.Sleep((length - arrivals) / 2)
	t.Logf("busy %.2f, %.1f ms late, ready: %t", s.metric("stepwire_busy_ratio"), 1000*s.metric("stepwire_lateness_seconds"), s.ready())
	t.Log("under overload:", offered.await())
	t.Log("control:", undisturbed.await())
}

// An audience is the players who are offered to one relay.
type audience struct {
	players sync.WaitGroup

	mu                sync.Mutex
	admitted, refused int
	ticks, forced     float64
	worst             float64 // one player's part of forced inputs
}

func (a *audience) offerRoom(ctx context.Context, t *testing.T, url, room string) {
	opts := relay.JoinOptions{Room: room, Rules: lockstep.Rules{Seats: 4, InputSize: 1}}
	for range opts.Rules.Seats {
		a.players.Go(func() {
			status, err := playUntilDone(ctx, url, opts, new(landscape), nil)
			a.mu.Lock()
			defer a.mu.Unlock()
			if status.Confirmed <= 0 {
				// Its room may also have opened for some of its players only.
				assert.True(t, err == nil || errors.Is(err, relay.ErrBusy), "a player of %s: %v", room, err)
				a.refused++
				return
			}
			assert.NoError(t, err, room)
			a.admitted++
			a.ticks += float64(status.Confirmed)
			a.forced += float64(status.Forced)
			a.worst = max(a.worst, float64(status.Forced)/float64(status.Confirmed))
		})
	}
}

// await describes what became of the players, once all have stopped.
func (a *audience) await() string {
	a.players.Wait()
	return fmt.Sprintf("%d played, %d did not; %.2f%% of inputs forced, %.2f%% for the worst player",
		a.admitted, a.refused, 100*a.forced/a.ticks, 100*a.worst)
}
