package transport

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func tuneTCP(fd uintptr, congestion string) error {
	if err := unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, congestion); err != nil {
		return fmt.Errorf("TCP cannot use %s (%w): try sudo modprobe tcp_%[1]s, or choose other transports", congestion, err)
	}
	return os.NewSyscallError("setsockopt", unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_THIN_LINEAR_TIMEOUTS, 1))
}
