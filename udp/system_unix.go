//go:build unix

package udp

import (
	"runtime"
	"syscall"
)

func bufferSizes(fd uintptr) (read, write int) {
	size := func(option int) int {
		n, err := syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, option)
		switch {
		case err != nil:
			return 0
		case runtime.GOOS == "linux" || runtime.GOOS == "android":
			return n / 2 // Linux reports twice what it granted, for its bookkeeping
		}
		return n
	}
	return size(syscall.SO_RCVBUF), size(syscall.SO_SNDBUF)
}

func swapTTL(fd uintptr, ttl int) (old int, ok bool) {
	old, err := syscall.GetsockoptInt(int(fd), syscall.IPPROTO_IP, syscall.IP_TTL)
	return old, err == nil && syscall.SetsockoptInt(int(fd), syscall.IPPROTO_IP, syscall.IP_TTL, ttl) == nil
}
