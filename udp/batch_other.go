//go:build !linux

package udp

var newBatchIO = newPortableIO
