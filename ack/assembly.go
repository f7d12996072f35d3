package ack

import (
	"math/bits"
	"slices"
)

// An inbox keeps spareAssemblies finished ones for reuse, unless they were for
// messages larger than the pool keeps.
const (
	spareAssemblies = 16
	spareWords      = smallestBuffer << (bufferClasses - 1) / 64
)

// An assembly is a message of which only fragments have arrived. Fragments may
// overlap, since a resend is cut to the payload limit of its own moment.
type assembly struct {
	message entry // its data has the full size
	// A bit for each byte costs an eighth more memory than a list of stretches, but
	// no order of arrival can make it slow.
	have  []uint64
	lacks int // bytes
}

func (a *assembly) add(e *entry) error {
	m := &a.message
	if e.size() != len(m.data) || e.channel != m.channel ||
		e.delivery != m.delivery || e.sequence != m.sequence {
		return violation("fragments of one message disagree")
	}
	copy(m.data[e.offset:], e.data)
	for at, end := e.offset, e.offset+len(e.data); at < end; {
		count := min(64-at%64, end-at)
		mask := (uint64(1)<<count - 1) << (at % 64)
		a.lacks -= bits.OnesCount64(mask &^ a.have[at/64])
		a.have[at/64] |= mask
		at += count
	}
	return nil
}

func (in *inbox) newAssembly(first *entry) *assembly {
	var a *assembly
	if n := len(in.spare); n > 0 {
		a, in.spare = in.spare[n-1], in.spare[:n-1]
	} else {
		a = new(assembly)
	}
	a.message = *first
	a.message.data = in.pool.buffer(first.total)
	words := (first.total + 63) / 64
	a.have, a.lacks = slices.Grow(a.have, words)[:words], first.total
	clear(a.have)
	return a
}

func (in *inbox) freeAssembly(a *assembly) {
	in.pool.recycle(a.message.data)
	*a = assembly{have: a.have[:0]}
	if len(in.spare) < spareAssemblies && cap(a.have) <= spareWords {
		in.spare = append(in.spare, a)
	}
}

// assembleReliable adds e to a, which is nil for a message's first fragment.
func (in *inbox) assembleReliable(a *assembly, e *entry, r Receiver) error {
	if a == nil {
		a = in.newAssembly(e)
		in.missing[e.id] = a
	}
	if err := a.add(e); err != nil || a.lacks > 0 {
		return err
	}
	delete(in.missing, e.id)
	defer in.freeAssembly(a)
	return in.arrive(&a.message, r)
}

// assembleUnreliable gives a slot to the latest message that wants it. These
// fragments are never sent twice, so no message can be completed twice.
func (in *inbox) assembleUnreliable(e *entry, r Receiver) error {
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
	if err := a.add(e); err != nil || a.lacks > 0 {
		return err
	}
	*slot = nil
	in.deliverUnreliable(&a.message, r)
	in.freeAssembly(a)
	return nil
}
