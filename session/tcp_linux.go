package session

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// tuneTCP makes a socket, and those accepted from it, suit small urgent
// messages. Each setting is a bonus, so a kernel may refuse any of them. Go has
// already turned Nagle's delay off.
func tuneTCP(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		// What waits in our queue can be shed or overtaken; in the kernel's it cannot.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, minWindow)
		// Retransmit a thin stream without exponential back-off.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_THIN_LINEAR_TIMEOUTS, 1)
		// BBR does not take random loss for congestion.
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "bbr")
	})
}
