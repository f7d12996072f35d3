package authority

import (
	"cmp"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
)

// A Blend is a moment between two states. Its pointers are valid until the next
// state is added to the Interpolator or History that it came from.
type Blend[T any] struct {
	From, To *T
	Fraction float64 // the weight of To, from 0 to 1
	// Clamped is set when the moment asked for was outside the states held. From and To
	// are then both the nearest state.
	Clamped bool
}

// Mix returns the value between from and to that the blend stands for.
func (b Blend[T]) Mix(from, to float64) float64 { return from + (to-from)*b.Fraction }

// A timeline holds the newest states of something, in order of their ticks.
type timeline[T any] []sample[T]

type sample[T any] struct {
	at    Moment
	state T
}

func (t timeline[T]) search(at Moment) (index int, found bool) {
	return slices.BinarySearchFunc(t, at, func(s sample[T], at Moment) int { return cmp.Compare(s.at, at) })
}

// place returns where to store the state at a moment, or nil if the timeline is full
// of newer ones. What is there is the state that made way, so its buffers can be reused.
func (t *timeline[T]) place(at Moment, capacity int) *T {
	i, found := t.search(at)
	switch {
	case found:
	case len(*t) < capacity:
		*t = slices.Insert(slices.Grow(*t, capacity-len(*t)), i, sample[T]{at: at})
	case i == 0:
		return nil
	default:
		i--
		oldest := (*t)[0].state
		copy(*t, (*t)[1:i+1])
		(*t)[i] = sample[T]{at, oldest}
	}
	return &(*t)[i].state
}

func (t timeline[T]) blend(at Moment) (b Blend[T], ok bool) {
	if len(t) == 0 {
		return b, false
	}
	i, found := t.search(at)
	if found || i == 0 || i == len(t) {
		nearest := &t[min(i, len(t)-1)].state
		return Blend[T]{From: nearest, To: nearest, Clamped: !found}, true
	}
	from, to := &t[i-1], &t[i]
	return Blend[T]{From: &from.state, To: &to.state, Fraction: float64(at-from.at) / float64(to.at-from.at)}, true
}

const defaultInterpolatorStates = 16

// An Interpolator keeps the last few states of a body that someone else controls, so
// that it can be drawn between them. The zero value is ready to use.
type Interpolator[T any] struct {
	// States is how many to keep, which must span the Playout's delay. Zero means 16.
	States int

	timeline timeline[T]
}

// Add stores the state of a tick, and keeps whatever it points to. States may come in any
// order, twice or not at all.
func (in *Interpolator[T]) Add(tick lockstep.Tick, state T) {
	if place := in.timeline.place(MomentOf(tick), positiveOr(in.States, defaultInterpolatorStates)); place != nil {
		*place = state
	}
}

// At returns the states on either side of a moment, or false if there are none at all.
// It never extrapolates: when states stop coming, the body stops.
func (in *Interpolator[T]) At(moment Moment) (Blend[T], bool) { return in.timeline.blend(moment) }

// Reset forgets every state, so that a body which teleported is not drawn sliding there.
func (in *Interpolator[T]) Reset() { in.timeline = in.timeline[:0] }

const defaultHistoryWindow = 30

// A History keeps the host's recent past for lag compensation. T is whatever a shot is
// tested against, such as a slice of hit boxes. The zero value is ready to use.
type History[T any] struct {
	// Window is the most ticks by which a shooter may rewind, and so the longest that a
	// victim can be hit after reaching cover. It should cover the round trip, the
	// Playout's delay and the inbox's depth. Zero means 30.
	Window int

	timeline timeline[T]
}

// Record calls fill to store the state of a tick. fill is given an expired state or
// a zero one, and must overwrite all of it; it may reuse its buffers.
func (h *History[T]) Record(tick lockstep.Tick, fill func(state *T)) {
	if place := h.timeline.place(MomentOf(tick), h.window()+1); place != nil {
		fill(place)
	}
}

// Rewind returns the world as it was at the moment that a shooter claims to have seen,
// clamped to between the newest tick recorded and Window ticks before it. It returns
// false if nothing has been recorded.
func (h *History[T]) Rewind(seen Moment) (Blend[T], bool) {
	if len(h.timeline) == 0 {
		return Blend[T]{}, false
	}
	earliest := h.timeline[len(h.timeline)-1].at - Moment(h.window())*momentsPerTick
	if seen >= earliest {
		return h.timeline.blend(seen)
	}
	first, _ := h.timeline.search(earliest)
	return h.timeline[first:].blend(seen)
}

func (h *History[T]) window() int { return positiveOr(h.Window, defaultHistoryWindow) }
