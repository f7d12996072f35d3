package ack

import "math/bits"

const (
	smallestBuffer = 32
	bufferClasses  = 12 // powers of two, up to 64 KiB
	// poolBytes and poolMessages bound what a connection keeps after a burst.
	poolBytes    = 512 << 10
	poolMessages = 1024
)

// A pool recycles one connection's buffers and messages, so that steady traffic
// allocates nothing.
type pool struct {
	buffers  [bufferClasses][][]byte
	bytes    int
	messages []*outgoing
}

func bufferClass(size int) int {
	return bits.Len(uint(max(size, 1)-1) / smallestBuffer)
}

// buffer returns size bytes with arbitrary contents.
func (p *pool) buffer(size int) []byte {
	class := bufferClass(size)
	if class >= bufferClasses {
		return make([]byte, size)
	}
	free := p.buffers[class]
	if len(free) == 0 {
		return make([]byte, size, smallestBuffer<<class)
	}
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
	if class := bufferClass(cap(b)); class < bufferClasses && p.bytes+cap(b) <= poolBytes {
		p.buffers[class] = append(p.buffers[class], b)
		p.bytes += cap(b)
	}
}

// message returns an outgoing copy of m.
func (p *pool) message(m Message) *outgoing {
	var o *outgoing
	if n := len(p.messages); n > 0 {
		o, p.messages = p.messages[n-1], p.messages[:n-1]
	} else {
		o = new(outgoing)
	}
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
