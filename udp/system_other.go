//go:build !unix && !windows

package udp

func bufferSizes(uintptr) (read, write int) { return 0, 0 }

func swapTTL(uintptr, int) (old int, ok bool) { return 0, false }
