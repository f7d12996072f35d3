package limit

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTurnsAreNotSpentOnClientsThatHaveGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const (
			clients    = 200
			turnTime   = 30 * time.Millisecond
			redialTime = 750 * time.Millisecond
		)
		turns := NewTurns(1)
		ctx, cancel := context.WithCancel(t.Context())
		var dials sync.WaitGroup
		var admitted atomic.Int64
		for client := range clients {
			dials.Go(func() {
				time.Sleep(redialTime * time.Duration(client) / clients)
				var in atomic.Bool
				for ; !in.Load() && ctx.Err() == nil; time.Sleep(redialTime) {
					dials.Go(func() {
						dialled := time.Now()
						if !turns.Await(ctx) {
							return
						}
						if time.Since(dialled) < redialTime && !in.Swap(true) {
							admitted.Add(1)
						}
						time.Sleep(turnTime)
						turns.Done()
					})
				}
			})
		}
		time.Sleep(clients * turnTime * 3 / 2)
		cancel()
		dials.Wait()
		require.EqualValues(t, clients, admitted.Load())
	})
}

func TestOneWhoStopsWaitingCostsNoTurn(t *testing.T) {
	turns := NewTurns(2)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 3 {
		require.True(t, turns.Await(ended))
		require.True(t, turns.Await(ended))
		require.False(t, turns.Await(ended))
		turns.Done()
		turns.Done()
	}
}
