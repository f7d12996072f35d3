package netsim

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	// maxFlows is how many client addresses a proxy remembers. One more evicts
	// the one that has been silent longest.
	maxFlows    = 1024
	maxDatagram = 1 << 16
	// socketBuffer holds the bursts that come while the proxy is not scheduled.
	socketBuffer = 1 << 20
)

// A proxyFlow carries one client's datagrams. It lives under its proxy's lock.
type proxyFlow struct {
	proxy     *Proxy
	client    netip.AddrPort
	near, far *Socket
	upstream  *net.UDPConn // nil if it could not be opened
	used      time.Duration
}

func (p *Proxy) readClients() {
	_ = p.packets.SetReadBuffer(socketBuffer) // the default serves too
	readDatagrams(p.packets, func(client netip.AddrPort, data []byte) {
		p.do(func() {
			f := p.flows[client]
			if f == nil {
				f = p.newFlow(client)
			}
			f.used = p.net.now
			f.near.Send(netip.AddrPortFrom(p.far.Addr(), f.far.port), data)
		})
	})
}

// readDatagrams reads until the socket is closed. Other errors are reports of
// datagrams that could not be delivered, which a link would have lost silently.
func readDatagrams(conn *net.UDPConn, handle func(from netip.AddrPort, data []byte)) {
	buf := make([]byte, maxDatagram)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buf)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			handle(from, buf[:n])
		}
	}
}

func (p *Proxy) newFlow(client netip.AddrPort) *proxyFlow {
	if len(p.flows) == maxFlows {
		p.stalestFlow().close()
	}
	f := &proxyFlow{proxy: p, client: client}
	// The hosts have far more ports than flows, and a failed write is a loss.
	f.near, _ = p.near.Bind(0, func(d Datagram) { _, _ = p.packets.WriteToUDPAddrPort(d.Data, client) })
	f.far, _ = p.far.Bind(0, f.forward)
	p.flows[client] = f
	return f
}

func (p *Proxy) stalestFlow() (stalest *proxyFlow) {
	for _, f := range p.flows {
		if stalest == nil || f.used < stalest.used {
			stalest = f
		}
	}
	return stalest
}

func (f *proxyFlow) forward(d Datagram) {
	if f.upstream == nil {
		f.reopen()
	}
	if f.upstream != nil {
		_, _ = f.upstream.Write(d.Data) // a failed write is a loss
	}
}

// reopen gives the flow a new socket towards the target. The old one closes
// afterwards, so that the port is sure to differ.
func (f *proxyFlow) reopen() {
	if f.upstream != nil {
		defer f.upstream.Close()
	}
	p := f.proxy
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(p.target))
	f.upstream = conn
	if err != nil {
		return
	}
	_ = conn.SetReadBuffer(socketBuffer) // the default serves too
	p.workers.Go(func() {
		readDatagrams(conn, func(_ netip.AddrPort, data []byte) {
			p.do(func() { f.far.Send(netip.AddrPortFrom(p.near.Addr(), f.near.port), data) })
		})
	})
}

func (f *proxyFlow) close() {
	f.near.Close()
	f.far.Close()
	if f.upstream != nil {
		f.upstream.Close()
	}
	delete(f.proxy.flows, f.client)
}
