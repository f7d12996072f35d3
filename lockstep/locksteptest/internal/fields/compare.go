// Package fields names the fields in which two live games differ.
//
// General comparison libraries do not suit a game. They walk a shared object again on each
// path to it, so their time grows factorially with the units that point at each other. They
// also trust Equal methods, which tend to leave out the same field as Save does.
package fields

import (
	"bytes"
	"math"
	"reflect"
	"unsafe"
)

// A Difference is a field, and its value in each game.
type Difference struct {
	Path string
	A, B string
	More int // how many other items of the same arrays, slices or maps differ in it too
}

// Compare returns the fields in which a and b differ, with paths that begin with root. It
// skips a field if the end of its path, without indexes, is in ignore.
//
// It visits each object once, and only reads.
func Compare[T any](root string, a, b T, ignore []string) []Difference {
	c := comparer{
		ignore: ignore, metInA: map[object]meeting{}, metInB: map[object]meeting{},
		entered: map[containers]bool{}, listed: map[object]bool{},
	}
	c.compare(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem(), &path{step: root, shape: &shape{name: root}})
	for {
		switch {
		case len(c.pointers) > 0:
			c.follow(pop(&c.pointers))
		case len(c.parts) > 0:
			next := pop(&c.parts)
			c.compare(next.a, next.b, next.at)
		case len(c.keyedByPointer) > 0:
			c.compareByPointer(pop(&c.keyedByPointer))
		default:
			return c.found
		}
	}
}

func pop(queue *[]pair) pair {
	first := (*queue)[0]
	*queue = (*queue)[1:]
	return first
}

type comparer struct {
	ignore []string
	found  []Difference

	// Pointers wait until all that is nearer has been compared, and the parts of package
	// snapshot wait longer. So a field gets the name that the game's own code has for it.
	pointers, parts []pair
	// These maps come last, when it is known which object stands for which.
	keyedByPointer []pair

	metInA, metInB map[object]meeting
	entered        map[containers]bool
	listed         map[object]bool // the fields of a that are in found
}

// A pair is the same place in both games.
type pair struct {
	a, b reflect.Value
	at   *path
}

// An object is a value in memory. It needs its type, since a struct and its first field
// have one address.
type object struct {
	typ     reflect.Type
	address unsafe.Pointer
}

func objectOf(v reflect.Value) object { return object{v.Type(), v.Addr().UnsafePointer()} }

// A meeting is where an object was first seen, and what stood there in the other game.
type meeting struct {
	at      *path
	partner object
}

// containers is a pair of slices or of maps, which can hold themselves.
type containers struct {
	typ    reflect.Type
	a, b   unsafe.Pointer
	length int
}

func (c *comparer) compare(a, b reflect.Value, at *path) {
	switch a.Kind() {
	case reflect.Struct:
		if c.meet(a, b, at) {
			c.compareStructs(a, b, at)
		}
	case reflect.Array:
		if c.meet(a, b, at) {
			c.compareItems(a, b, at)
		}
	case reflect.Slice:
		if a.Len() != b.Len() {
			c.report(at.length(), func() (string, string) { return itoa(a.Len()), itoa(b.Len()) })
		}
		if c.enter(a, b) {
			c.compareItems(a, b, at)
		}
	case reflect.Map:
		if c.enter(a, b) {
			c.compareMaps(a, b, at)
		}
	case reflect.Pointer:
		if a.IsNil() != b.IsNil() {
			c.reportValues(a, b, at)
		} else if a.UnsafePointer() != b.UnsafePointer() {
			c.pointers = append(c.pointers, pair{a.Elem(), b.Elem(), at})
		}
	case reflect.Interface:
		c.compareInterfaces(a, b, at)
	default:
		if !sameLeaf(a, b) {
			c.reportValues(a, b, at)
		}
	}
}

// maxMeetings is how many objects are noted in case a pointer leads to them. Beyond that,
// only those are noted that a pointer has led to.
const maxMeetings = 1 << 18

// meet reports whether a struct or an array has yet to be compared with b.
func (c *comparer) meet(a, b reflect.Value, at *path) bool {
	if !a.CanAddr() || !b.CanAddr() || len(c.metInA) >= maxMeetings {
		return true
	}
	news := c.metInA[objectOf(a)].partner != objectOf(b)
	c.note(objectOf(a), objectOf(b), at)
	return news
}

func (c *comparer) note(a, b object, at *path) {
	if _, met := c.metInA[a]; !met {
		c.metInA[a] = meeting{at, b}
	}
	if _, met := c.metInB[b]; !met {
		c.metInB[b] = meeting{at, a}
	}
}

func (c *comparer) enter(a, b reflect.Value) bool {
	key := containers{a.Type(), a.UnsafePointer(), b.UnsafePointer(), min(a.Len(), b.Len())}
	news := key.a != key.b && !c.entered[key]
	c.entered[key] = true
	return news
}

// follow compares what two pointers lead to. They differ in themselves if one leads to an
// object that has been met, and the other does not lead to its partner.
func (c *comparer) follow(p pair) {
	a, b := objectOf(p.a), objectOf(p.b)
	inA, metA := c.metInA[a]
	inB, metB := c.metInB[b]
	if inA.partner == b || inB.partner == a || p.a.Type().Size() == 0 {
		return
	}
	if metA || metB {
		c.report(p.at, func() (string, string) { return inA.at.asTarget(), inB.at.asTarget() })
	}
	if metA && metB {
		return
	}
	c.compare(p.a, p.b, p.at)
	c.note(a, b, p.at)
}

func (c *comparer) compareStructs(a, b reflect.Value, at *path) {
	for _, open := range []func(reflect.Value) (reflect.Value, bool){partState, sharedContents} {
		inA, okA := open(a)
		if inB, okB := open(b); okA && okB {
			c.compare(inA, inB, at)
			return
		}
	}
	for i := range a.NumField() {
		if field := at.field(a.Type(), i, c.ignore); !field.shape.ignored {
			c.compare(a.Field(i), b.Field(i), field)
		}
	}
}

// bulkItems is the length from which equal items are passed over by their bytes. They
// are then not met, so a pointer to one is compared by its contents alone.
const bulkItems = 1 << 14

func (c *comparer) compareItems(a, b reflect.Value, at *path) {
	n := min(a.Len(), b.Len())
	for i := range n {
		itemA, itemB := a.Index(i), b.Index(i)
		if n < bulkItems || !sameBytes(itemA, itemB) {
			c.compare(itemA, itemB, at.item(i))
		}
	}
}

func (c *comparer) compareInterfaces(a, b reflect.Value, at *path) {
	switch {
	case a.IsNil() && b.IsNil():
	case a.IsNil() || b.IsNil() || a.Elem().Type() != b.Elem().Type():
		c.reportValues(a, b, at)
	case a.Type().PkgPath() == snapshotPackage:
		c.parts = append(c.parts, pair{a.Elem(), b.Elem(), at})
	default:
		c.compare(a.Elem(), b.Elem(), at)
	}
}

// sameLeaf compares floats by their bits, as a checksum does. What a function has
// captured and what waits in a channel are out of sight.
func sameLeaf(a, b reflect.Value) bool {
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	switch {
	case a.CanFloat():
		return sameBits(a.Float(), b.Float())
	case a.CanComplex():
		return sameBits(real(a.Complex()), real(b.Complex())) && sameBits(imag(a.Complex()), imag(b.Complex()))
	case a.Kind() == reflect.Func, a.Kind() == reflect.Chan, a.Kind() == reflect.UnsafePointer:
		return describe(a) == describe(b)
	}
	return a.Equal(b)
}

func sameBytes(a, b reflect.Value) bool {
	memory := func(v reflect.Value) []byte { return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size()) }
	return a.CanAddr() && b.CanAddr() && bytes.Equal(memory(a), memory(b))
}

func (c *comparer) reportValues(a, b reflect.Value, at *path) {
	if a.CanAddr() {
		if c.listed[objectOf(a)] {
			return
		}
		if at.shape.listedAs == 0 {
			c.listed[objectOf(a)] = true
		}
	}
	c.report(at, func() (string, string) { return describePair(a, b) })
}

// report lists the first difference of each shape of path, and counts the others.
func (c *comparer) report(at *path, values func() (a, b string)) {
	if at.shape.listedAs > 0 {
		c.found[at.shape.listedAs-1].More++
		return
	}
	a, b := values()
	c.found = append(c.found, Difference{Path: at.String(), A: a, B: b})
	at.shape.listedAs = len(c.found)
}
