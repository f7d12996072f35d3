package entity

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	defaultMaxEntities = 1 << 16
	mostEntities       = 1 << 24
)

// A Component encodes some fields of an entity, which then travel together. It is sent
// when its encoding changes, so rounding in Append saves traffic.
type Component[E any] struct {
	// Size, if set, is the length of every encoding, and Decode is given no other. Without
	// it the length travels too, and may be zero for an entity that lacks the component.
	Size int
	// Append appends the component's fields of e to dst, and keeps neither.
	Append func(dst []byte, e *E) []byte
	// Decode overwrites those fields, and no others, from src, which it must not keep.
	// src comes from the network: Decode must return an error, not panic, if it is bad.
	// It is first tried on a scratch entity, so it must have no other effects.
	Decode func(e *E, src []byte) error
	// OwnerOnly hides one of Schema.Components from every client whose ViewerConfig.Owns returns
	// false for the entity. Those clients are sent the component of a zero E instead, so Append
	// and Decode must work on a zero E.
	OwnerOnly bool
}

// A Schema describes the game's entity type E. Host and client must agree on everything
// but the hooks. Fields of E that no component covers stay local to each side.
type Schema[E any] struct {
	// Motion is what changes nearly every tick, such as position and velocity, in up to
	// 512 bytes. It is optional.
	Motion Component[E]
	// Components are what changes now and then, such as health or a name. There may be
	// 63, and an entity's whole encoding may take 32 KiB.
	Components []Component[E]
	// Templates lists the kinds of entity, each with a hook that fills in its local
	// fields, or nil. The hook runs once for each entity that appears on a side, after
	// the shared fields are set and before the entity can be looked up.
	Templates map[Template]func(id ID, e *E)
	// OnRemove, if set, is called once an entity can no longer be looked up, with the last
	// state that this side knew. e is recycled afterwards.
	OnRemove func(id ID, e *E, why Reason)
	// MaxEntities bounds the entities alive at once, and with them a replica's memory.
	// Zero means 65,536, and the most is 16,777,216.
	MaxEntities int
}

// A coder is a checked Schema.
type coder[E any] struct {
	schema  Schema[E]
	parts   []Component[E]
	layout  layout
	all     partSet
	secrets secrets
	part    []byte // scratch
}

func newCodec[E any](s Schema[E]) (coder[E], error) {
	s.MaxEntities = cmp.Or(s.MaxEntities, defaultMaxEntities)
	s.Templates = maps.Clone(s.Templates)
	var problem string
	switch {
	case s.MaxEntities < 0 || s.MaxEntities > mostEntities:
		problem = fmt.Sprintf("MaxEntities is %d, use 1 to %d", s.MaxEntities, mostEntities)
	case len(s.Components) > maxComponents:
		problem = fmt.Sprintf("%d components, merge them into at most %d", len(s.Components), maxComponents)
	case len(s.Templates) == 0:
		problem = "Templates is empty, list each kind of entity, with a nil hook if it needs none"
	}
	parts := append([]Component[E]{s.Motion}, s.Components...)
	sizes := make(layout, len(parts))
	for i, part := range parts {
		sizes[i] = cmp.Or(part.Size, varies)
		switch {
		case i == 0 && part.Append == nil && part.Decode == nil:
			parts[i], sizes[i] = nothing[E](), 0
		case part.Append == nil || part.Decode == nil:
			problem = partName(i) + " needs both Append and Decode"
		case i == 0 && part.OwnerOnly:
			problem = "Motion cannot be OwnerOnly, hide the entity with a Filter instead"
		case part.Size < 0:
			problem = partName(i) + " has a negative Size"
		}
	}
	if problem != "" {
		return coder[E]{}, fmt.Errorf("entity: %w: %s", lockstep.ErrInvalidConfig, problem)
	}
	hidden, err := newSecrets(parts, sizes)
	return coder[E]{schema: s, parts: parts, layout: sizes, all: 1<<len(parts) - 1, secrets: hidden}, err
}

func nothing[E any]() Component[E] {
	return Component[E]{
		Append: func(dst []byte, _ *E) []byte { return dst },
		Decode: func(*E, []byte) error { return nil },
	}
}

func partName(i int) string {
	if i == 0 {
		return "Motion"
	}
	return fmt.Sprintf("Components[%d]", i-1)
}

func (c *coder[E]) checkTemplate(t Template) error {
	if _, ok := c.schema.Templates[t]; !ok {
		return fmt.Errorf("%w: template %d is unknown, list it in Schema.Templates on both sides", lockstep.ErrInvalidConfig, t)
	}
	return nil
}

func (c *coder[E]) runTemplate(t Template, id ID, e *E) {
	if hook := c.schema.Templates[t]; hook != nil {
		hook(id, e)
	}
}

func (c *coder[E]) runOnRemove(id ID, e *E, why Reason) {
	if c.schema.OnRemove != nil {
		c.schema.OnRemove(id, e, why)
	}
}

// encode appends every part of e.
func (c *coder[E]) encode(dst []byte, e *E) ([]byte, error) {
	start := len(dst)
	for i, part := range c.parts {
		c.part = part.Append(c.part[:0], e)
		if size := c.layout[i]; size != varies && size != len(c.part) {
			return dst, fmt.Errorf("%w: %s appended %d bytes, but its Size is %d", lockstep.ErrInvalidConfig, partName(i), len(c.part), size)
		}
		if i == 0 && len(c.part) > maxMotionSize {
			return dst, fmt.Errorf("%w: Motion takes %d bytes, over %d; move some of it to a component",
				lockstep.ErrTooLarge, len(c.part), maxMotionSize)
		}
		dst = c.layout.appendPart(dst, i, c.part)
		if size := len(dst) - start + c.secrets.growth; size > maxSize {
			return dst, fmt.Errorf("%w: %s takes the entity to %d bytes, over %d; split it into several",
				lockstep.ErrTooLarge, partName(i), size, maxSize)
		}
	}
	return dst, nil
}

// decode reads the parts in present, and sets those that are also in wanted.
func (c *coder[E]) decode(e *E, encoded []byte, present, wanted partSet) error {
	r := codec.NewReader(encoded)
	for i, part := range c.parts {
		if present&(1<<i) == 0 {
			continue
		}
		if src := c.layout.readPart(&r, i); wanted&(1<<i) != 0 && r.Err() == nil {
			if err := part.Decode(e, src); err != nil {
				return fmt.Errorf("%s: %w", partName(i), err)
			}
		}
	}
	if !r.Done() {
		return errShape
	}
	return nil
}
