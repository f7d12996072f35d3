//go:build !stepwire_portable

package udp

var newBatchIO = newNativeIO
