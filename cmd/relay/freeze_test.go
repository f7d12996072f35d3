//go:build unix

package main

import (
	"context"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// TestMeasureFreezes prints how long players stand still, as the median of some rounds:
//
//	STEPWIRE_FREEZES=5 go test ./cmd/relay -run MeasureFreezes -v
func TestMeasureFreezes(t *testing.T) {
	rounds, err := strconv.Atoi(os.Getenv("STEPWIRE_FREEZES"))
	if err != nil {
		t.Skip("this is a measurement: set STEPWIRE_FREEZES to a number of rounds")
	}
	restart := func(signal syscall.Signal, pause time.Duration) func(*testing.T) time.Duration {
		return func(t *testing.T) time.Duration {
			dir := t.TempDir()
			s := serve(t, dir, fixedPort(t), "--grace", "100ms")
			return longestFreeze(s, func() {
				s.Signal(signal)
				s.Wait()
				time.Sleep(pause)
				s.restart(dir)
			})
		}
	}
	failover := func(signal syscall.Signal) func(*testing.T) time.Duration {
		return func(t *testing.T) time.Duration {
			c := startCluster(t)
			return longestFreeze(c.owner, func() { c.owner.Signal(signal) })
		}
	}
	for _, event := range []struct {
		name    string
		measure func(*testing.T) time.Duration
	}{
		{"SIGTERM and a restart", restart(syscall.SIGTERM, 0)},
		{"kill -9 and a restart at once", restart(syscall.SIGKILL, 0)},
		{"kill -9 and a restart after 0.5 s", restart(syscall.SIGKILL, 500*time.Millisecond)},
		{"SIGTERM, with a second relay", failover(syscall.SIGTERM)},
		{"kill -9, with a second relay", failover(syscall.SIGKILL)},
		{"SIGSTOP, with a second relay", failover(syscall.SIGSTOP)},
	} {
		freezes := make([]time.Duration, max(rounds, 1))
		for i := range freezes {
			t.Run(event.name, func(t *testing.T) { freezes[i] = event.measure(t).Round(10 * time.Millisecond) })
		}
		slices.Sort(freezes)
		t.Logf("%s: %v, of %v", event.name, freezes[len(freezes)/2], freezes)
	}
}

// longestFreeze returns the longest that any of four players goes without a confirmed
// frame, from a second before a fault until a second after its room is rebuilt.
func longestFreeze(s *server, fault func()) time.Duration {
	ctx, cancel := context.WithTimeout(s.T.Context(), cmdtest.Patience)
	defer cancel()
	rules := lockstep.Rules{Seats: seats, InputSize: 1}
	var players sync.WaitGroup
	freezes := make([]time.Duration, seats)
	for seat := range seats {
		client, err := join(s.T, s.url(), relay.JoinOptions{Room: "friday", Rules: rules})
		require.NoError(s.T, err)
		var last time.Time
		framesSince := 0
		match, err := lockstep.NewSession(client, new(tally), lockstep.Config{
			Input: func(tick lockstep.Tick, _ int, dst []byte) { dst[0] = byte(tick) },
			OnConfirmed: func(*lockstep.Frame, uint64) {
				if !last.IsZero() {
					freezes[seat] = max(freezes[seat], time.Since(last))
				}
				last = time.Now()
				framesSince += min(client.Stats().Reconnects, 1)
			},
		})
		require.NoError(s.T, err)
		players.Go(func() {
			for pace := time.Tick(rules.TickDuration()); framesSince < 60; <-pace {
				if _, err := match.Update(time.Now()); !assert.NoError(s.T, err) || !assert.NoError(s.T, ctx.Err()) {
					return
				}
			}
		})
	}
	s.awaitMetric("stepwire_frames_total", 60)
	fault()
	players.Wait()
	return slices.Max(freezes)
}
