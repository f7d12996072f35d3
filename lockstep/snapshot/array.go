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
// written after a save. So saving, loading and summing cost in proportion to
// what has changed, and so does nearly all of a slot's memory.
//
// Chunks are recycled: once the slots are full, writing, saving and loading do
// not allocate.
type Array[T any] struct {
	length   int
	itemSize int
	shift    int // a chunk has 1<<shift items

	pool    pool[T]
	live    []chunk
	slots   []arraySlot
	journal journal

	sum     uint64   // of the version that was last summed
	terms   []uint64 // what each place adds to it
	summed  version
	scratch []byte

	items func() []T `locksteptest:"state"` // the test kit compares these, and not the chunks
}

type arraySlot struct {
	chunks  []chunk
	version version
}

// NewArray returns an Array of n zero items. It panics if n is negative, or if T
// is not plain, as for [Value].
func NewArray[T any](n int) *Array[T] {
	if n < 0 {
		panic(fmt.Sprintf("snapshot: an Array cannot have %d items", n))
	}
	a := &Array[T]{length: n, itemSize: plainSize[T]()}
	// The encoded size is used because, unlike the size in memory, it is the same
	// on every machine, and the checksum depends on where chunks begin.
	a.shift = bits.Len(uint(max(chunkBytes/max(a.itemSize, 1), 1))) - 1
	places := (n-1)>>a.shift + 1
	a.live = make([]chunk, places)
	a.terms = make([]uint64, places)
	a.journal = newJournal(places)

	a.items = a.copyItems
	a.pool.size = 1 << a.shift
	zeros := a.pool.take()
	a.pool.owners[zeros] += int32(places) // one too many, so that even a last user copies it and is noted
	for place := range a.live {
		a.live[place] = zeros
		a.resum(place, zeros)
	}
	return a
}

// Len returns the number of items.
func (a *Array[T]) Len() int { return a.length }

// At returns item i. Like Set and Edit, it panics if there is none.
func (a *Array[T]) At(i int) T {
	a.check(i)
	return a.pool.items[a.live[i>>a.shift]][i&(1<<a.shift-1)]
}

// Set replaces item i.
func (a *Array[T]) Set(i int, item T) { *a.Edit(i) = item }

// Edit returns item i for changing in place. The pointer is valid until the
// next SaveSlot, LoadSlot or Load, so do not keep it past the end of the step.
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

func (a *Array[T]) copyItems() []T {
	items := make([]T, 0, a.length)
	for place, c := range a.live {
		items = append(items, a.pool.items[c][:a.used(place)]...)
	}
	return items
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
func (a *Array[T]) own(place int) []T {
	c := a.live[place]
	if a.pool.owners[c] > 1 {
		c = a.pool.split(c)
		a.live[place] = c
		a.journal.note(place)
	}
	a.pool.sums[c] = 0
	return a.pool.items[c]
}

// SaveSlot keeps the items as they are now.
func (a *Array[T]) SaveSlot(slot int) {
	s := slotOf(&a.slots, slot)
	if s.chunks == nil {
		*s = arraySlot{slices.Clone(a.live), a.journal.now}
		for _, c := range s.chunks {
			a.pool.owners[c]++
		}
	}
	for place := range a.journal.between(s.version, a.journal.now) {
		a.pool.share(&s.chunks[place], a.live[place])
	}
	s.version = a.journal.now
}

// LoadSlot puts the items back as they were when the slot was saved.
func (a *Array[T]) LoadSlot(slot int) {
	s := &a.slots[slot]
	for place := range a.journal.between(s.version, a.journal.now) {
		if a.live[place] != s.chunks[place] {
			a.pool.share(&a.live[place], s.chunks[place])
			a.journal.note(place)
		}
	}
	s.version = a.journal.now
}

// ChecksumSlot sums a slot. It reads only chunks that it has not summed before.
func (a *Array[T]) ChecksumSlot(slot int) uint64 {
	s := &a.slots[slot]
	for place := range a.journal.between(a.summed, s.version) {
		a.resum(place, s.chunks[place])
	}
	a.summed = s.version
	return a.sum
}

// resum brings one place's share of the checksum up to date.
func (a *Array[T]) resum(place int, c chunk) {
	if a.pool.sums[c] == 0 {
		a.scratch = appendPlain(a.scratch[:0], a.pool.items[c])
		a.pool.sums[c] = lockstep.Checksum(a.scratch)
	}
	term := chain(chain(0, uint64(place)), a.pool.sums[c])
	a.sum += term - a.terms[place]
	a.terms[place] = term
}

// AppendSlot appends a slot's items, little-endian and without padding.
func (a *Array[T]) AppendSlot(dst []byte, slot int) []byte {
	dst = slices.Grow(dst, a.length*a.itemSize)
	for place, c := range a.slots[slot].chunks {
		dst = appendPlain(dst, a.pool.items[c][:a.used(place)])
	}
	return dst
}

// Load replaces the items with those that AppendSlot wrote.
func (a *Array[T]) Load(state []byte) error {
	if len(state) != a.length*a.itemSize {
		return fmt.Errorf("%w: %d items take %d bytes, not %d", ErrMismatch, a.length, a.length*a.itemSize, len(state))
	}
	for place := range a.live {
		n, err := binary.Decode(state, binary.LittleEndian, a.own(place)[:a.used(place)])
		if err != nil {
			return err
		}
		state = state[n:]
	}
	return nil
}

// used returns how many of the items at a place are in the array.
func (a *Array[T]) used(place int) int { return min(1<<a.shift, a.length-place<<a.shift) }
