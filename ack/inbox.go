package ack

import "fmt"

const (
	// maxOpen is how many reliable messages may be partly or wholly sent, and not
	// yet acked. It bounds the ids that the receiver is missing.
	maxOpen = 4096
	// looseSlots is how many unreliable messages can be in reassembly at once.
	looseSlots = 8
)

// An inbox turns entries into deliveries.
type inbox struct {
	pool       *pool
	grant      grant
	maxMessage int

	// Every reliable message below idEnd has arrived, but for those in missing:
	// each is nil until its first fragment comes.
	idEnd   uint64
	missing map[uint64]*assembly

	spare     []*assembly
	loose     *[looseSlots]*assembly // nil until an unreliable message comes in fragments
	waiting   map[place][]byte       // Ordered messages that are ahead of their turn
	channels  []inChannel
	delivered uint64

	assemblyBytes int  // held by assemblies, spare ones included, beside the pool's buffers
	stopped       bool // nobody reads any more
}

type place struct {
	channel  uint8
	sequence uint64
}

// An inChannel holds the lowest sequence numbers that can still be delivered.
type inChannel struct{ ordered, newest uint64 }

func (in *inbox) channel(n uint8) *inChannel {
	for len(in.channels) <= int(n) {
		in.channels = append(in.channels, inChannel{})
	}
	return &in.channels[n]
}

// accept takes in one entry. A duplicate of a whole unreliable message must not
// reach it.
func (in *inbox) accept(e *entry, r Receiver) error {
	limit := MaxUnreliable
	if e.delivery.reliable() {
		limit = in.maxMessage
	}
	if size := e.size(); size > limit {
		return fmt.Errorf("%w: a message of %d bytes, where the limit is %d", ErrViolation, size, limit)
	}
	switch {
	case in.stopped:
		return nil
	case !e.delivery.reliable() && e.total == 0:
		in.deliverUnreliable(e, r)
		return nil
	case !e.delivery.reliable():
		return in.assembleUnreliable(e, r)
	}
	return in.acceptReliable(e, r)
}

func (in *inbox) acceptReliable(e *entry, r Receiver) error {
	a, missing := in.missing[e.id]
	switch {
	case e.id < in.idEnd && !missing:
		return nil
	case e.id >= in.idEnd:
		if uint64(len(in.missing))+e.id-in.idEnd >= maxOpen {
			return violation("too many messages are missing")
		}
		for ; in.idEnd < e.id; in.idEnd++ {
			in.missing[in.idEnd] = nil
		}
		in.idEnd++
	}
	// A message takes all its credit at first sight, so that whatever was begun can
	// be finished.
	if a == nil {
		if err := in.grant.take(costOf(e.size())); err != nil {
			return err
		}
	}
	if a != nil || e.total > 0 {
		return in.assembleReliable(a, e, r)
	}
	delete(in.missing, e.id)
	return in.arrive(e, r)
}

func (in *inbox) deliverUnreliable(e *entry, r Receiver) {
	if e.delivery == Newest {
		ch := in.channel(e.channel)
		if e.sequence < ch.newest {
			return
		}
		ch.newest = e.sequence + 1
	}
	in.delivered++
	r.Deliver(Message{Channel: e.channel, Delivery: e.delivery, Data: e.data})
}

// arrive handles a new, whole, reliable message whose credit has been taken.
func (in *inbox) arrive(e *entry, r Receiver) error {
	m := Message{Channel: e.channel, Delivery: e.delivery, Data: e.data}
	if e.delivery == Reliable {
		in.deliverReliable(m, r)
		return nil
	}
	ch, at := in.channel(e.channel), place{e.channel, e.sequence}
	if _, taken := in.waiting[at]; taken || e.sequence < ch.ordered {
		return violation("two messages have one place in an ordered channel")
	}
	if e.sequence > ch.ordered {
		in.waiting[at] = in.pool.clone(e.data)
		return nil
	}
	in.deliverReliable(m, r)
	for ch.ordered++; ; ch.ordered++ {
		at.sequence = ch.ordered
		data, ok := in.waiting[at]
		if !ok {
			return nil
		}
		delete(in.waiting, at)
		m.Data = data
		in.deliverReliable(m, r)
		in.pool.recycle(data)
	}
}

func (in *inbox) deliverReliable(m Message, r Receiver) {
	in.delivered++
	if held := r.Deliver(m); !held {
		in.grant.release(costOf(len(m.Data)))
	}
}
