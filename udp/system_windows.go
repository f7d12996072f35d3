package udp

import "golang.org/x/sys/windows"

func bufferSizes(fd uintptr) (read, write int) {
	// An unknown size is reported as zero.
	read, _ = windows.GetsockoptInt(windows.Handle(fd), windows.SOL_SOCKET, windows.SO_RCVBUF)
	write, _ = windows.GetsockoptInt(windows.Handle(fd), windows.SOL_SOCKET, windows.SO_SNDBUF)
	return read, write
}

func swapTTL(fd uintptr, ttl int) (old int, ok bool) {
	old, err := windows.GetsockoptInt(windows.Handle(fd), windows.IPPROTO_IP, windows.IP_TTL)
	return old, err == nil && windows.SetsockoptInt(windows.Handle(fd), windows.IPPROTO_IP, windows.IP_TTL, ttl) == nil
}
