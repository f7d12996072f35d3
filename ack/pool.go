package ack

import (
	"math/bits"
	"slices"
)

const (
	smallestBuffer = 32
	bufferClasses  = 12 // powers of two, up to 64 KiB
	// poolBytes and poolMessages bound what a connection keeps after a burst.
	poolBytes    = 512 << 10
	poolMessages = 1024
	// Small things are allocated in blocks, so that a little more in flight than
	// ever before seldom costs an allocation.
	blockMessages = 8
	blockBytes    = 256
)

// A pool recycles one connection's buffers and messages, so that steady traffic
// allocates nothing.
type pool struct {
	buffers  [bufferClasses][][]byte
	bytes    int // in those
	lent     int // bytes in the buffers that are in use
	messages []*outgoing
}

func bufferClass(size int) int {
	return bits.Len(uint(max(size, 1)-1) / smallestBuffer)
}

// buffer returns size bytes with arbitrary contents.
func (p *pool) buffer(size int) []byte {
	b := p.take(size)
	p.lent += cap(b)
	return b
}

func (p *pool) take(size int) []byte {
	class := bufferClass(size)
	if class >= bufferClasses {
		return make([]byte, size)
	}
	if len(p.buffers[class]) == 0 {
		each := smallestBuffer << class
		if each >= blockBytes {
			return make([]byte, size, each)
		}
		p.buffers[class] = slices.Grow(p.buffers[class], blockBytes/each)
		p.buffers[class] = slices.AppendSeq(p.buffers[class], slices.Chunk(make([]byte, blockBytes), each))
		p.bytes += blockBytes
	}
	free := p.buffers[class]
	b := free[len(free)-1]
	p.buffers[class] = free[:len(free)-1]
	p.bytes -= cap(b)
	return b[:size]
}

func (p *pool) clone(data []byte) []byte {
	b := p.buffer(len(data))
	copy(b, data)
	return b
}

// recycle takes back a buffer. Its contents last until the next call of buffer.
func (p *pool) recycle(b []byte) {
	p.lent -= cap(b)
	if class := bufferClass(cap(b)); class < bufferClasses && p.bytes+cap(b) <= poolBytes {
		p.buffers[class] = append(p.buffers[class], b)
		p.bytes += cap(b)
	}
}

// message returns an outgoing copy of m.
func (p *pool) message(m Message) *outgoing {
	if len(p.messages) == 0 {
		block := make([]outgoing, blockMessages)
		p.messages = slices.Grow(p.messages, blockMessages)
		for i := range block {
			p.messages = append(p.messages, &block[i])
		}
	}
	o := p.messages[len(p.messages)-1]
	p.messages = p.messages[:len(p.messages)-1]
	o.channel, o.delivery, o.data = m.Channel, m.Delivery, p.clone(m.Data)
	return o
}

// free takes back a message, and so makes every part that refers to it stale.
func (p *pool) free(o *outgoing) {
	p.recycle(o.data)
	*o = outgoing{life: o.life + 1, acked: o.acked[:0]}
	if len(p.messages) < poolMessages {
		p.messages = append(p.messages, o)
	}
}
