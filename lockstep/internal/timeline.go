package internal

// A Simulation is what a Timeline drives.
type Simulation interface {
	// Restore loads the state before tick, or an earlier one, and returns the
	// tick that the loaded state comes before.
	Restore(tick int64) (at int64)
	// Step runs one tick. It is a replay if the tick has run before.
	Step(tick int64, replay bool)
}

// A Timeline is the rewind loop. It knows how far a simulation has run, and
// from where that run was wrong. The zero value stands before tick 0.
type Timeline struct {
	next  int64
	valid int64 // ticks below it ran on data that still stands
}

// Next returns the first tick that has not run.
func (t *Timeline) Next() int64 { return t.next }

// Valid returns the first tick that has not run, or must run again.
func (t *Timeline) Valid() int64 { return t.valid }

// Reset declares that the simulation now stands before tick next.
func (t *Timeline) Reset(next int64) { t.next, t.valid = next, next }

// Invalidate declares that tick, if it has run, ran on wrong data.
func (t *Timeline) Invalidate(tick int64) { t.valid = min(t.valid, tick) }

// Run brings sim to the state before tick until, rewinding first if a tick was
// invalidated or until lies in the past. It counts the steps that it ran.
func (t *Timeline) Run(sim Simulation, until int64) (replayed, fresh int) {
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
