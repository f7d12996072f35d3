// Package virtual gives pion a net.PacketConn that has no socket of its own, so
// that DTLS and WebRTC can share the session's.
package virtual

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/pion/transport/v5/deadline"

	"github.com/stepwire/stepwire/udp"
)

// routeGeneration is how many remote addresses, at least, a Conn
// remembers the local address for.
const routeGeneration = 16 << 10

// A Conn is a net.PacketConn without a socket. The owner of a real socket
// delivers to it the packets that are its business, and it writes through a
// function. Its addresses are *net.UDPAddr. It is safe for concurrent use.
type Conn struct {
	local        netip.AddrPort
	write        func(udp.Packet)
	queue        chan udp.Packet
	closed       chan struct{}
	once         sync.Once
	readDeadline *deadline.Deadline

	mu sync.Mutex
	// The local address that each remote one last reached, in two generations
	// so that those in use outlive a flood of others.
	routes, oldRoutes map[netip.AddrPort]netip.Addr
}

var _ net.PacketConn = (*Conn)(nil)

// NewConn returns a connection that claims a local address and queues at
// most limit packets. write may be called concurrently, and must
// neither block nor keep the packet's Data.
func NewConn(local netip.AddrPort, write func(udp.Packet), limit int) *Conn {
	return &Conn{
		local: local, write: write,
		queue:  make(chan udp.Packet, limit),
		closed: make(chan struct{}), readDeadline: deadline.New(),
		routes: map[netip.AddrPort]netip.Addr{},
	}
}

// Deliver queues a copy of p for ReadFrom. It never blocks, and returns false if
// it dropped the packet because the queue is full or the connection closed.
func (c *Conn) Deliver(p udp.Packet) bool {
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
func (c *Conn) ReadFrom(b []byte) (int, net.Addr, error) {
	// A close or a deadline that has passed wins over a packet that is waiting.
	if c.isClosed() {
		return 0, nil, net.ErrClosed
	}
	if c.readDeadline.Err() != nil {
		return 0, nil, os.ErrDeadlineExceeded
	}
	select {
	case p := <-c.queue:
		c.remember(p)
		return copy(b, p.Data), net.UDPAddrFromAddrPort(p.Remote), nil
	case <-c.closed:
		return 0, nil, net.ErrClosed
	case <-c.readDeadline.Done():
		return 0, nil, os.ErrDeadlineExceeded
	}
}

func (c *Conn) remember(p udp.Packet) {
	if !p.Local.IsValid() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.routes) == routeGeneration {
		c.oldRoutes = c.routes
		c.routes = map[netip.AddrPort]netip.Addr{}
	}
	c.routes[p.Remote] = p.Local
}

// WriteTo implements net.PacketConn. The packet leaves from the local address
// that its destination last reached.
func (c *Conn) WriteTo(b []byte, addr net.Addr) (int, error) {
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
func (c *Conn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}

func (c *Conn) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// LocalAddr implements net.PacketConn.
func (c *Conn) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(c.local) }

// SetDeadline is SetReadDeadline, since writes never wait.
func (c *Conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetReadDeadline implements net.PacketConn.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.readDeadline.Set(t)
	return nil
}

// SetWriteDeadline does nothing, since writes never wait.
func (c *Conn) SetWriteDeadline(time.Time) error { return nil }
