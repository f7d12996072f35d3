package hooks_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/relay/internal/hooks"
)

var discard = slog.New(slog.DiscardHandler)

func TestCallsAreMadeInOrderAndPastAPanic(t *testing.T) {
	var log strings.Builder
	var made []int
	runner := hooks.NewRunner(func(func()) {})
	q := runner.NewQueue(slog.New(slog.NewTextHandler(&log, nil)))
	q.Push(9, func() { made = append(made, 1) })
	q.Push(9, func() { panic("oops") })
	q.Push(9, func() {
		made = append(made, 2)
		q.Push(9, func() { made = append(made, 3) })
	})
	assert.Empty(t, made, "the caller holds a room's lock")
	runner.Drain()
	assert.Equal(t, []int{1, 2, 3}, made)
	assert.Contains(t, log.String(), "oops")
}

func TestEachCallHasItsOwnLimit(t *testing.T) {
	runner := hooks.NewRunner(func(func()) {})
	q := runner.NewQueue(discard)
	assert.True(t, q.Push(1, func() {}))
	assert.False(t, q.Push(1, func() { t.Error("a refused call was made") }))
	assert.True(t, q.Push(2, func() {}))
	runner.Drain()
	assert.True(t, q.Push(1, func() {}))
	assert.EqualValues(t, 1, runner.Overflows())
}

func TestASlowHookHoldsUpOnlyItsOwnQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := hooks.NewRunner(func(f func()) { go f() })
		slow, other := runner.NewQueue(discard), runner.NewQueue(discard)
		unblock, made := make(chan struct{}), make(chan string, 2)
		slow.Push(9, func() { <-unblock })
		slow.Push(9, func() { made <- "slow" })
		other.Push(9, func() { made <- "other" })
		synctest.Wait()
		assert.Len(t, made, 1)
		assert.Equal(t, "other", <-made)
		close(unblock)
		assert.Equal(t, "slow", <-made)
	})
}
