// Package udp provides datagram sockets that are cheap enough for a busy server.
//
// [Listen] opens a [Socket], which reads and writes batches of packets without
// allocating. On Linux a batch takes one system call; elsewhere it takes one for
// each packet.
package udp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A Packet is a datagram and its two addresses. IPv4 addresses are never in
// their IPv6-mapped form. A link-local IPv6 address that is read has its
// interface's name for a zone, as in package net; one to write may have its number.
type Packet struct {
	Data   []byte
	Remote netip.AddrPort
	// Local is the address that the packet reached, or is to leave from. It is
	// zero when the system does not tell, and zero lets the system choose.
	Local netip.Addr
}

// NewBatch returns n empty packets that can each hold size bytes.
func NewBatch(n, size int) []Packet {
	memory := make([]byte, n*size)
	batch := make([]Packet, n)
	for i := range batch {
		batch[i].Data = memory[i*size : i*size : (i+1)*size]
	}
	return batch
}

// Expedited is the DSCP for real-time traffic (RFC 3246).
const Expedited = 46

const (
	defaultBuffer = 4 << 20
	maxGather     = 10 * time.Millisecond
)

// Options configure a Socket. The zero value is a good default.
type Options struct {
	// ReadBuffer and WriteBuffer are the sizes in bytes to ask the system for.
	// Zero means 4 MiB. A refusal is not an error: see [Socket.Buffers].
	ReadBuffer, WriteBuffer int
	// DSCP, from 0 to 63, marks outgoing packets where the system allows it.
	// Zero leaves them unmarked, since some networks drop marked packets.
	DSCP uint8
	// Gather is the longest that a busy socket on Linux leaves packets unread, so
	// as to take several at each wake-up. A socket is busy while 2 to 64 packets,
	// from different senders, come in each such time. Zero reads every packet as it
	// comes, and the most is 10 ms.
	Gather time.Duration
}

// Buffers are the sizes that the system granted, or zero where it does not tell.
type Buffers struct {
	Read, Write int
	// Short reports that the system granted less than was asked for. On Linux,
	// net.core.rmem_max and net.core.wmem_max raise the limit.
	Short bool
}

// Stats counts a socket's datagrams and their payload bytes.
type Stats struct {
	PacketsIn, BytesIn   uint64
	PacketsOut, BytesOut uint64
	// ReadErrors counts the errors that Read skipped, and WriteErrors the
	// packets that Write could not send.
	ReadErrors, WriteErrors uint64
}

// A Socket is an unconnected UDP socket. One goroutine at a time may call Read;
// everything else is safe for concurrent use.
type Socket struct {
	addr    netip.AddrPort
	buffers Buffers
	io      batchIO
	// hopLimit is held for writing while the socket has a lowered time to live.
	hopLimit sync.RWMutex

	in, out    counters
	readErrors atomic.Uint64
	dropped    atomic.Uint64
}

type counters struct{ packets, bytes atomic.Uint64 }

// A handle is an open socket.
type handle interface {
	syscall.Conn
	SetReadDeadline(t time.Time) error
	Close() error
}

// batchIO is the part of a socket that differs between systems.
type batchIO interface {
	handle
	// read waits for a packet and fills the start of batch, which is not empty.
	read(batch []Packet) (int, error)
	// write sends the start of batch, which is not empty. It returns 0 if the
	// first packet failed.
	write(batch []Packet) int
}

// inBrowser is a constant, so that a page's program links none of the code behind it.
const inBrowser = runtime.GOOS == "js"

// Listen opens a socket on a host and port. With no host, as in ":7777", it
// serves all the machine's IPv4 and IPv6 addresses.
func Listen(addr string, opts Options) (*Socket, error) {
	if inBrowser {
		return nil, fmt.Errorf("udp: a browser has no UDP sockets: %w", errors.ErrUnsupported)
	}
	return listen(net.ListenConfig{}, addr, opts, newBatchIO)
}

type newIOFunc func(conn *net.UDPConn, bound netip.Addr, opts Options) (batchIO, error)

func listen(config net.ListenConfig, addr string, opts Options, newIO newIOFunc) (*Socket, error) {
	switch {
	case opts.DSCP > 63:
		return nil, fmt.Errorf("udp: DSCP %d is not from 0 to 63", opts.DSCP)
	case opts.ReadBuffer < 0 || opts.WriteBuffer < 0:
		return nil, errors.New("udp: a buffer size is negative")
	case opts.Gather < 0 || opts.Gather > maxGather:
		return nil, fmt.Errorf("udp: Gather is %v, but must be from 0 to %v", opts.Gather, maxGather)
	}
	c, err := config.ListenPacket(context.Background(), "udp", addr)
	if err != nil {
		return nil, err
	}
	conn := c.(*net.UDPConn)
	s := &Socket{addr: unmap(conn.LocalAddr().(*net.UDPAddr).AddrPort())}
	s.buffers = setBuffers(conn, cmp.Or(opts.ReadBuffer, defaultBuffer), cmp.Or(opts.WriteBuffer, defaultBuffer))
	if opts.DSCP != 0 {
		setDSCP(conn, opts.DSCP)
	}
	s.io, err = newIO(conn, s.addr.Addr(), opts)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("udp: set up %s: %w", addr, err)
	}
	return s, nil
}

// errorBurst is how many errors in a row Read skips before it starts to pause
// between them, so that a socket that always fails cannot take a whole core.
const errorBurst = 100

// Read waits for at least one packet, fills the start of batch and returns how
// many it filled. Each Data is filled up to its capacity, so a longer datagram
// comes back cut to exactly that (Windows drops it and counts an error).
//
// Errors that concern a single datagram are counted and skipped. The ones that
// Read returns match net.ErrClosed or os.ErrDeadlineExceeded.
func (s *Socket) Read(batch []Packet) (int, error) {
	if len(batch) == 0 {
		return 0, nil
	}
	for failures := 0; ; failures++ {
		n, err := s.io.read(batch)
		if err == nil {
			s.in.add(batch[:n])
			return n, nil
		}
		if errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
			return 0, err
		}
		s.readErrors.Add(1)
		if failures >= errorBurst {
			time.Sleep(time.Millisecond)
		}
	}
}

// Write sends the packets in order, and keeps none of their memory. It never
// waits for the network: a packet that cannot be sent is counted as an error,
// and the rest still go.
func (s *Socket) Write(batch []Packet) {
	s.hopLimit.RLock()
	defer s.hopLimit.RUnlock()
	s.write(batch)
}

// WriteShortLived sends an IPv4 packet with the given time to live, so that it
// can open a NAT without arriving anywhere. If the system refuses to limit the
// packet, it is counted as an error and not sent.
func (s *Socket) WriteShortLived(p Packet, ttl uint8) {
	s.hopLimit.Lock()
	defer s.hopLimit.Unlock()
	if !p.Remote.Addr().Unmap().Is4() {
		s.dropped.Add(1)
		return
	}
	usual, ok := replaceTTL(s.io, int(ttl))
	if !ok {
		s.dropped.Add(1)
		return
	}
	s.write([]Packet{p})
	replaceTTL(s.io, usual) // it has just worked, so it fails only on a closed socket
}

func (s *Socket) write(batch []Packet) {
	for len(batch) > 0 {
		n := s.io.write(batch)
		if n == 0 {
			s.dropped.Add(1)
			n = 1
		} else {
			s.out.add(batch[:n])
		}
		batch = batch[n:]
	}
}

func (c *counters) add(batch []Packet) {
	bytes := 0
	for i := range batch {
		bytes += len(batch[i].Data)
	}
	c.packets.Add(uint64(len(batch)))
	c.bytes.Add(uint64(bytes))
}

// Addr returns the address that the socket is bound to.
func (s *Socket) Addr() netip.AddrPort { return s.addr }

// Source returns the address from which the socket's packets to remote leave by
// default, or the zero one if there is no route. It sends nothing.
func (s *Socket) Source(remote netip.Addr) netip.AddrPort {
	if inBrowser || !s.addr.Addr().IsUnspecified() {
		return s.addr
	}
	// Connecting a UDP socket only looks the route up.
	route, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(remote, s.addr.Port())))
	if err != nil {
		return netip.AddrPort{}
	}
	defer route.Close()
	return netip.AddrPortFrom(route.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), s.addr.Port())
}

// Buffers returns the real sizes of the socket's buffers.
func (s *Socket) Buffers() Buffers { return s.buffers }

// Stats returns the socket's counters.
func (s *Socket) Stats() Stats {
	return Stats{
		PacketsIn: s.in.packets.Load(), BytesIn: s.in.bytes.Load(),
		PacketsOut: s.out.packets.Load(), BytesOut: s.out.bytes.Load(),
		ReadErrors: s.readErrors.Load(), WriteErrors: s.dropped.Load(),
	}
}

// SetReadDeadline makes Read fail from t on, even if it is already waiting. The
// zero time removes the deadline.
func (s *Socket) SetReadDeadline(t time.Time) error { return s.io.SetReadDeadline(t) }

// Close closes the socket and ends a waiting Read.
func (s *Socket) Close() error { return s.io.Close() }

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }
