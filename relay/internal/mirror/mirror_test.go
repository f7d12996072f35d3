package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stepwire/stepwire/relay/store"
)

const round = 300 * time.Millisecond

// An owner writes a room with a large snapshot.
type owner struct {
	Progress
	now time.Time
}

func newOwner() *owner { return &owner{now: time.Unix(1e9, 0)} }

var snapshot = [][]byte{make([]byte, 1<<20)}

func (o *owner) write(answer func(Step) store.Outcome) Step {
	o.now = o.now.Add(round)
	step := o.Next(o.now)
	u := store.Update{Reset: step == Rewrite || step == Outline}
	if step == Rewrite {
		u.Entries = snapshot
	}
	o.Done(o.now, step, u, answer(step))
	return step
}

func (o *owner) script(outcomes ...store.Outcome) (steps []Step) {
	for _, outcome := range outcomes {
		steps = append(steps, o.write(func(Step) store.Outcome { return outcome }))
	}
	return steps
}

func TestAFailedAppendIsRepeatedAndOnlyALostRecordIsRewritten(t *testing.T) {
	const stored, failed, gap = store.Stored, store.Failed, store.Gap
	assert.Equal(t, []Step{Rewrite, Append, Repeat, Repeat, Append}, newOwner().script(stored, failed, failed, stored, stored), "it never arrived")
	assert.Equal(t, []Step{Rewrite, Append, Repeat, Append, Append}, newOwner().script(stored, failed, gap, stored, stored), "its answer was lost")
	assert.Equal(t, []Step{Rewrite, Append, Repeat, Append, Rewrite}, newOwner().script(stored, failed, gap, gap, stored), "the store restarted")
}

func TestRewritesAreSpacedOutWhileTheyDoNotLast(t *testing.T) {
	for name, c := range map[string]struct {
		refused Step
		with    store.Outcome
	}{
		"too large": {Rewrite, store.Failed},
		"evicted":   {Append, store.Gap},
	} {
		o, counts := newOwner(), map[Step]int{}
		for range 10 * time.Minute / round {
			counts[o.write(func(step Step) store.Outcome {
				if step == c.refused {
					return c.with
				}
				return store.Stored
			})]++
			assert.False(t, o.Failing(), name)
		}
		assert.InDelta(t, 25, counts[Rewrite], 2, name)
		assert.Greater(t, counts[Renew], 1900, "%s: the lease is kept meanwhile", name)

		for range 2 * time.Minute / round {
			o.script(store.Stored)
		}
		assert.Equal(t, []Step{Append, Rewrite}, o.script(store.Gap, store.Stored), "%s: the waits start over", name)
	}
}

func TestALastingFailureIsReportedWithoutABreak(t *testing.T) {
	o := newOwner()
	o.script(store.Failed, store.Failed, store.Failed, store.Failed)
	for range 1000 {
		o.script(store.Failed)
		assert.True(t, o.Failing())
	}
	o.script(store.Stored)
	assert.False(t, o.Failing())
}
