package session

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/stepwire/stepwire/session/internal/tcplane"
)

// tuneTCP makes a socket, and those accepted from it, suit small urgent
// messages. Each setting is a bonus, so a kernel may refuse any of them. Go has
// already turned Nagle's delay off.
func (s system) tuneTCP(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		// What waits in our queue can be shed or overtaken; in the kernel's it cannot.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, tcplane.MinWindow)
		// Retransmit a thin stream without exponential back-off.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_THIN_LINEAR_TIMEOUTS, 1)
		// The caller reads back what is in force.
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, s.congestion)
	})
}

// congestionOf returns a TCP socket's congestion control, or "" if it is closed.
func congestionOf(socket syscall.Conn) (name string) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return ""
	}
	_ = raw.Control(func(fd uintptr) { // on failure, the name stays empty
		name, _ = unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	})
	return name
}
