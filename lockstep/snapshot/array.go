package snapshot

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
)

const chunkBytes = 4096

// Array is a [Part] that holds a fixed number of items. It keeps them in chunks
// of up to 4 KiB which the slots share, and copies a chunk when it is first
// written after a save. So saving and loading cost in proportion to what has
// changed, and so does nearly all of a slot's memory.
//
// Chunks are recycled: once the slots are full, writing, saving and loading do
// not allocate.
type Array[T any] struct {
	length   int
	itemSize int
	shift    int // a chunk has 1<<shift items

	live    []*chunk[T]
	slots   []arraySlot[T]
	free    []*chunk[T]
	scratch []byte

	journal []int32 // a ring of the latest places in live that got another chunk
	changes uint64  // how many places have ever been noted there
}

type arraySlot[T any] struct {
	chunks []*chunk[T]
	equal  uint64 // the count of changes when it last equalled live
}

type chunk[T any] struct {
	items  []T
	owners int    // how many places, live or in slots, point here; only a sole owner may write
	sum    uint64 // zero until it is needed
}

// NewArray returns an Array of n zero items. T must be plain, as for [Value].
func NewArray[T any](n int) *Array[T] {
	a := &Array[T]{length: n, itemSize: plainSize[T]()}
	// The encoded size is used because, unlike the size in memory, it is the same
	// on every machine, and the checksum depends on where chunks begin.
	a.shift = bits.Len(uint(max(chunkBytes/max(a.itemSize, 1), 1))) - 1
	a.live = make([]*chunk[T], (n+1<<a.shift-1)>>a.shift)
	a.journal = make([]int32, 1<<bits.Len(uint(len(a.live))))
	zeros := a.newChunk()
	zeros.owners = len(a.live)
	for i := range a.live {
		a.live[i] = zeros
	}
	return a
}

// Len returns the number of items.
func (a *Array[T]) Len() int { return a.length }

// At returns item i.
func (a *Array[T]) At(i int) T {
	a.check(i)
	return a.live[i>>a.shift].items[i&(1<<a.shift-1)]
}

// Set replaces item i.
func (a *Array[T]) Set(i int, item T) { *a.Edit(i) = item }

// Edit returns item i for changing in place. The pointer must not be kept past
// the end of the step.
func (a *Array[T]) Edit(i int) *T {
	a.check(i)
	return &a.own(i >> a.shift)[i&(1<<a.shift-1)]
}

// All yields the items in order. The loop may call Set and Edit.
func (a *Array[T]) All() iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i := range a.length {
			if !yield(i, a.At(i)) {
				return
			}
		}
	}
}

func (a *Array[T]) check(i int) {
	if uint(i) >= uint(a.length) {
		panic(rangeError{i, a.length})
	}
}

type rangeError struct{ index, length int }

func (e rangeError) Error() string {
	return fmt.Sprintf("snapshot: index %d is outside an Array of %d items", e.index, e.length)
}

// own returns the items of a live chunk, having made sure that no slot sees them.
func (a *Array[T]) own(index int) []T {
	c := a.live[index]
	if c.owners > 1 {
		shared := c
		c = a.newChunk()
		copy(c.items, shared.items)
		shared.owners--
		c.owners, a.live[index] = 1, c
		a.note(index)
	}
	c.sum = 0
	return c.items
}

func (a *Array[T]) newChunk() *chunk[T] {
	if len(a.free) == 0 {
		return &chunk[T]{items: make([]T, 1<<a.shift)}
	}
	c := a.free[len(a.free)-1]
	a.free = a.free[:len(a.free)-1]
	return c
}

func (a *Array[T]) note(index int) {
	a.journal[a.changes&uint64(len(a.journal)-1)] = int32(index)
	a.changes++
}

// suspects yields every place in which a slot may differ from live. The loop may
// note one change for each: that overwrites only what it has already been given.
func (a *Array[T]) suspects(s *arraySlot[T]) iter.Seq[int] {
	return func(yield func(int) bool) {
		count, mask := a.changes-s.equal, uint64(len(a.journal)-1)
		forgotten := count > mask
		if forgotten {
			count = uint64(len(a.live))
		}
		for i := range count {
			if !forgotten {
				i = uint64(a.journal[(s.equal+i)&mask])
			}
			if !yield(int(i)) {
				return
			}
		}
	}
}

// point makes a place share c, and recycles the chunk that it had if that was
// the last use.
func (a *Array[T]) point(place **chunk[T], c *chunk[T]) {
	old := *place
	*place = c
	c.owners++
	if old.owners--; old.owners == 0 {
		a.free = append(a.free, old)
	}
}

// SaveSlot keeps the items as they are now.
func (a *Array[T]) SaveSlot(slot int) {
	s := slotOf(&a.slots, slot)
	if s.chunks == nil {
		*s = arraySlot[T]{slices.Clone(a.live), a.changes}
		for _, c := range s.chunks {
			c.owners++
		}
	}
	for index := range a.suspects(s) {
		a.point(&s.chunks[index], a.live[index])
	}
	s.equal = a.changes
}

// LoadSlot puts the items back as they were when the slot was saved.
func (a *Array[T]) LoadSlot(slot int) {
	s := &a.slots[slot]
	for index := range a.suspects(s) {
		if a.live[index] != s.chunks[index] {
			a.point(&a.live[index], s.chunks[index])
			a.note(index)
		}
	}
	s.equal = a.changes
}

// ChecksumSlot sums a slot. It reads only chunks that it has not summed before.
func (a *Array[T]) ChecksumSlot(slot int) uint64 {
	var sum uint64
	for _, c := range a.slots[slot].chunks {
		if c.sum == 0 {
			a.scratch = appendPlain(a.scratch[:0], c.items)
			c.sum = lockstep.Checksum(a.scratch)
		}
		sum = chain(sum, c.sum)
	}
	return sum
}

// AppendSlot appends a slot's items, little-endian and without padding.
func (a *Array[T]) AppendSlot(dst []byte, slot int) []byte {
	for index, c := range a.slots[slot].chunks {
		dst = appendPlain(dst, c.items[:a.used(index)])
	}
	return dst
}

// Load replaces the items with those that AppendSlot wrote.
func (a *Array[T]) Load(state []byte) error {
	if len(state) != a.length*a.itemSize {
		return fmt.Errorf("%w: %d items take %d bytes, not %d", ErrMismatch, a.length, a.length*a.itemSize, len(state))
	}
	for index := range a.live {
		n, err := binary.Decode(state, binary.LittleEndian, a.own(index)[:a.used(index)])
		if err != nil {
			return err
		}
		state = state[n:]
	}
	return nil
}

// used returns how many of a chunk's items are in the array.
func (a *Array[T]) used(index int) int { return min(1<<a.shift, a.length-index<<a.shift) }
