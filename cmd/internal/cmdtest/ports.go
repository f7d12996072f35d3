package cmdtest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
)

// These ports lie below those that any system gives to a socket which names
// none, so no other test's connection takes one while its server restarts.
const firstPort, portCount = 20000, 12000

var (
	portOffset = rand.Uint32N(portCount) // keeps test binaries that run at once apart
	portsTried atomic.Uint32
)

// FreePort returns a loopback port that is free for both TCP and UDP, and that
// no other call has returned. It is for a program that cannot choose its own.
func FreePort(t *testing.T) string {
	t.Helper()
	for range 100 {
		port := strconv.Itoa(int(firstPort + (portOffset+portsTried.Add(1))%portCount))
		if free("127.0.0.1:" + port) {
			return port
		}
	}
	t.Fatal("found no free port on loopback")
	return ""
}

func free(addr string) bool {
	starting.Lock()
	defer starting.Unlock()
	tcp, err := net.Listen("tcp", addr)
	if err != nil {
		return false
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", addr)
	if err != nil {
		return false
	}
	defer udp.Close()
	return true
}

// AwaitPort waits until the process listens on a TCP port of loopback.
func (p *Process) AwaitPort(port string) {
	p.T.Helper()
	p.Await("port "+port, func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}
