package session

// Unacked returns the bytes in a channel's reliable messages that the other end has
// yet to acknowledge. By it, a sender of much data can keep only a window in memory.
func (p *Peer) Unacked(channel uint8) int {
	if p.ack == nil {
		return 0
	}
	return p.ack.Unacked(channel)
}

// Memory returns about how many bytes the connection holds in messages and buffers.
// A connection takes some 35 kB besides, whatever it does.
func (p *Peer) Memory() (bytes int) {
	if p.ack != nil {
		bytes = p.ack.Memory()
	}
	if c := p.control.current; c != nil {
		if pipe, ok := c.pipe.(*webSocketPipe); ok {
			bytes += pipe.memory()
		}
	}
	return bytes
}

// DisconnectNow is Disconnect without the wait, so that the connection's memory is
// free at once. If it is closing already, it keeps the code and reason that it has.
func (p *Peer) DisconnectNow(code Code, reason string) {
	p.beginClose(&ClosedError{Code: code, Reason: reason}, 0)
}
