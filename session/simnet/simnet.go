// Package simnet runs sessions on a simulated network and its virtual clock.
// The code that runs is the code that ships, less TLS and HTTP, and one seed
// always gives the same run.
//
// Put [On] in the options of a client or server. Nothing happens until the
// network's clock runs, so use the calls that do not block: session.Connect and
// not Dial, Conn.Poll and not Receive, Conn.Disconnect and not Close, and
// Listener.Accept with a context that has ended.
package simnet

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp"
	"github.com/stepwire/stepwire/udp/netsim"
)

// On returns the network of a program on host. Like the host, it is not safe
// for concurrent use. A URL may name another host by its name or address. The
// program goes by the host's clock, so [netsim.Host.SetDrift] applies to it.
func On(host *netsim.Host) session.Network { return network{host: host} }

type network struct {
	host *netsim.Host
	skew time.Duration // how far the program's clock is ahead of the host's
}

func (n network) Now() time.Time  { return n.host.Now().Add(n.skew) }
func (n network) Rand() io.Reader { return n.host.Rand() }

func (n network) AfterFunc(d time.Duration, f func()) func() bool {
	pending := true
	timer := n.host.NewTimer(func() {
		pending = false
		f()
	})
	timer.Reset(d)
	return func() bool {
		timer.Stop()
		was := pending
		pending = false
		return was
	}
}

func (n network) Open(e *session.Endpoint, listen string) (session.Driver, error) {
	d := &driver{network: n, e: e}
	d.timer = n.host.NewTimer(func() { e.Advance(n.Now()) })
	var port uint16
	var err error
	if listen != "" {
		_, port, err = splitHostPort(listen)
		if err != nil {
			return nil, err
		}
	}
	d.socket, err = n.host.Bind(port, d.receive)
	if err != nil {
		return nil, err
	}
	if listen != "" {
		d.listener, err = n.host.Listen(d.socket.Port(), d.accept)
		if err != nil {
			d.socket.Close()
			return nil, err
		}
	}
	return d, nil
}

func splitHostPort(addr string) (string, uint16, error) {
	host, digits, err := net.SplitHostPort(addr)
	if err != nil {
		return "", 0, fmt.Errorf("simnet: %w", err)
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("simnet: the port of %s: %w", addr, err)
	}
	return host, uint16(port), nil
}

type driver struct {
	network
	e        *session.Endpoint
	timer    *netsim.Timer
	socket   *netsim.Socket
	listener *netsim.Listener // nil on a client
	batch    [1]udp.Packet
}

func (d *driver) receive(datagram netsim.Datagram) {
	d.batch[0] = udp.Packet{Data: datagram.Data, Remote: datagram.From, Local: datagram.To.Addr()}
	d.e.Receive(d.Now(), d.batch[:])
}

func (d *driver) Addr() netip.AddrPort { return netip.AddrPortFrom(d.host.Addr(), d.socket.Port()) }
func (d *driver) WakeAt(t time.Time)   { d.timer.ResetAt(t.Add(-d.skew)) }
func (d *driver) Wait()                {}

func (d *driver) LocalAddr(remote netip.Addr) netip.AddrPort { return d.socket.Source(remote) }

func (d *driver) WriteDatagrams(packets []udp.Packet) {
	for _, p := range packets {
		d.socket.SendFrom(p.Local, p.Remote, p.Data)
	}
}

func (d *driver) Reopen() {
	if socket, err := d.host.Bind(0, d.receive); err == nil {
		d.socket.Close()
		d.socket = socket
	}
}

func (d *driver) Close() {
	d.timer.Stop()
	d.socket.Close()
	if d.listener != nil {
		d.listener.Close()
	}
}
