//go:build !linux

package session

import "syscall"

// tuneTCP has nothing to add here: Go has turned Nagle's delay off, and the
// lane's window keeps the kernel's queue short.
func (system) tuneTCP(_, _ string, _ syscall.RawConn) error { return nil }

// congestionOf returns "": only Linux lets a program choose.
func congestionOf(syscall.Conn) string { return "" }
