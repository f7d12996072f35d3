//go:build !unix && !windows

package udp

func bufferSizes(uintptr) (read, write int) { return 0, 0 }
