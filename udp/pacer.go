package udp

import (
	"net/netip"
	"time"
)

const (
	// judgePeriod is how often a pacer decides afresh whether to gather.
	judgePeriod = 100 * time.Millisecond
	// Gathering pays once this many senders take turns in each interval. Past the
	// most, batches fill unaided and a wait could overflow a small receive buffer.
	fewestGathered, mostGathered = 2, 64
)

// A pacer decides when a socket is next read. A quiet one is read as each packet
// comes. A busy one is read once an interval, because waking up for a packet
// costs more than handling it.
type pacer struct {
	interval  time.Duration
	gathering bool
	next      time.Time // the earliest time for a read

	// Of the present period.
	since   time.Time
	packets int
	turns   int // runs of packets from one sender, who may be waiting for each answer
	sender  netip.AddrPort
}

// took notes the result of a read, and whether it may have left packets behind.
func (p *pacer) took(now time.Time, batch []Packet, more bool) {
	p.packets += len(batch)
	for i := range batch {
		if batch[i].Remote != p.sender {
			p.sender = batch[i].Remote
			p.turns++
		}
	}
	if elapsed := now.Sub(p.since); elapsed >= judgePeriod {
		intervals := float64(elapsed) / float64(p.interval)
		p.gathering = float64(p.turns) >= fewestGathered*intervals && float64(p.packets) <= mostGathered*intervals
		p.since, p.packets, p.turns = now, 0, 0
	}
	p.next = now
	if p.gathering && !more {
		p.next = now.Add(p.interval)
	}
}
