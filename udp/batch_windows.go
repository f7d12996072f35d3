package udp

import (
	"net"
	"net/netip"
	"sync"

	"golang.org/x/sys/windows"
)

// clockPeriod is how often, in milliseconds, Windows is asked to advance its clock.
const clockPeriod = 1

// windowsIO keeps the system's clock fine while its socket is open. By default that
// clock, which time.Now reads and Go's timers go by, may move only every 15.6 ms. That
// is too coarse to measure a queue, or to send a copy 3 ms after its original.
type windowsIO struct {
	batchIO
	releaseClock func()
}

func newBatchIO(conn *net.UDPConn, bound netip.Addr, opts Options) (batchIO, error) {
	portable, err := newPortableIO(conn, bound, opts)
	if err != nil {
		return nil, err
	}
	// Windows counts these calls. If it refuses the first, it refuses the second too.
	_ = windows.TimeBeginPeriod(clockPeriod)
	return &windowsIO{portable, sync.OnceFunc(func() { _ = windows.TimeEndPeriod(clockPeriod) })}, nil
}

func (w *windowsIO) Close() error {
	w.releaseClock()
	return w.batchIO.Close()
}
