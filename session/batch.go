package session

import (
	"time"

	"github.com/stepwire/stepwire/session/internal/route"
	"github.com/stepwire/stepwire/session/internal/tcplane"
	"github.com/stepwire/stepwire/session/internal/wire"
	"github.com/stepwire/stepwire/udp"
)

const (
	batchSize    = 64 // datagrams read or written at a time
	spareBatches = 16 // kept for reuse, for each shard
)

// A batch is one goroutine's visit to a shard. It hands events to groups,
// then lets each group answer, and writes the datagrams of all at once.
type batch struct {
	shard   *shard
	groups  []*Group // visited, and yet to be settled
	packets []udp.Packet
	buffers [][]byte // buffers[i] holds packets[i]
	records tcplane.Buffer
}

func (s *shard) beginBatch() *batch {
	e := s.e
	e.mu.Lock()
	defer e.mu.Unlock()
	e.active++
	if last := len(e.spare) - 1; last >= 0 {
		b := e.spare[last]
		e.spare = e.spare[:last]
		b.shard = s
		return b
	}
	return &batch{shard: s}
}

// visit runs f under the group's lock, and leaves the group to be settled.
func (b *batch) visit(now time.Time, g *Group, f func(now time.Time)) {
	now = g.enter(now, b)
	defer g.exit()
	if !g.unsettled {
		g.unsettled = true
		b.groups = append(b.groups, g)
	}
	f(now)
}

func (b *batch) settle(now time.Time, g *Group) {
	g.enter(now, b)
	defer g.exit()
	if g.unsettled {
		g.settle()
	}
}

func (b *batch) finish(now time.Time) {
	for _, g := range b.groups {
		b.settle(now, g)
	}
	clear(b.groups)
	b.groups = b.groups[:0]
	b.write()
	b.shard.arm()

	e := b.shard.e
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.spare) < spareBatches*len(e.shards) {
		e.spare = append(e.spare, b)
	}
	e.active--
	// The last batch to finish releases the driver, so that every close is written first.
	if e.active == 0 && e.state == endpointDraining && e.conns == 0 {
		e.release()
	}
}

// buffer returns room for one datagram, good until the next call.
func (b *batch) buffer() []byte {
	if len(b.packets) == batchSize {
		b.write()
	}
	if len(b.packets) == len(b.buffers) {
		b.buffers = append(b.buffers, make([]byte, wire.MaxDatagram))
	}
	return b.buffers[len(b.packets)]
}

// send adds a datagram, which lies in the latest buffer, to the batch.
func (b *batch) send(datagram []byte, to route.Address) {
	b.packets = append(b.packets, udp.Packet{Data: datagram, Remote: to.Remote, Local: to.Local})
}

func (b *batch) write() {
	if len(b.packets) == 0 {
		return
	}
	b.shard.write(b.packets)
	b.packets = b.packets[:0]
}
