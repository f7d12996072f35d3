package session

// Unacked returns the bytes in a channel's reliable messages that the other end has
// yet to acknowledge. By it, a sender of much data can keep only a window in memory.
func (p *Peer) Unacked(channel uint8) int {
	if p.ack == nil {
		return 0
	}
	return p.ack.Unacked(channel)
}
