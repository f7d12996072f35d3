package udp

import (
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// minBuffer is the size below which a request is not worth repeating.
const minBuffer = 64 << 10

func setBuffers(conn *net.UDPConn, read, write int) Buffers {
	askFor(read, conn.SetReadBuffer)
	askFor(write, conn.SetWriteBuffer)
	var b Buffers
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { b.Read, b.Write = bufferSizes(fd) }) // unknown sizes stay zero
	}
	b.Short = b.Read > 0 && b.Read < read || b.Write > 0 && b.Write < write
	return b
}

// askFor halves its request until it is granted: Linux trims a large one
// silently, but the BSDs refuse it.
func askFor(size int, set func(int) error) {
	for set(size) != nil && size > minBuffer {
		size /= 2
	}
}

// setDSCP marks both families, since a dual-stack socket sends both. The call
// for a family that the socket lacks fails, harmlessly.
func setDSCP(conn *net.UDPConn, dscp uint8) {
	_ = ipv4.NewPacketConn(conn).SetTOS(int(dscp) << 2)
	_ = ipv6.NewPacketConn(conn).SetTrafficClass(int(dscp) << 2)
}

// replaceTTL sets the time to live of IPv4 packets, and returns the one before.
func replaceTTL(h handle, ttl int) (old int, ok bool) {
	if raw, err := h.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { old, ok = swapTTL(fd, ttl) }) // ok stays false
	}
	return old, ok
}
