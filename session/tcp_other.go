//go:build !linux

package session

import "syscall"

// tuneTCP has nothing to add here: Go has turned Nagle's delay off, and the
// stream's window keeps the kernel's queue short.
func tuneTCP(_, _ string, _ syscall.RawConn) error { return nil }
