package entity

import (
	"iter"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority"
)

// A History is a world's recent past, against which to judge shots. It is the host's twin of a
// [Scene], and P is the same pose. It knows nothing of filters: it also has the entities that a
// shooter could not see.
type History[E, P any] struct {
	// Window is the most ticks by which a shooter may rewind, as in authority.History, whose
	// default it shares. Set it before the first Publish.
	Window int

	world *World[E]
	pose  func(*E) P
	past  authority.History[[]posed[P]] // by slot
}

type posed[P any] struct {
	id     ID   // zero if the slot was empty
	jumped bool // since the publication before
	pose   P
}

// NewHistory returns a history that calls pose for every entity at each Publish from now on, and
// keeps the results.
func NewHistory[E, P any](world *World[E], pose func(e *E) P) *History[E, P] {
	h := &History[E, P]{world: world, pose: pose}
	world.recorders = append(world.recorders, h.record)
	return h
}

func (h *History[E, P]) record(tick lockstep.Tick) {
	h.past.Window = h.Window
	h.past.Record(tick, func(poses *[]posed[P]) {
		*poses = (*poses)[:0]
		for _, s := range h.world.slots {
			var p posed[P]
			if s.alive {
				p = posed[P]{id: s.id, jumped: s.course.jumpedAt == h.world.now, pose: h.pose(&s.entity)}
			}
			*poses = append(*poses, p)
		}
	})
}

// Rewind yields each entity that existed at the moment that a shooter claims to have seen, with
// its poses on either side. The world may since have removed it. Every blend is Clamped if the
// moment is outside the window. The loop may change the world, but must not call Publish.
func (h *History[E, P]) Rewind(seen authority.Moment) iter.Seq2[ID, authority.Blend[P]] {
	return func(yield func(ID, authority.Blend[P]) bool) {
		then, ok := h.past.Rewind(seen)
		if !ok {
			return
		}
		for i := range *then.From {
			from, to := &(*then.From)[i], &(*then.To)[i]
			if from.id == 0 {
				continue
			}
			if to.id != from.id || to.jumped {
				to = from
			}
			blend := authority.Blend[P]{From: &from.pose, To: &to.pose, Fraction: then.Fraction, Clamped: then.Clamped}
			if !yield(from.id, blend) {
				return
			}
		}
	}
}
