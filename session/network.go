package session

import (
	"io"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/udp"
)

// A Network is the world in which an [Endpoint] runs: its time, its randomness
// and its I/O. The default is the operating system's. Package simnet has one on
// a virtual clock, where a seed reproduces a run of the code that ships.
//
// Few programs need to write one. Network, [Driver] and [Pipe] will never gain a
// method, and are called from any goroutine that calls into this package.
type Network interface {
	// Now reads a monotonic clock.
	Now() time.Time
	// Rand is the source of secrets.
	Rand() io.Reader
	// AfterFunc is as time.AfterFunc: f never runs before it returns.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
	// Open starts to drive e: as a server at the address listen, or as a client
	// if that is empty.
	Open(e *Endpoint, listen string) (Driver, error)
}

// A Driver does the I/O of one [Endpoint]. It feeds in datagrams and the time,
// and on a server calls [Endpoint.Accept] for each new control channel.
//
// The endpoint calls these methods with its locks held and from any goroutine.
// Except for Wait they must not block, or call the endpoint before they return.
type Driver interface {
	// Addr returns the address that the endpoint listens on.
	Addr() netip.AddrPort
	// LocalAddr returns the address from which datagrams to remote leave, or the
	// zero one if none can.
	LocalAddr(remote netip.Addr) netip.AddrPort
	// WriteDatagrams sends packets, and does not keep their memory.
	WriteDatagrams(packets []udp.Packet)
	// WakeAt asks for [Endpoint.Advance] at t, in place of any earlier request.
	WakeAt(t time.Time)
	// Dial opens a control channel to u, and reports on it to c.
	Dial(u URL, c *Control) Pipe
	// Reopen replaces a client's datagram socket.
	Reopen()
	// Close starts to release everything. Pipes are closed, not aborted.
	Close()
	// Wait blocks until Close has been called and has taken effect, if blocking
	// means anything in this network.
	Wait()
}

// A Pipe is the sending half of a control channel: an ordered stream of whole
// messages that may stall or break. The rules for a [Driver]'s methods apply.
type Pipe interface {
	// Write queues a copy of msg, even while the channel is still being opened.
	Write(msg []byte)
	// Close sends what is queued, and then hangs up.
	Close()
	// Abort hangs up at once.
	Abort()
}
