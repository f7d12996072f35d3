package session

import (
	"time"

	"github.com/stepwire/stepwire/udp"
)

const (
	batchSize  = 64 // datagrams read or written at a time
	spareTurns = 16 // turns kept for reuse
)

// A turn is one goroutine's visit to an endpoint. It hands events to groups,
// then lets each group answer, and writes the datagrams of all as one batch.
type turn struct {
	e       *Endpoint
	groups  []*Group // visited, and yet to be settled
	packets []udp.Packet
	buffers [][]byte // buffers[i] holds packets[i]
	record  []byte   // scratch space for a control message
}

func (e *Endpoint) begin() *turn {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.active++
	if last := len(e.spare) - 1; last >= 0 {
		t := e.spare[last]
		e.spare = e.spare[:last]
		return t
	}
	return &turn{e: e}
}

// visit runs f under the group's lock, and leaves the group to be settled.
func (t *turn) visit(now time.Time, g *Group, f func(now time.Time)) {
	now = g.enter(now, t)
	defer g.exit()
	if !g.unsettled {
		g.unsettled = true
		t.groups = append(t.groups, g)
	}
	f(now)
}

func (t *turn) settle(now time.Time, g *Group) {
	g.enter(now, t)
	defer g.exit()
	if g.unsettled {
		g.settle()
	}
}

func (t *turn) finish(now time.Time) {
	for _, g := range t.groups {
		t.settle(now, g)
	}
	clear(t.groups)
	t.groups = t.groups[:0]
	t.write()

	e := t.e
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.spare) < spareTurns {
		e.spare = append(e.spare, t)
	}
	e.arm()
	// The last turn out releases the driver, so that farewells are written first.
	if e.active--; e.active == 0 && e.draining && len(e.peers) == 0 && !e.released {
		e.release()
	}
}

// buffer returns room for one datagram, good until the next call.
func (t *turn) buffer() []byte {
	if len(t.packets) == batchSize {
		t.write()
	}
	if len(t.packets) == len(t.buffers) {
		t.buffers = append(t.buffers, make([]byte, maxDatagram))
	}
	return t.buffers[len(t.packets)]
}

// send adds a datagram, which lies in the latest buffer, to the batch.
func (t *turn) send(datagram []byte, to address) {
	t.packets = append(t.packets, udp.Packet{Data: datagram, Remote: to.remote, Local: to.local})
}

func (t *turn) write() {
	if len(t.packets) == 0 {
		return
	}
	var bytes int
	for _, p := range t.packets {
		bytes += len(p.Data)
	}
	t.e.counters.packetsOut.Add(uint64(len(t.packets)))
	t.e.counters.bytesOut.Add(uint64(bytes))
	t.e.driver.WriteDatagrams(t.packets)
	t.packets = t.packets[:0]
}

// scratch returns room for a control message, good until the next call.
func (t *turn) scratch(size int) []byte {
	if len(t.record) < size {
		t.record = make([]byte, size)
	}
	return t.record[:size]
}
