//go:build !windows && (!linux || stepwire_portable)

package udp

// The tag stepwire_portable has Linux use this too, so that whole sessions can be
// tested there on the code that macOS runs.
var newBatchIO = newPortableIO
