package seam

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/stepwire/stepwire/udp"
)

// routeGeneration is how many remote addresses, at least, a VirtualConn
// remembers the local address for.
const routeGeneration = 16 << 10

// A VirtualConn is a net.PacketConn without a socket. The owner of a real socket
// delivers to it the packets that are its business, and it writes through a
// function. Its addresses are *net.UDPAddr. It is safe for concurrent use.
type VirtualConn struct {
	local  netip.AddrPort
	write  func(udp.Packet)
	queue  chan udp.Packet
	closed chan struct{}
	once   sync.Once

	mu       sync.Mutex
	deadline time.Time
	moved    chan struct{} // closed when the deadline changes
	// The local address that each remote one last reached, in two generations
	// so that those in use outlive a flood of others.
	routes, oldRoutes map[netip.AddrPort]netip.Addr
}

var _ net.PacketConn = (*VirtualConn)(nil)

// NewVirtualConn returns a connection that claims a local address and queues at
// most limit packets. write may be called concurrently, and must
// neither block nor keep the packet's Data.
func NewVirtualConn(local netip.AddrPort, write func(udp.Packet), limit int) *VirtualConn {
	return &VirtualConn{
		local: local, write: write,
		queue:  make(chan udp.Packet, limit),
		closed: make(chan struct{}), moved: make(chan struct{}),
		routes: map[netip.AddrPort]netip.Addr{},
	}
}

// Deliver queues a copy of p for ReadFrom. It never blocks, and returns false if
// it dropped the packet because the queue is full or the connection closed.
func (c *VirtualConn) Deliver(p udp.Packet) bool {
	if c.isClosed() {
		return false
	}
	p.Data = bytes.Clone(p.Data)
	select {
	case c.queue <- p:
		return true
	default:
		return false
	}
}

// ReadFrom implements net.PacketConn.
func (c *VirtualConn) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		c.mu.Lock()
		deadline, moved := c.deadline, c.moved
		c.mu.Unlock()
		var expired <-chan time.Time
		switch wait := time.Until(deadline); {
		case c.isClosed():
			return 0, nil, net.ErrClosed
		case deadline.IsZero():
		case wait <= 0:
			return 0, nil, os.ErrDeadlineExceeded
		default:
			expired = time.After(wait)
		}
		select {
		case p := <-c.queue:
			c.remember(p)
			return copy(b, p.Data), net.UDPAddrFromAddrPort(p.Remote), nil
		case <-c.closed:
		case <-moved:
		case <-expired:
		}
	}
}

func (c *VirtualConn) remember(p udp.Packet) {
	if !p.Local.IsValid() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.routes) == routeGeneration {
		c.routes, c.oldRoutes = map[netip.AddrPort]netip.Addr{}, c.routes
	}
	c.routes[p.Remote] = p.Local
}

// WriteTo implements net.PacketConn. The packet leaves from the local address
// that its destination last reached.
func (c *VirtualConn) WriteTo(b []byte, addr net.Addr) (int, error) {
	to, ok := addr.(*net.UDPAddr)
	if !ok {
		return 0, fmt.Errorf("cannot write to a %T; pass a *net.UDPAddr", addr)
	}
	if c.isClosed() {
		return 0, net.ErrClosed
	}
	remote := netip.AddrPortFrom(to.AddrPort().Addr().Unmap(), to.AddrPort().Port())
	c.mu.Lock()
	local := cmp.Or(c.routes[remote], c.oldRoutes[remote])
	c.mu.Unlock()
	c.write(udp.Packet{Data: b, Remote: remote, Local: local})
	return len(b), nil
}

// Close ends waiting reads. It leaves the real socket open.
func (c *VirtualConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}

func (c *VirtualConn) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// LocalAddr implements net.PacketConn.
func (c *VirtualConn) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(c.local) }

// SetDeadline is SetReadDeadline, since writes never wait.
func (c *VirtualConn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetReadDeadline implements net.PacketConn.
func (c *VirtualConn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.moved)
	c.deadline, c.moved = t, make(chan struct{})
	return nil
}

// SetWriteDeadline does nothing, since writes never wait.
func (c *VirtualConn) SetWriteDeadline(time.Time) error { return nil }
