package ack

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// A message gets its whole buffer once one part in earnedPart of it has arrived.
	// So memory follows what was sent, and not what a fragment announces.
	earnedPart = 8
	// An inbox keeps spareAssemblies finished ones for reuse, unless they were for
	// messages larger than the pool keeps.
	spareAssemblies = 16
	spareSize       = smallestBuffer << (bufferClasses - 1)
)

// An assembly is a message of which only fragments have arrived. Fragments may
// overlap, since a resend is cut to the payload limit of its own moment.
type assembly struct {
	message entry // its data is nil until it has earned its buffer
	size    int
	early   []byte // until then: the offset, length and bytes of each fragment
	// A bit for each byte costs an eighth more memory than a list of stretches, but
	// no order of arrival can make it slow.
	have  []uint64
	lacks int // bytes
}

// memory returns what the assembly holds, apart from the pool's buffer.
func (a *assembly) memory() int { return cap(a.early) + 8*cap(a.have) }

func (a *assembly) add(e *entry, p *pool) error {
	m := &a.message
	if e.size() != a.size || e.channel != m.channel ||
		e.delivery != m.delivery || e.sequence != m.sequence {
		return violation("fragments of one message disagree")
	}
	if m.data == nil && len(a.early)+len(e.data) < a.size/earnedPart {
		a.early = binary.AppendUvarint(a.early, uint64(e.offset))
		a.early = binary.AppendUvarint(a.early, uint64(len(e.data)))
		a.early = append(a.early, e.data...)
		return nil
	}
	if m.data == nil {
		a.allocate(p)
	}
	a.place(e.offset, e.data)
	return nil
}

// allocate gives the message its buffer, and moves the early fragments there.
func (a *assembly) allocate(p *pool) {
	a.message.data = p.buffer(a.size)
	words := (a.size + 63) / 64
	a.have = slices.Grow(a.have, words)[:words]
	clear(a.have)
	for in := (cursor{rest: a.early}); len(in.rest) > 0; {
		offset, length := in.uvarint(), in.uvarint()
		a.place(int(offset), in.rest[:length])
		in.rest = in.rest[length:]
	}
	a.early = a.early[:0]
	if a.size > spareSize {
		a.early = nil
	}
}

func (a *assembly) place(offset int, data []byte) {
	copy(a.message.data[offset:], data)
	for at, end := offset, offset+len(data); at < end; {
		count := min(64-at%64, end-at)
		mask := (uint64(1)<<count - 1) << (at % 64)
		a.lacks -= bits.OnesCount64(mask &^ a.have[at/64])
		a.have[at/64] |= mask
		at += count
	}
}

func (in *inbox) newAssembly(first *entry) *assembly {
	var a *assembly
	if n := len(in.spare); n > 0 {
		a, in.spare = in.spare[n-1], in.spare[:n-1]
	} else {
		a = new(assembly)
	}
	a.message = *first
	a.message.data = nil
	a.size = first.total
	a.lacks = first.total
	return a
}

func (in *inbox) addFragment(a *assembly, e *entry) error {
	before := a.memory()
	err := a.add(e, in.pool)
	in.assemblyBytes += a.memory() - before
	return err
}

func (in *inbox) freeAssembly(a *assembly) {
	if a.message.data != nil {
		in.pool.recycle(a.message.data)
	}
	if len(in.spare) == spareAssemblies || a.size > spareSize {
		in.assemblyBytes -= a.memory()
		return
	}
	*a = assembly{early: a.early[:0], have: a.have[:0]}
	in.spare = append(in.spare, a)
}

// assembleReliable adds e to a, which is nil for a message's first fragment.
func (in *inbox) assembleReliable(a *assembly, e *entry, r Receiver) error {
	if a == nil {
		a = in.newAssembly(e)
		in.missing[e.id] = a
	}
	if err := in.addFragment(a, e); err != nil || a.lacks > 0 {
		return err
	}
	delete(in.missing, e.id)
	defer in.freeAssembly(a)
	return in.arrive(&a.message, r)
}

// assembleUnreliable gives a slot to the latest message that wants it. These
// fragments are never sent twice, so no message can be completed twice.
func (in *inbox) assembleUnreliable(e *entry, r Receiver) error {
	if in.loose == nil {
		in.loose = new([looseSlots]*assembly)
	}
	slot := &in.loose[e.id%looseSlots]
	if a := *slot; a != nil && a.message.id != e.id {
		if a.message.id > e.id {
			return nil
		}
		in.freeAssembly(a)
		*slot = nil
	}
	if *slot == nil {
		*slot = in.newAssembly(e)
	}
	a := *slot
	if err := in.addFragment(a, e); err != nil || a.lacks > 0 {
		return err
	}
	*slot = nil
	in.deliverUnreliable(&a.message, r)
	in.freeAssembly(a)
	return nil
}
