package rollback

// A Rewindable is what a Timeline drives.
type Rewindable[T ~int64] interface {
	// Restore loads the state before tick, or an earlier one, and returns the
	// tick that the loaded state comes before.
	Restore(tick T) (at T)
	// Step runs one tick. It is a replay if the tick has run before.
	Step(tick T, replay bool)
}

// A Timeline is the rewind loop. It knows how far a simulation has run, and
// from where that run was wrong. The zero value stands before tick 0.
type Timeline[T ~int64] struct {
	next  T
	valid T // ticks below it ran on data that still stands
}

// Next returns the first tick that has not run.
func (t *Timeline[T]) Next() T { return t.next }

// Valid returns the first tick that has not run, or must run again.
func (t *Timeline[T]) Valid() T { return t.valid }

// Reset declares that the simulation now stands before tick next.
func (t *Timeline[T]) Reset(next T) { t.next, t.valid = next, next }

// Invalidate declares that tick, if it has run, ran on wrong data.
func (t *Timeline[T]) Invalidate(tick T) { t.valid = min(t.valid, tick) }

// Run brings sim to the state before tick until, rewinding first if a tick was
// invalidated or until lies in the past. It counts the steps that it ran.
func (t *Timeline[T]) Run(sim Rewindable[T], until T) (replayed, fresh int) {
	t.Invalidate(until)
	reached := t.next
	if t.valid < t.next {
		t.Reset(sim.Restore(t.valid))
	}
	for t.next < until {
		tick := t.next
		t.Reset(tick + 1)
		sim.Step(tick, tick < reached)
		if tick < reached {
			replayed++
		} else {
			fresh++
		}
	}
	return replayed, fresh
}
