package session

import (
	"context"
	"crypto/rand"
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
	client     *DialOptions // nil on a server
	server     serveFunc    // nil on a client
	congestion string       // what to ask TCP for
}

// A serveFunc opens a server's sockets. It is a function for the reason that [serverSide] gives.
type serveFunc func(d *sockets, addr string) error

func serveWith(opts *ListenOptions) serveFunc {
	return func(d *sockets, addr string) error { return d.serve(addr, opts) }
}

func (system) Now() time.Time  { return time.Now() }
func (system) Rand() io.Reader { return rand.Reader }

func (system) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

func (s system) Open(e *Endpoint, listen string) (Driver, error) {
	d := &sockets{system: s, e: e}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	d.drive(e.shards[0])
	if s.server == nil {
		d.Reopen()
	} else if err := s.server(d, listen); err != nil {
		d.cancel()
		return nil, err
	}
	return d, nil
}

// sockets is the [Driver] on real sockets. It has one goroutine for each shard's
// datagrams, and two for each control channel.
type sockets struct {
	system
	e      *Endpoint
	addr   netip.AddrPort
	shards []*shardSocket // the Driver's own methods are those of the first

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

// A shardSocket is a shard's socket and timer.
type shardSocket struct {
	shard  *shard
	timer  *time.Timer
	socket atomic.Pointer[udp.Socket] // nil where there is no UDP
}

func (s *shardSocket) WriteDatagrams(packets []udp.Packet) {
	if socket := s.socket.Load(); socket != nil {
		socket.Write(packets)
	}
}

func (s *shardSocket) WakeAt(t time.Time) { s.timer.Reset(time.Until(t)) }

// drive gives a shard its driver, which has no socket yet.
func (d *sockets) drive(s *shard) {
	driver := &shardSocket{shard: s, timer: time.AfterFunc(time.Hour, func() { s.advance(time.Now()) })}
	driver.timer.Stop()
	s.driver = driver
	d.shards = append(d.shards, driver)
}

// read hands a socket's datagrams to its shard, until the socket or the driver is closed.
func (d *sockets) read(s *shard, socket *udp.Socket, batch int) {
	defer socket.Close()
	defer context.AfterFunc(d.ctx, func() { socket.Close() })()
	packets := udp.NewBatch(batch, maxForeignDatagram)
	for {
		n, err := socket.Read(packets)
		if err != nil {
			return
		}
		s.receive(time.Now(), packets[:n])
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
	only := d.shards[0]
	if old := only.socket.Swap(socket); old != nil {
		go old.Close() // it waits for its reader, who may want a lock that our caller holds
	}
	if !d.spawn(func() { d.read(only.shard, socket, clientBatch) }) {
		socket.Close()
	}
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
	if socket := d.shards[0].socket.Load(); socket != nil {
		return socket.Source(remote)
	}
	return netip.AddrPort{}
}

func (d *sockets) WriteDatagrams(packets []udp.Packet) { d.shards[0].WriteDatagrams(packets) }

var _ mesh.NATOpener = (*sockets)(nil)

func (d *sockets) OpenNAT(packet udp.Packet) {
	if socket := d.shards[0].socket.Load(); socket != nil {
		socket.WriteShortLived(packet, 2) // the second router drops it
	}
}

func (d *sockets) WakeAt(t time.Time) { d.shards[0].WakeAt(t) }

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
	for _, s := range d.shards {
		s.timer.Stop()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cancel()
}

func (d *sockets) Wait() {
	<-d.ctx.Done()
	d.tasks.Wait()
}
