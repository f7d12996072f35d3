package fields

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"
)

type entry struct {
	name       string // of the key
	key, value reflect.Value
}

// compareMaps pairs entries by key. A key with a pointer or a NaN inside equals none in the
// other game, so those are paired by how they read.
func (c *comparer) compareMaps(a, b reflect.Value, at *path) {
	if a.Type().Key().Kind() == reflect.Pointer {
		c.keyedByPointer = append(c.keyedByPointer, pair{a, b, at})
		return
	}
	unpaired := map[string][]entry{}
	inB := entriesOf(b)
	for _, e := range inB {
		if !a.MapIndex(e.key).IsValid() {
			unpaired[e.name] = append(unpaired[e.name], e)
		}
	}
	for _, e := range entriesOf(a) {
		other := b.MapIndex(e.key)
		if alike := unpaired[e.name]; !other.IsValid() && len(alike) > 0 {
			other = alike[0].value
			unpaired[e.name] = alike[1:]
		}
		if other.IsValid() {
			c.compare(e.value, other, at.key(e.name))
		} else {
			c.report(at.key(e.name), func() (string, string) { return shorten(describe(e.value)), "absent" })
		}
	}
	for _, e := range inB {
		for _, left := range unpaired[e.name] {
			c.report(at.key(e.name), func() (string, string) { return "absent", shorten(describe(left.value)) })
		}
		delete(unpaired, e.name)
	}
}

// compareByPointer is compareMaps for keys that are pointers, as in a set of units. An object
// that has been met is paired with its partner. The others are paired in the order of how they
// read, and compared themselves.
func (c *comparer) compareByPointer(maps pair) {
	inB := entriesOf(maps.b)
	unpaired := map[unsafe.Pointer]entry{}
	for _, e := range inB {
		unpaired[e.key.UnsafePointer()] = e
	}
	var strangers []entry
	for _, e := range entriesOf(maps.a) {
		partner := e.key.UnsafePointer() // if both games share the object
		if met, ok := c.metInA[object{e.key.Type().Elem(), partner}]; ok {
			e.name = "&" + met.at.String()
			partner = met.partner.address
		}
		if other, ok := unpaired[partner]; ok {
			delete(unpaired, partner)
			c.compare(e.value, other.value, maps.at.key(e.name))
		} else {
			strangers = append(strangers, e)
		}
	}
	for _, other := range inB {
		if _, ok := unpaired[other.key.UnsafePointer()]; !ok {
			continue
		}
		if len(strangers) == 0 {
			c.report(maps.at.key(other.name), func() (string, string) { return "absent", shorten(describe(other.value)) })
			continue
		}
		e := strangers[0]
		strangers = strangers[1:]
		c.compare(e.key, other.key, maps.at.key("a key"))
		c.compare(e.value, other.value, maps.at.key(e.name))
	}
	for _, e := range strangers {
		c.report(maps.at.key(e.name), func() (string, string) { return shorten(describe(e.value)), "absent" })
	}
}

// entriesOf returns a map's entries in an order that is the same on every run.
func entriesOf(m reflect.Value) []entry {
	entries := make([]entry, 0, m.Len())
	for key, value := range m.Seq2() {
		entries = append(entries, entry{describe(key), key, value})
	}
	slices.SortFunc(entries, func(x, y entry) int {
		if x.name == y.name {
			return cmp.Compare(describe(x.value), describe(y.value))
		}
		return cmp.Or(cmp.Compare(len(x.name), len(y.name)), cmp.Compare(x.name, y.name)) // 9 before 10
	})
	return entries
}
