package netsim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

// ProxyOptions configure a Proxy. The zero value gives a perfect link on a free
// loopback port.
type ProxyOptions struct {
	// Listen is the address that clients use. Empty means "127.0.0.1:0".
	Listen  string
	Profile Profile
	Seed    uint64
}

// A Proxy forwards UDP and TCP on one port number to a target, across a
// simulated link whose Up direction leads to the target. All its clients share
// that link, so give each player a proxy. It is safe for concurrent use.
//
// Inside is a Network of two hosts that runs in real time, so TCP stalls and
// backs off as a [Stream] does. The addresses that [Faults].Drop sees are that
// network's, and Drop must not call the proxy.
type Proxy struct {
	target   netip.AddrPort
	packets  *net.UDPConn
	listener *net.TCPListener
	start    time.Time
	ctx      context.Context // ends on Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	mu        sync.Mutex
	wake      *time.Timer
	net       *Network
	near, far *Host // beside the clients, with the link; beside the target
	flows     map[netip.AddrPort]*proxyFlow
	ends      map[*Stream]*tunnelEnd
}

// tunnelPort is where the far host accepts streams.
const tunnelPort = 1

// NewProxy starts a proxy to the target, a host and port.
func NewProxy(target string, opts ProxyOptions) (*Proxy, error) {
	to, err := net.ResolveUDPAddr("udp", target)
	if err != nil {
		return nil, fmt.Errorf("proxy target: %w", err)
	}
	if to.Port == 0 {
		return nil, fmt.Errorf("proxy target %q needs a port", target)
	}
	if err := opts.Profile.checkRanges(); err != nil {
		return nil, err
	}
	p := &Proxy{
		target: reachable(to.AddrPort()), start: time.Now(), net: New(opts.Seed),
		flows: map[netip.AddrPort]*proxyFlow{}, ends: map[*Stream]*tunnelEnd{},
	}
	near, far := "192.0.2.1", "192.0.2.2"
	if p.target.Addr().Is6() {
		near, far = "2001:db8::1", "2001:db8::2"
	}
	p.near, p.far = p.net.NewHost("near", netip.MustParseAddr(near)), p.net.NewHost("far", netip.MustParseAddr(far))
	p.near.SetProfile(opts.Profile)
	if _, err := p.far.Listen(tunnelPort, p.dialTarget); err != nil {
		return nil, err
	}
	if err := p.listen(cmp.Or(opts.Listen, "127.0.0.1:0")); err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.wake = time.AfterFunc(forever, func() { p.do(func() {}) })
	p.workers.Go(p.readClients)
	p.workers.Go(p.acceptClients)
	return p, nil
}

// reachable turns the address of a server that listens everywhere into one that
// can be dialled.
func reachable(a netip.AddrPort) netip.AddrPort {
	a = unmap(a)
	if !a.Addr().IsValid() || a.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), a.Port())
	}
	return a
}

func (p *Proxy) listen(addr string) error {
	want, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return err
	}
	// The free TCP port that the system picks may be taken for UDP.
	for tries := 20; ; tries-- {
		p.listener, err = net.ListenTCP("tcp", want)
		if err != nil {
			return err
		}
		p.packets, err = net.ListenUDP("udp", &net.UDPAddr{IP: want.IP, Port: int(p.Addr().Port()), Zone: want.Zone})
		if err == nil {
			return nil
		}
		p.listener.Close()
		if want.Port != 0 || tries == 0 {
			return err
		}
	}
}

// do brings the network up to the present and calls f on it, unless the proxy
// is closed.
func (p *Proxy) do(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return
	}
	p.net.Run(time.Since(p.start) - p.net.now)
	f()
	p.net.Run(0)
	if len(p.net.timers) > 0 {
		p.wake.Reset(p.net.timers[0].at - time.Since(p.start))
	}
}

// Addr returns the address for clients, the same for UDP and TCP.
func (p *Proxy) Addr() netip.AddrPort {
	return reachable(p.listener.Addr().(*net.TCPAddr).AddrPort())
}

// SetProfile changes the link.
func (p *Proxy) SetProfile(profile Profile) { p.do(func() { p.near.SetProfile(profile) }) }

// SetFaults replaces the link's faults. While TCP is blocked a client can still
// connect to the proxy itself, but hears nothing.
func (p *Proxy) SetFaults(f Faults) { p.do(func() { p.near.SetFaults(f) }) }

// CutStreams resets every TCP connection, on both sides.
func (p *Proxy) CutStreams() {
	p.do(func() {
		p.near.CutStreams()
		p.far.CutStreams()
	})
}

// Rebind makes each client's datagrams reach the target from a new port, as
// after a NAT has lost its mappings. What is sent to an old port is lost.
func (p *Proxy) Rebind() {
	p.do(func() {
		for _, f := range p.flows {
			f.reopen()
		}
	})
}

// Stats returns what the clients have sent and received.
func (p *Proxy) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.near.Stats()
}

// Close drops all traffic, closes every socket and waits for the proxy's
// goroutines. It always returns nil.
func (p *Proxy) Close() error {
	p.mu.Lock()
	p.cancel()
	p.wake.Stop()
	p.listener.Close()
	p.packets.Close()
	for _, f := range p.flows {
		f.close()
	}
	for _, e := range p.ends {
		e.abort()
	}
	p.mu.Unlock()
	p.workers.Wait()
	return nil
}
