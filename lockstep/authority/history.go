package authority

import "github.com/stepwire/stepwire/lockstep"

// defaultHistoryWindow is a round trip of 300 ms, the Playout's delay, and the inbox of a lossy
// link while it works off a hiccup.
const defaultHistoryWindow = 40

// A History keeps the host's recent past for lag compensation. T is whatever a shot is
// tested against, such as one player's hit boxes or everyone's. The zero value is ready to use.
type History[T any] struct {
	// Window is the most ticks by which a shooter may rewind, and so the longest that a
	// victim can be hit after reaching cover. It should cover the round trip, the
	// Playout's delay and the inbox's depth. Zero means 40.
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

// Teleport is [Interpolator.Teleport] for the host. It applies to the whole of T, so keep a
// history for each body that can jump.
func (h *History[T]) Teleport(tick lockstep.Tick) {
	h.timeline.mark(mark{at: MomentOf(tick), teleport: true}, h.window()+1)
}

// Rest is [Interpolator.Rest] for a host that does not record a body while it rests.
func (h *History[T]) Rest(until lockstep.Tick) {
	h.timeline.mark(mark{at: MomentOf(until)}, h.window()+1)
}

// Rewind returns the world as it was at the moment that a shooter claims to have seen,
// clamped to between the newest tick recorded and Window ticks before it. It returns
// false if nothing has been recorded.
func (h *History[T]) Rewind(seen Moment) (Blend[T], bool) {
	samples := h.timeline.samples
	if len(samples) == 0 {
		return Blend[T]{}, false
	}
	earliest := samples[len(samples)-1].at - Moment(h.window())*momentsPerTick
	if seen >= earliest {
		return h.timeline.blend(seen)
	}
	first, _ := h.timeline.search(earliest)
	oldest := h.timeline.only(first)
	oldest.Clamped = true
	return oldest, true
}

func (h *History[T]) window() int { return positiveOr(h.Window, defaultHistoryWindow) }
