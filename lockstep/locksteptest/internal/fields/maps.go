package fields

import (
	"cmp"
	"reflect"
	"slices"
)

type entry struct {
	name       string // of the key
	key, value reflect.Value
}

// compareMaps pairs entries by key. A key that holds a pointer or a NaN equals none in the
// other game, so those are paired by how they read.
func (c *comparer) compareMaps(a, b reflect.Value, at *path) {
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
