package ack

import "encoding/binary"

// A cost is an amount of credit.
type cost struct {
	messages uint64 // small messages
	bytes    uint64 // of large messages
}

func costOf(size int) cost {
	if size <= smallMessage {
		return cost{messages: 1}
	}
	return cost{bytes: uint64(size)}
}

func (l Limits) cost() cost { return cost{uint64(l.Messages), uint64(l.Bytes)} }

func (a cost) plus(b cost) cost   { return cost{a.messages + b.messages, a.bytes + b.bytes} }
func (a cost) minus(b cost) cost  { return cost{a.messages - b.messages, a.bytes - b.bytes} }
func (a cost) within(b cost) bool { return a.messages <= b.messages && a.bytes <= b.bytes }

// A budget is the sender's side of flow control.
type budget struct {
	limit           cost // the peer's
	spent, returned cost // running totals
	// The peer sets its own limit and can return credit without acking, so
	// unacked messages have a bound that it has no say in.
	unacked, maxUnacked cost
}

func newBudget(local, peer Limits) budget {
	ours, usual := local.cost(), Limits{}.WithDefaults().cost()
	return budget{
		limit:      peer.cost(),
		maxUnacked: cost{max(ours.messages, usual.messages), max(ours.bytes, usual.bytes)},
	}
}

func (b *budget) spend(c cost) bool {
	if !b.spent.minus(b.returned).plus(c).within(b.limit) || !b.unacked.plus(c).within(b.maxUnacked) {
		return false
	}
	b.spent, b.unacked = b.spent.plus(c), b.unacked.plus(c)
	return true
}

// read takes in the peer's totals, which may be older than ones already seen.
func (b *budget) read(in *cursor) error {
	total := cost{in.uvarint(), in.uvarint()}
	if !total.within(b.spent) {
		return violation("credit returned for messages never sent")
	}
	b.returned = cost{max(b.returned.messages, total.messages), max(b.returned.bytes, total.bytes)}
	return nil
}

// A grant is the receiver's side of flow control.
type grant struct {
	limit           cost
	taken           cost // by messages that are partial, out of order or held
	returned, known cost // running totals: now, and as last sent
	due             bool // the peer should hear the total
}

func (g *grant) take(c cost) error {
	if g.taken = g.taken.plus(c); !g.taken.within(g.limit) {
		return violation("credit exceeded")
	}
	return nil
}

// release frees credit. Small messages are reported in batches. A large one is
// reported at once, since the next may need every byte.
func (g *grant) release(c cost) {
	if !c.within(g.taken) {
		return
	}
	g.taken, g.returned = g.taken.minus(c), g.returned.plus(c)
	if news := g.returned.minus(g.known); news.messages > g.limit.messages/8 || news.bytes > 0 {
		g.due = true
	}
}

func (g *grant) append(b []byte) []byte {
	g.known, g.due = g.returned, false
	return binary.AppendUvarint(binary.AppendUvarint(b, g.returned.messages), g.returned.bytes)
}

// Release returns the credit of one held message of the given size, which the
// application has now read.
func (c *Conn) Release(size int) { c.in.grant.release(costOf(size)) }

// share returns the most that can ever be outstanding.
func (b *budget) share() cost {
	return cost{min(b.limit.messages, b.maxUnacked.messages), min(b.limit.bytes, b.maxUnacked.bytes)}
}
