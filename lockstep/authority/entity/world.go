package entity

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
)

// restTicks is how long an entity's motion must stay the same to be sent reliably.
const restTicks = 15

// A World holds the host's entities. A pointer to an entity is valid until it is removed.
type World[E any] struct {
	coder   coder[E]
	slots   []*slot[E]
	free    []uint32 // slots to reuse
	edited  []*slot[E]
	moving  []*slot[E] // their motion changed less than restTicks ago
	alive   int
	viewers []*Viewer[E]
	now     stamp // of the last Publish
	scratch []byte
}

// A slot is home to one entity after another.
type slot[E any] struct {
	id       ID // of its latest occupant
	alive    bool
	edited   bool
	moving   bool
	movedAt  stamp
	template Template
	encoded  []byte // as last published
	entity   E
}

// NewWorld returns an empty world.
func NewWorld[E any](schema Schema[E]) (*World[E], error) {
	c, err := newCodec(schema)
	if err != nil {
		return nil, err
	}
	return &World[E]{coder: c}, nil
}

// Spawn adds a shallow copy of e to the world and runs its template's hook. Its error
// matches [ErrFull], [lockstep.ErrTooLarge] or [lockstep.ErrInvalidConfig].
func (w *World[E]) Spawn(template Template, e E) (ID, error) {
	if err := w.coder.checkTemplate(template); err != nil {
		return 0, fmt.Errorf("entity: %w", err)
	}
	s := w.vacantSlot()
	if s == nil {
		return 0, fmt.Errorf("entity: %w at %d entities: raise Schema.MaxEntities on both sides", ErrFull, w.coder.schema.MaxEntities)
	}
	s.template, s.entity = template, e
	var err error
	s.encoded, err = w.coder.encode(s.encoded[:0], &s.entity)
	if err != nil {
		w.vacate(s)
		return 0, fmt.Errorf("entity: %w", err)
	}
	s.id = makeID(s.id.index(), s.id.generation()+1)
	w.coder.runTemplate(template, s.id, &s.entity)
	s.alive = true
	w.alive++
	w.touch(s)
	return s.id, nil
}

func (w *World[E]) vacantSlot() *slot[E] {
	if last := len(w.free) - 1; last >= 0 {
		s := w.slots[w.free[last]]
		w.free = w.free[:last]
		return s
	}
	if len(w.slots) == w.coder.schema.MaxEntities {
		return nil
	}
	s := &slot[E]{id: makeID(uint32(len(w.slots)), 0)}
	w.slots = append(w.slots, s)
	return s
}

// vacate frees a slot, or retires it if one more occupant would repeat an ID.
func (w *World[E]) vacate(s *slot[E]) {
	s.entity = *new(E)
	if s.id.generation() < maxGeneration {
		w.free = append(w.free, s.id.index())
	}
}

// Remove destroys an entity, and reports whether it existed.
func (w *World[E]) Remove(id ID) bool {
	s := w.find(id)
	if s == nil {
		return false
	}
	s.alive = false
	w.alive--
	w.touch(s)
	w.coder.runOnRemove(id, &s.entity, Destroyed)
	w.vacate(s)
	return true
}

// Get returns an entity, or nil if it does not exist. Use Edit to change its shared fields.
func (w *World[E]) Get(id ID) *E {
	if s := w.find(id); s != nil {
		return &s.entity
	}
	return nil
}

// Edit is Get, and makes the next Publish look for changes in the entity.
func (w *World[E]) Edit(id ID) *E {
	s := w.find(id)
	if s == nil {
		return nil
	}
	w.touch(s)
	return &s.entity
}

// Len returns the number of entities.
func (w *World[E]) Len() int { return w.alive }

// All yields every entity, in an order that depends only on earlier calls. The loop may
// spawn and remove entities, and may or may not meet those that it spawned.
func (w *World[E]) All() iter.Seq2[ID, *E] {
	return func(yield func(ID, *E) bool) {
		for _, s := range w.slots {
			if s.alive && !yield(s.id, &s.entity) {
				return
			}
		}
	}
}

func (w *World[E]) find(id ID) *slot[E] {
	if i := id.index(); i < uint32(len(w.slots)) && w.slots[i].id == id && w.slots[i].alive {
		return w.slots[i]
	}
	return nil
}

func (w *World[E]) touch(s *slot[E]) {
	if !s.edited {
		s.edited = true
		w.edited = append(w.edited, s)
	}
}

// Publish sends each viewer what it lacks, as far as its budget goes. Call it once a
// tick, or once every few, with ticks that rise. If an entity has outgrown its limits,
// clients keep its last state and Publish reports it, having sent everything else.
func (w *World[E]) Publish(tick lockstep.Tick) error {
	now := stamp(tick) + 1
	if uint64(tick) > maxTick || now <= w.now {
		return fmt.Errorf("entity: %w: cannot publish tick %d, the next must be %d to %d", lockstep.ErrInvalidConfig, tick, w.now, int64(maxTick))
	}
	w.now = now

	var errs error
	for _, s := range w.edited {
		s.edited = false
		changed, err := w.reencode(s)
		errs = cmp.Or(errs, err)
		for _, v := range w.viewers {
			v.noteChange(s, changed)
		}
	}
	w.edited = w.edited[:0]
	w.moving = slices.DeleteFunc(w.moving, w.settle)
	for _, v := range w.viewers {
		v.publish()
	}
	return errs
}

func (w *World[E]) reencode(s *slot[E]) (changed partSet, err error) {
	if !s.alive {
		return 0, nil
	}
	w.scratch, err = w.coder.encode(w.scratch[:0], &s.entity)
	if err != nil {
		return 0, fmt.Errorf("entity %v: %w", s.id, err)
	}
	changed = w.coder.layout.differing(s.encoded, w.scratch)
	s.encoded = append(s.encoded[:0], w.scratch...)
	if changed&motionPart != 0 {
		s.movedAt = w.now
		if !s.moving {
			s.moving = true
			w.moving = append(w.moving, s)
		}
	}
	return changed, nil
}

// settle reports whether s has come to rest, and if so tells the viewers.
func (w *World[E]) settle(s *slot[E]) bool {
	if w.now-s.movedAt < restTicks {
		return false
	}
	s.moving = false
	for _, v := range w.viewers {
		v.noteRest(s)
	}
	return true
}
