package entity

import (
	"fmt"
	"iter"

	"github.com/stepwire/stepwire/lockstep"
)

// A World holds the host's entities. A pointer to an entity is valid until it is removed.
type World[E any] struct {
	coder         coder[E]
	slots         []*slot[E]
	free          []uint32 // slots to reuse
	edited        []*slot[E]
	moving        []*slot[E] // their motion changed less than restTicks ago
	alive         int
	viewers       []*Viewer[E]
	recorders     []func(lockstep.Tick) // of each History
	now, previous stamp                 // of the last two publications
	scratch       []byte
}

// A slot is home to one entity after another.
type slot[E any] struct {
	id     ID // of its latest occupant
	alive  bool
	edited bool
	// broken says that the entity could not be encoded when it was last edited. encoded is then
	// older than what Filter is shown, and so must not be sent.
	broken   bool
	course   course
	template Template
	encoded  []byte // as last published
	entity   E
}

func (s *slot[E]) nextID() ID { return makeID(s.id.index(), s.id.generation()+1) }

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
	s, err := w.reserve(template)
	if err != nil {
		return 0, err
	}
	id, err := w.fill(s, e)
	if err != nil {
		w.vacate(s)
	}
	return id, err
}

// reserve takes a slot for an entity. The caller must fill or vacate the slot.
func (w *World[E]) reserve(template Template) (*slot[E], error) {
	if err := w.coder.checkTemplate(template); err != nil {
		return nil, fmt.Errorf("entity: %w", err)
	}
	s := w.vacantSlot()
	if s == nil {
		return nil, fmt.Errorf("entity: %w at %d entities: raise Schema.MaxEntities on both sides", ErrFull, w.coder.schema.MaxEntities)
	}
	s.template = template
	return s, nil
}

func (w *World[E]) fill(s *slot[E], e E) (ID, error) {
	s.entity = e
	var err error
	s.encoded, err = w.coder.encode(s.encoded[:0], &s.entity)
	if err != nil {
		return 0, fmt.Errorf("entity: %w", err)
	}
	s.id = s.nextID()
	w.coder.runTemplate(s.template, s.id, &s.entity)
	s.alive = true
	s.broken = false
	s.course.born = true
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

// Teleport is Edit for an entity whose motion is about to jump. It is then neither drawn nor
// hit on its way between the two places.
func (w *World[E]) Teleport(id ID) *E {
	if s := w.find(id); s != nil {
		s.course.jumping = true
	}
	return w.Edit(id)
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
