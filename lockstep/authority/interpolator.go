package authority

import "github.com/stepwire/stepwire/lockstep"

const defaultInterpolatorStates = 16

// An Interpolator keeps the last few states of a body that someone else controls, so
// that it can be drawn between them. The zero value is ready to use.
type Interpolator[T any] struct {
	// States is how many to keep, which must span the Playout's delay. It keeps as many
	// teleports and rests. Zero means 16.
	States int

	timeline          timeline[T]
	appears, vanishes bound
}

// A bound is one end of a body's existence, if that is known.
type bound struct {
	at    Moment
	known bool
}

// Add stores the state of a tick, and keeps whatever it points to. States may come in any
// order, twice or not at all.
func (in *Interpolator[T]) Add(tick lockstep.Tick, state T) {
	if place := in.timeline.place(MomentOf(tick), in.capacity()); place != nil {
		*place = state
	}
}

// Teleport notes that the body jumped on tick, so that it is never drawn on its way there.
// The state of that very tick need not be added.
func (in *Interpolator[T]) Teleport(tick lockstep.Tick) {
	in.timeline.mark(mark{at: MomentOf(tick), teleport: true}, in.capacity())
}

// Rest notes that the body stayed in its last state until tick, so that its next move is not
// spread over the whole rest.
func (in *Interpolator[T]) Rest(until lockstep.Tick) {
	in.timeline.mark(mark{at: MomentOf(until)}, in.capacity())
}

// Appear notes that the body did not exist before tick.
func (in *Interpolator[T]) Appear(tick lockstep.Tick) { in.appears = bound{MomentOf(tick), true} }

// Vanish notes that the body does not exist from tick on.
func (in *Interpolator[T]) Vanish(tick lockstep.Tick) { in.vanishes = bound{MomentOf(tick), true} }

// At returns the states on either side of a moment. It returns false if there are none at all,
// or if the body does not exist then. It never extrapolates: when states stop coming, the body
// stops.
func (in *Interpolator[T]) At(moment Moment) (Blend[T], bool) {
	if in.appears.known && moment < in.appears.at || in.vanishes.known && moment >= in.vanishes.at {
		return Blend[T]{}, false
	}
	return in.timeline.blend(moment)
}

// Reset forgets everything about the body.
func (in *Interpolator[T]) Reset() {
	in.timeline.reset()
	in.appears = bound{}
	in.vanishes = bound{}
}

func (in *Interpolator[T]) capacity() int { return positiveOr(in.States, defaultInterpolatorStates) }
