package ack

// About what it takes to keep track of one message, and of one packet or record.
const (
	messageOverhead = 200
	sendingOverhead = 150
)

// Memory returns about how many bytes the connection holds: in messages that wait
// either way, in its books of them, and in buffers that it keeps for reuse.
func (c *Conn) Memory() int {
	messages := c.out.messages + c.pool.messages + len(c.in.missing) + len(c.in.waiting)
	sendings := len(c.flight.sendings.ring) + len(c.stream.sendings.ring)
	return c.pool.lent + c.pool.bytes + c.in.assemblyBytes + messages*messageOverhead + sendings*sendingOverhead
}

// Unacked returns the bytes in a channel's reliable messages that are unsent or unacked.
func (c *Conn) Unacked(channel uint8) int {
	if channels := c.out.channels; int(channel) < len(channels) && channels[channel] != nil {
		return channels[channel].unacked
	}
	return 0
}

// StopReceiving is for a connection whose messages nobody will read any more. It
// frees those that are incomplete or out of turn. Later ones are acked, and dropped.
// It must not be called from a [Receiver].
func (c *Conn) StopReceiving() {
	in := &c.in
	if in.stopped {
		return
	}
	for _, a := range in.missing {
		if a != nil {
			c.pool.lent -= cap(a.message.data)
			in.assemblyBytes -= a.memory()
		}
	}
	for _, data := range in.waiting {
		c.pool.lent -= cap(data)
	}
	in.stopped = true
	in.missing = nil
	in.waiting = nil
}
