package session

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stepwire/stepwire/session/internal/mesh"
	"github.com/stepwire/stepwire/udp"
)

// bbr is the congestion control to ask TCP for. The others take random loss for
// congestion, and then hold messages back for seconds.
const bbr = "bbr"

// system is the [Network] of the operating system, or of the browser.
type system struct {
	clientTLS  *tls.Config
	server     *ListenOptions // nil on a client
	congestion string         // what to ask TCP for
}

func (system) Now() time.Time  { return time.Now() }
func (system) Rand() io.Reader { return rand.Reader }

func (system) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

func (s system) Open(e *Endpoint, listen string) (Driver, error) {
	d := &sockets{system: s, e: e}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	d.timer = time.AfterFunc(time.Hour, func() { e.Advance(time.Now()) })
	d.timer.Stop()
	if s.server == nil {
		d.Reopen()
	} else if err := d.serve(listen, s.server); err != nil {
		d.cancel()
		return nil, err
	}
	return d, nil
}

// sockets is the [Driver] on real sockets. It has one goroutine for datagrams,
// and two for each control channel.
type sockets struct {
	system
	e      *Endpoint
	addr   netip.AddrPort
	timer  *time.Timer
	socket atomic.Pointer[udp.Socket] // nil where there is no UDP

	granted atomic.Pointer[string] // the congestion control of the latest TCP socket

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	mu     sync.Mutex // orders the start of goroutines before Close
	tasks  sync.WaitGroup
}

// spawn runs f for Wait to wait on, unless the driver is closed.
func (d *sockets) spawn(f func()) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return false
	}
	d.tasks.Go(f)
	return true
}

// adopt reads from a socket, in place of the one before.
func (d *sockets) adopt(socket *udp.Socket, batch int) {
	if old := d.socket.Swap(socket); old != nil {
		go old.Close() // it waits for its reader, who may want a lock that our caller holds
	}
	read := func() {
		defer socket.Close()
		defer context.AfterFunc(d.ctx, func() { socket.Close() })()
		packets := udp.NewBatch(batch, maxForeignDatagram)
		for {
			n, err := socket.Read(packets)
			if err != nil {
				return
			}
			d.e.Receive(time.Now(), packets[:n])
		}
	}
	if !d.spawn(read) {
		socket.Close()
	}
}

const (
	maxForeignDatagram = 1500 // what a guest on our port may receive
	clientBatch        = 16
)

// Reopen is also a client's first opening. Failure is not fatal: it looks like a
// network that blocks UDP, which a browser is.
func (d *sockets) Reopen() {
	socket, err := udp.Listen(":0", udp.Options{DSCP: d.e.opts.DSCP})
	if err != nil {
		d.e.opts.Logger.Debug("no UDP socket", "error", err)
		return
	}
	d.adopt(socket, clientBatch)
}

// noteCongestion records what a TCP socket was granted. If the first is refused
// what it asked for, it warns.
func (d *sockets) noteCongestion(socket syscall.Conn) {
	name := congestionOf(socket)
	if name == "" {
		return
	}
	first := d.granted.Swap(&name) == nil
	if first && name != d.congestion {
		d.e.opts.Logger.Warn("TCP cannot use BBR, so loss will delay the WebSocket path several times as long; "+
			"run `modprobe tcp_bbr` and add bbr to net.ipv4.tcp_allowed_congestion_control", "using", name)
	}
}

// tcpCongestion returns the congestion control of an endpoint's control channels,
// or "" if that is not known.
func (e *Endpoint) tcpCongestion() string {
	d, ok := e.driver.(*sockets)
	if !ok || d.granted.Load() == nil {
		return ""
	}
	return *d.granted.Load()
}

func (d *sockets) Addr() netip.AddrPort { return d.addr }

func (d *sockets) LocalAddr(remote netip.Addr) netip.AddrPort {
	if socket := d.socket.Load(); socket != nil {
		return socket.Source(remote)
	}
	return netip.AddrPort{}
}

func (d *sockets) WriteDatagrams(packets []udp.Packet) {
	if socket := d.socket.Load(); socket != nil {
		socket.Write(packets)
	}
}

var _ mesh.NATOpener = (*sockets)(nil)

func (d *sockets) OpenNAT(packet udp.Packet) {
	if socket := d.socket.Load(); socket != nil {
		socket.WriteShortLived(packet, 2) // the second router drops it
	}
}

func (d *sockets) WakeAt(t time.Time) { d.timer.Reset(time.Until(t)) }

func (d *sockets) Dial(u URL, c *Control) Pipe {
	pipe := newWebSocketPipe()
	d.spawn(func() {
		defer context.AfterFunc(d.ctx, pipe.Close)()
		conn, addrs, err := d.dialWebSocket(pipe.ctx, u)
		if err != nil {
			pipe.Abort()
			c.Broke(time.Now(), err)
			return
		}
		c.Connected(addrs)
		pipe.run(conn, c)
	})
	return pipe
}

func (d *sockets) Close() {
	d.timer.Stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cancel()
}

func (d *sockets) Wait() {
	<-d.ctx.Done()
	d.tasks.Wait()
}
