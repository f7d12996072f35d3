package relay_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
)

// shutDown calls Shutdown in a synctest bubble, whose clock it keeps in step with
// the world's. It returns how long that took.
func (n *node) shutDown(grace time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	stepped := &steppedContext{Context: ctx}
	start, done := time.Now(), make(chan error, 1)
	go func() { done <- n.Shutdown(stepped) }()
	for synctest.Wait(); len(done) == 0; synctest.Wait() {
		stepped.step.Lock()
		n.w.Run(10 * time.Millisecond)
		stepped.step.Unlock()
		time.Sleep(10 * time.Millisecond)
	}
	require.NoError(n.w.t, <-done)
	return time.Since(start)
}

// A steppedContext orders Shutdown, which asks for Err whenever it wakes, after the
// world's latest step. The two never run at once, but the race detector takes no
// order from a bubble's clock.
type steppedContext struct {
	context.Context
	step sync.Mutex
}

func (c *steppedContext) Err() error {
	c.step.Lock()
	defer c.step.Unlock()
	return c.Context.Err()
}

// An endingMatch is a duel whose players quit as soon as they have seen its end,
// so no later relay could hear of it.
type endingMatch struct {
	*world
	owner    *node
	players  []*player
	outcomes []relay.Outcome
}

func newEndingMatch(t *testing.T, relays int) *endingMatch {
	m := &endingMatch{world: newWorld(t, 1)}
	opts := relay.Options{OnEnd: func(o relay.Outcome) { m.outcomes = append(m.outcomes, o) }}
	if relays == 1 {
		m.owner = m.relay(opts)
	} else {
		m.owner = m.cluster(relays, opts)[0]
	}
	m.players = m.match(duel, m.owner.url())
	for _, p := range m.players {
		p.updated = func() {
			if p.status.Done {
				p.loop.Stop()
				_ = p.Close(expired()) // it cannot wait on virtual time
			}
		}
	}
	return m
}

func (m *endingMatch) end() {
	for _, p := range m.players {
		assert.NoError(m.t, p.session.End())
	}
}

func (m *endingMatch) awaitEnd() {
	m.await(time.Second, "the end", func() bool { return m.owner.Rooms()[0].Phase == lockstep.Ended })
}

// reported returns, for the match's one outcome, whether each seat's result is in it.
func (m *endingMatch) reported() (seats []bool) {
	m.t.Helper()
	require.Len(m.t, m.outcomes, 1)
	for _, result := range m.outcomes[0].Results {
		seats = append(seats, result.Reported)
	}
	return seats
}

func TestShutdownReportsTheMatchThatItWaitedFor(t *testing.T) {
	// Shutdown looks every 100 ms, and the end may fall anywhere between two looks.
	for end := time.Second; end < 1100*time.Millisecond; end += 20 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			m := newEndingMatch(t, 1)
			m.AfterFunc(end, m.end)
			assert.Less(t, m.owner.shutDown(time.Hour), end+time.Second)
			assert.Equal(t, []bool{true, true}, m.reported(), "ending after %v", end)
		})
	}
}

func TestShutdownWaitsForResultsThatAreOnTheirWay(t *testing.T) {
	for _, relays := range []int{1, 2} {
		t.Run(fmt.Sprint(relays, " relays"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newEndingMatch(t, relays)
				m.end()
				m.awaitEnd()
				m.players[1].host.Freeze(time.Second)
				assert.Equal(t, 1, m.owner.Stats().Matches, "an operator who waits for none must not lose it either")
				assert.Less(t, m.owner.shutDown(time.Hour), 2*time.Second)
				assert.Equal(t, []bool{true, true}, m.reported())
			})
		})
	}
}

func TestShutdownReportsTheResultsThatItHasWhenItCanWaitNoLonger(t *testing.T) {
	for _, relays := range []int{1, 2} {
		for _, grace := range []time.Duration{time.Second, time.Hour} {
			t.Run(fmt.Sprint(relays, " relays, grace ", grace), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					m := newEndingMatch(t, relays)
					m.end()
					m.awaitEnd()
					m.players[1].host.Crash()
					assert.Less(t, m.owner.shutDown(grace), min(grace, 6*time.Second)+100*time.Millisecond)
					assert.Equal(t, []bool{true, false}, m.reported())
				})
			})
		}
	}
}

func TestShutdownReportsNoMatchThatGoesOnElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newEndingMatch(t, 2)
		assert.Zero(t, m.owner.shutDown(time.Hour))
		m.playOn(2*time.Second, m.players...)
		assert.Empty(t, m.outcomes)
	})
}
