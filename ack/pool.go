package ack

import (
	"math/bits"
	"slices"
)

const (
	smallestBuffer = 64
	bufferClasses  = 11 // powers of two, up to 64 KiB
	// poolBytes and poolMessages bound what a connection keeps after a burst.
	poolBytes    = 512 << 10
	poolMessages = 1024
	// Small things are allocated in blocks, so that a little more in flight than
	// ever before seldom costs an allocation.
	blockMessages = 8
	blockBytes    = 256
	// inlineBytes is the size up to which a message needs no buffer. A tick's input
	// or frame fits, and a busy server then misses the cache once for it, not thrice.
	inlineBytes = 32
)

// A pool recycles one connection's buffers and messages, so that steady traffic
// allocates nothing.
type pool struct {
	buffers  [][][]byte // by class, up to the largest in use
	bytes    int        // in those
	lent     int        // bytes in the buffers that are in use
	spare    *outgoing  // a list
	messages int        // in that list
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
	for len(p.buffers) <= class {
		p.buffers = append(p.buffers, nil)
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
	if class := bufferClass(cap(b)); class < len(p.buffers) && p.bytes+cap(b) <= poolBytes {
		p.buffers[class] = append(p.buffers[class], b)
		p.bytes += cap(b)
	}
}

// message returns an outgoing copy of m.
func (p *pool) message(m Message) *outgoing {
	if p.spare == nil {
		block := make([]outgoing, blockMessages)
		for i := range block {
			p.keep(&block[i])
		}
	}
	o := p.spare
	p.spare, o.next = o.next, nil
	p.messages--
	o.channel, o.delivery = m.Channel, m.Delivery
	p.fill(o, m.Data)
	return o
}

// fill gives a message a copy of data, in place of any that it has.
func (p *pool) fill(o *outgoing, data []byte) {
	p.empty(o)
	if len(data) <= inlineBytes {
		o.data = append(o.inline[:0], data...)
	} else {
		o.data = p.clone(data)
	}
}

func (p *pool) empty(o *outgoing) {
	if len(o.data) > inlineBytes {
		p.recycle(o.data)
	}
}

// free takes back a message, and so makes every part that refers to it stale. Its
// data last until the next call of message or buffer.
func (p *pool) free(o *outgoing) {
	p.empty(o)
	*o = outgoing{life: o.life + 1, inline: o.inline, acked: o.acked[:0]}
	if p.messages < poolMessages {
		p.keep(o)
	}
}

func (p *pool) keep(o *outgoing) {
	p.spare, o.next = o, p.spare
	p.messages++
}
