package ack

import (
	"slices"
	"sort"
)

// A span is the numbers from lo up to, and without, hi.
type span struct{ lo, hi uint64 }

// A rangeSet is a set of numbers, as ascending spans that do not touch. Its
// size follows the number of gaps, not the distance between its members.
type rangeSet []span

// add puts a non-empty span in the set.
func (s *rangeSet) add(lo, hi uint64) {
	set := *s
	if n := len(set); n > 0 && set[n-1].hi == lo {
		set[n-1].hi = hi
		return
	}
	first := sort.Search(len(set), func(i int) bool { return set[i].hi >= lo })
	end := first
	for ; end < len(set) && set[end].lo <= hi; end++ {
		lo, hi = min(lo, set[end].lo), max(hi, set[end].hi)
	}
	*s = slices.Replace(set, first, end, span{lo, hi})
}

// covers reports whether every number from lo up to hi is in the set.
func (s rangeSet) covers(lo, hi uint64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].hi >= hi })
	return i < len(s) && s[i].lo <= lo
}
