package udp

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// gatherIO reads a socket when its pacer says so. Sleeping between reads would
// save nothing, as Go's poller wakes for each packet whether or not anybody
// waits for it. So the poller is given an epoll set in the socket's place, which
// holds a timer, and hears the socket only while that is quiet.
type gatherIO struct {
	*linuxIO
	socket, set *os.File
	setConn     syscall.RawConn
	timer       int
	closing     sync.Mutex // so that the port is free when any Close returns

	// Read's.
	pacer         pacer
	muted, closed bool
	// The methods of the same names, bound once so that using them is free, and
	// the arguments that they have no room for.
	pollFunc func(set uintptr) bool
	takeFunc func(socket uintptr)
	batch    []Packet
	now      time.Time
	setFD    int
}

// newGatherIO takes the socket over from conn, which it closes.
func newGatherIO(conn *net.UDPConn, bound netip.Addr, interval time.Duration) (_ batchIO, err error) {
	fd, err := detach(conn)
	if err != nil {
		return nil, err
	}
	g := &gatherIO{socket: os.NewFile(uintptr(fd), "udp"), timer: -1, pacer: pacer{interval: interval}}
	g.pollFunc, g.takeFunc = g.poll, g.take
	defer func() {
		if err != nil {
			g.Close()
		}
	}()
	g.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	g.set, err = newEpollSet(fd, g.timer)
	if err != nil {
		return nil, err
	}
	g.setConn, err = g.set.SyscallConn()
	if err != nil {
		return nil, err
	}
	g.linuxIO, err = newLinuxIO(g.socket, bound)
	if err != nil {
		return nil, err
	}
	return g, nil
}

// detach closes conn, and returns its socket in blocking mode, which keeps
// os.NewFile from giving it back to the poller. Our calls ask not to block.
func detach(conn *net.UDPConn) (fd int, err error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return -1, err
	}
	controlErr := raw.Control(func(old uintptr) {
		err = unix.SetNonblock(int(old), false)
		if err == nil {
			fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0)
		}
	})
	return fd, errors.Join(controlErr, os.NewSyscallError("fcntl", err))
}

// newEpollSet returns a file that is readable when one of fds is.
func newEpollSet(fds ...int) (*os.File, error) {
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(set, true)
	for _, fd := range fds {
		err = errors.Join(err, unix.EpollCtl(set, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN}))
	}
	if err != nil {
		unix.Close(set)
		return nil, os.NewSyscallError("epoll_ctl", err)
	}
	return os.NewFile(uintptr(set), "udp"), nil
}

func (g *gatherIO) read(batch []Packet) (int, error) {
	g.batch = batch
	g.prepare(batch)
	err := g.setConn.Read(g.pollFunc)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, err
	case err != nil || g.closed:
		return 0, net.ErrClosed // a file has its own word for it
	}
	return g.in.result()
}

// poll reads if it is time to, and returns false to wait for the set.
func (g *gatherIO) poll(set uintptr) bool {
	g.now, g.setFD = time.Now(), int(set)
	if !g.now.Before(g.pacer.next) {
		g.closed = g.conn.Control(g.takeFunc) != nil
		if g.closed || g.in.errno != unix.EAGAIN {
			return true
		}
	}
	if g.pacer.gathering {
		g.wakeIn(g.pacer.next.Sub(g.now))
	}
	return false
}

// take reads the socket, and mutes it in the set for as long as the pacer gathers.
// One that has packets when it is unmuted is heard at once.
func (g *gatherIO) take(socket uintptr) {
	c := g.in
	c.receive(socket)
	g.unpack(g.batch)
	g.pacer.took(g.now, g.batch[:c.done], c.done == c.count)
	if g.muted == g.pacer.gathering {
		return
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN}
	g.muted = g.pacer.gathering
	if g.muted {
		event.Events = 0
	}
	_ = unix.EpollCtl(g.setFD, unix.EPOLL_CTL_MOD, int(socket), &event) // it needs no memory, and both are open
}

// wakeIn sets the timer to a positive time. The call is raw for the reason given at [linuxIO].
func (g *gatherIO) wakeIn(d time.Duration) {
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}
	_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(g.timer), 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0)
}

func (g *gatherIO) SetReadDeadline(t time.Time) error { return g.set.SetReadDeadline(t) }

func (g *gatherIO) Close() error {
	g.closing.Lock()
	defer g.closing.Unlock()
	if g.socket.Close() != nil {
		return net.ErrClosed
	}
	g.set.Close() // which waits for poll to be done with the timer
	unix.Close(g.timer)
	if g.linuxIO != nil { // a blocking file does not wait for a write that still holds it
		g.mu.Lock()
		defer g.mu.Unlock()
	}
	return nil
}
