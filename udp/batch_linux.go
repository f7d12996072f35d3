package udp

import (
	"net"
	"net/netip"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxBatch is the most packets that one system call moves. It also bounds how
// long a call keeps its thread from the Go scheduler.
const maxBatch = 64

// linuxIO uses recvmmsg and sendmmsg. The socket never blocks, so the calls are
// raw: telling the scheduler about each would wake its monitor thread, which
// costs about as much as the call.
type linuxIO struct {
	handle
	conn  syscall.RawConn
	bound netip.Addr

	in *call

	mu  sync.Mutex
	out *call
}

// mmsghdr is the kernel's struct of that name; Go pads it as C does.
type mmsghdr struct {
	unix.Msghdr
	size uint32
}

// A call holds the arguments and results of recvmmsg or sendmmsg.
type call struct {
	headers [maxBatch]mmsghdr
	slots   [maxBatch]slot
	count   int // of headers in use
	done    int
	errno   syscall.Errno
	// The methods of the same names, bound once so that using them is free.
	receiveFunc func(fd uintptr) bool
	sendFunc    func(fd uintptr)
}

func newNativeIO(conn *net.UDPConn, bound netip.Addr, opts Options) (batchIO, error) {
	if opts.Gather > 0 {
		return newGatherIO(conn, bound, opts.Gather)
	}
	plain, err := newLinuxIO(conn, bound)
	if err != nil {
		return nil, err
	}
	return plain, nil
}

func newLinuxIO(h handle, bound netip.Addr) (*linuxIO, error) {
	raw, err := h.SyscallConn()
	if err != nil {
		return nil, err
	}
	if bound.IsUnspecified() {
		if err := askForDestinations(raw, bound.Is4()); err != nil {
			return nil, err
		}
	}
	return &linuxIO{handle: h, conn: raw, bound: bound, in: newCall(), out: newCall()}, nil
}

func askForDestinations(raw syscall.RawConn, is4 bool) error {
	level, option := unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO // covers mapped IPv4 too
	if is4 {
		level, option = unix.IPPROTO_IP, unix.IP_PKTINFO
	}
	return control(raw, func(fd int) error { return unix.SetsockoptInt(fd, level, option, 1) })
}

func newCall() *call {
	c := &call{}
	c.receiveFunc, c.sendFunc = c.receive, c.send
	for i := range c.headers {
		h, s := &c.headers[i], &c.slots[i]
		h.Name, h.Control, h.Iov = (*byte)(unsafe.Pointer(&s.name)), (*byte)(unsafe.Pointer(&s.control)), &s.data
		h.SetIovlen(1)
		h.Namelen = unix.SizeofSockaddrInet6
	}
	return c
}

func (c *call) invoke(trap, fd uintptr) {
	for {
		n, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&c.headers)), uintptr(c.count), unix.MSG_DONTWAIT, 0, 0)
		c.done = int(n)
		c.errno = errno
		if errno != 0 {
			c.done = 0
		}
		if errno != unix.EINTR {
			return
		}
	}
}

// receive returns false to wait until the socket is readable.
func (c *call) receive(fd uintptr) bool {
	c.invoke(unix.SYS_RECVMMSG, fd)
	return c.errno != unix.EAGAIN
}

func (c *call) send(fd uintptr) { c.invoke(unix.SYS_SENDMMSG, fd) }

func (c *call) result() (int, error) {
	if c.errno != 0 {
		return 0, c.errno
	}
	return c.done, nil
}

func (l *linuxIO) read(batch []Packet) (int, error) {
	l.prepare(batch)
	if err := l.conn.Read(l.in.receiveFunc); err != nil {
		return 0, err
	}
	l.unpack(batch)
	return l.in.result()
}

// prepare points the next recvmmsg at the batch's memory.
func (l *linuxIO) prepare(batch []Packet) {
	c, controlSize := l.in, 0
	if l.bound.IsUnspecified() {
		controlSize = int(unsafe.Sizeof(packetInfo{}))
	}
	c.count = min(len(batch), maxBatch)
	for i := range c.count {
		c.slots[i].setData(batch[i].Data[:cap(batch[i].Data)])
		c.headers[i].SetControllen(controlSize)
	}
}

// unpack gives the batch what recvmmsg said of each packet.
func (l *linuxIO) unpack(batch []Packet) {
	c := l.in
	for i := range c.done {
		h, s, p := &c.headers[i], &c.slots[i], &batch[i]
		p.Data, p.Remote, p.Local = p.Data[:h.size], s.remote(), l.bound
		if l.bound.IsUnspecified() {
			p.Local = s.control.local(int(h.Controllen))
		}
	}
}

func (l *linuxIO) write(batch []Packet) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.out
	for c.count = 0; c.count < min(len(batch), maxBatch); c.count++ {
		h, s, p := &c.headers[c.count], &c.slots[c.count], &batch[c.count]
		if !p.Remote.IsValid() {
			break
		}
		s.setData(p.Data)
		h.Namelen = s.setRemote(p.Remote)
		h.SetControllen(0)
		if l.bound.IsUnspecified() && p.Local.IsValid() {
			h.SetControllen(s.control.setLocal(p.Local))
		}
	}
	// Control, unlike Write, takes no second lock and never waits.
	if c.count == 0 || l.conn.Control(c.sendFunc) != nil {
		return 0
	}
	return c.done
}
