package fields

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxSteps is how many steps of a path are shown, since a linked list has no end of them.
const maxSteps = 16

// A path leads from the game to one value.
type path struct {
	parent *path
	step   string // as it is written, or empty for an index
	index  int
	shape  *shape
}

// A shape is a path without its indexes and keys, and without going round the same
// field twice. The differences of one shape are listed as one.
type shape struct {
	parent   *shape
	field    fieldOf
	step     string
	name     string // the whole of it
	ignored  bool
	children map[fieldOf]*shape
	listedAs int // its place among the differences, from 1
}

type fieldOf struct {
	owner reflect.Type
	index int
}

// lengthField stands for the length of a slice.
var lengthField = fieldOf{index: -1}

func (p *path) item(index int) *path { return &path{parent: p, index: index, shape: p.shape} }

func (p *path) key(text string) *path {
	return &path{parent: p, step: "[" + shorten(text) + "]", shape: p.shape}
}

func (p *path) field(owner reflect.Type, index int, ignore []string) *path {
	s := p.shape.child(fieldOf{owner, index}, ignore)
	return &path{parent: p, step: s.step, shape: s}
}

func (p *path) length() *path {
	return &path{step: "len(" + p.String() + ")", shape: p.shape.child(lengthField, nil)}
}

func (s *shape) child(field fieldOf, ignore []string) *shape {
	if s.children[field] == nil {
		if s.children == nil {
			s.children = map[fieldOf]*shape{}
		}
		s.children[field] = s.extend(field, ignore)
	}
	return s.children[field]
}

func (s *shape) extend(field fieldOf, ignore []string) *shape {
	if field == lengthField {
		return new(shape)
	}
	for earlier := s; earlier != nil; earlier = earlier.parent {
		if earlier.field == field {
			return earlier
		}
	}
	step := "." + field.owner.Field(field.index).Name
	name := s.name + step
	ignored := step == "._" || slices.ContainsFunc(ignore, func(end string) bool { return strings.HasSuffix("."+name, "."+end) })
	return &shape{parent: s, field: field, step: step, name: name, ignored: ignored}
}

func (p *path) String() string {
	var steps []string
	for ; p != nil; p = p.parent {
		if p.step == "" {
			steps = append(steps, "["+itoa(p.index)+"]")
		} else {
			steps = append(steps, p.step)
		}
	}
	slices.Reverse(steps)
	if len(steps) > maxSteps {
		steps = slices.Replace(steps, maxSteps/2, len(steps)-maxSteps/2, ".("+itoa(len(steps)-maxSteps)+" more)")
	}
	return strings.Join(steps, "")
}

// asTarget describes a pointer to the object at p, which is nil if it has no other path.
func (p *path) asTarget() string {
	if p == nil {
		return "a pointer to an object of its own"
	}
	return "a pointer to " + p.String()
}

func itoa(n int) string { return strconv.Itoa(n) }
