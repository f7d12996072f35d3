package ack

// spareAssemblies is how many finished assemblies an inbox keeps for reuse.
const spareAssemblies = 16

// An assembly is a message of which only fragments have arrived. Fragments may
// overlap, since a resend is cut to the payload limit of its own moment.
type assembly struct {
	message entry // its data has the full size
	have    rangeSet
}

func (a *assembly) add(e *entry) error {
	m := &a.message
	if max(e.total, len(e.data)) != len(m.data) || e.channel != m.channel ||
		e.delivery != m.delivery || e.sequence != m.sequence {
		return violation("fragments of one message disagree")
	}
	copy(m.data[e.offset:], e.data)
	a.have.add(uint64(e.offset), uint64(e.offset+len(e.data)))
	return nil
}

func (a *assembly) whole() bool { return a.have.covers(0, uint64(len(a.message.data))) }

func (in *inbox) newAssembly(first *entry) *assembly {
	var a *assembly
	if n := len(in.spare); n > 0 {
		a, in.spare = in.spare[n-1], in.spare[:n-1]
	} else {
		a = new(assembly)
	}
	a.message = *first
	a.message.data = in.pool.buffer(first.total)
	return a
}

func (in *inbox) freeAssembly(a *assembly) {
	in.pool.recycle(a.message.data)
	*a = assembly{have: a.have[:0]}
	if len(in.spare) < spareAssemblies {
		in.spare = append(in.spare, a)
	}
}

// assembleReliable reserves a message's whole size with its first fragment, so
// that whatever was begun can be finished.
func (in *inbox) assembleReliable(e *entry, r Receiver) error {
	a := in.partial[e.id]
	if a == nil {
		if err := in.grant.take(costOf(e.total)); err != nil {
			return err
		}
		a = in.newAssembly(e)
		in.partial[e.id] = a
	}
	in.spans -= len(a.have)
	if err := a.add(e); err != nil {
		return err
	}
	if !a.whole() {
		if in.spans += len(a.have); in.spans > maxFragmentSpans || len(in.partial) > maxOpen {
			return violation("too many fragments are missing")
		}
		return nil
	}
	delete(in.partial, e.id)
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
	if err := a.add(e); err != nil || !a.whole() {
		return err
	}
	*slot = nil
	in.deliverUnreliable(&a.message, r)
	in.freeAssembly(a)
	return nil
}
