package snapshot

import (
	"iter"
	"math/bits"
)

// A journal remembers the latest places in an Array that got another chunk, so that
// two versions of it can be told apart without visiting every place.
type journal struct {
	places int
	ring   []int32
	now    version
}

// A version counts the changes to an Array up to some time.
type version uint64

func newJournal(places int) journal {
	return journal{places: places, ring: make([]int32, 1<<bits.Len(uint(places)))}
}

func (j *journal) note(place int) {
	j.ring[j.now&version(len(j.ring)-1)] = int32(place)
	j.now++
}

// between yields every place in which two versions may differ. The loop may note one
// change for each: that overwrites only what it has already been given.
func (j *journal) between(a, b version) iter.Seq[int] {
	return func(yield func(int) bool) {
		from, to, mask := min(a, b), max(a, b), version(len(j.ring)-1)
		forgotten := j.now-from > mask
		if forgotten {
			from, to = 0, version(j.places)
		}
		for at := from; at < to; at++ {
			place := int(at)
			if !forgotten {
				place = int(j.ring[at&mask])
			}
			if !yield(place) {
				return
			}
		}
	}
}
