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

// usualTTL is the default of macOS and the BSDs, for both IP versions.
const usualTTL = 64

func swapTTL(fd uintptr, ttl int) (old int, ok bool) {
	if old, ok := swapOption(fd, syscall.IPPROTO_IP, syscall.IP_TTL, ttl); ok {
		return old, true
	}
	// macOS and the BSDs refuse IPv4's options on a dual-stack socket, and give its
	// IPv4 packets the hop limit of IPv6.
	old, ok = swapOption(fd, syscall.IPPROTO_IPV6, syscall.IPV6_UNICAST_HOPS, ttl)
	if old < 0 { // the default, which would come back as an IPv4 time to live of 255
		old = usualTTL
	}
	return old, ok
}

func swapOption(fd uintptr, level, option, value int) (old int, ok bool) {
	old, err := syscall.GetsockoptInt(int(fd), level, option)
	return old, err == nil && syscall.SetsockoptInt(int(fd), level, option, value) == nil
}
