//go:build !js

package webrtc

import (
	"net"
	"net/netip"
	"sync"

	"github.com/pion/ice/v4"

	"github.com/stepwire/stepwire/session/internal/virtual"
	"github.com/stepwire/stepwire/udp"
)

const (
	// channelQueue is how many datagrams of one IP version may wait for one channel.
	channelQueue = 256
	// maxSources is how many addresses one channel hears from. Pion keeps a candidate for each.
	maxSources = 64
)

// Pion wants one local address of each version. They never leave this process.
var (
	local4 = netip.MustParseAddrPort("192.0.2.1:9")
	local6 = netip.MustParseAddrPort("[2001:db8::1]:9")
)

// A mux sorts a port's datagrams among its channels. Pion's own has no limit on a channel's
// queue or addresses, so one client's checks could fill the server's memory.
// It is safe for concurrent use.
type mux struct {
	write func(udp.Packet)

	mu       sync.Mutex
	byUfrag  map[string]*inbox // by the server's half of an ICE user name
	bySource map[netip.AddrPort]*inbox
}

var _ ice.UDPMux = (*mux)(nil)

// An inbox holds the datagrams that wait for one channel's agent.
type inbox struct {
	v4, v6  *virtual.Conn
	sources []netip.AddrPort
}

func (in *inbox) connFor(addr netip.Addr) *virtual.Conn {
	if addr.Unmap().Is4() {
		return in.v4
	}
	return in.v6
}

func (in *inbox) close() {
	in.v4.Close()
	in.v6.Close()
}

func newMux(write func(udp.Packet)) *mux {
	return &mux{write: write, byUfrag: map[string]*inbox{}, bySource: map[netip.AddrPort]*inbox{}}
}

// find returns the inbox for a datagram, or nil. An address belongs to the first channel that
// a check from it names, until that channel ends. The ufrag is empty unless the datagram is a check.
func (m *mux) find(source netip.AddrPort, ufrag string) *inbox {
	m.mu.Lock()
	defer m.mu.Unlock()
	if in := m.bySource[source]; in != nil {
		return in
	}
	in := m.byUfrag[ufrag]
	if in == nil || len(in.sources) == maxSources {
		return nil
	}
	in.sources = append(in.sources, source)
	m.bySource[source] = in
	return in
}

// GetListenAddresses implements ice.UDPMux.
func (*mux) GetListenAddresses() []net.Addr {
	return []net.Addr{net.UDPAddrFromAddrPort(local4), net.UDPAddrFromAddrPort(local6)}
}

// GetConn implements ice.UDPMux.
func (m *mux) GetConn(ufrag string, addr net.Addr) (net.PacketConn, error) {
	local, err := netip.ParseAddrPort(addr.String())
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byUfrag == nil {
		return nil, net.ErrClosed
	}
	in := m.byUfrag[ufrag]
	if in == nil {
		in = &inbox{v4: virtual.NewConn(local4, m.write, channelQueue), v6: virtual.NewConn(local6, m.write, channelQueue)}
		m.byUfrag[ufrag] = in
	}
	return in.connFor(local.Addr()), nil
}

// RemoveConnByUfrag implements ice.UDPMux.
func (m *mux) RemoveConnByUfrag(ufrag string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	in := m.byUfrag[ufrag]
	if in == nil {
		return
	}
	delete(m.byUfrag, ufrag)
	for _, source := range in.sources {
		delete(m.bySource, source)
	}
	in.close()
}

// Close implements ice.UDPMux.
func (m *mux) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, in := range m.byUfrag {
		in.close()
	}
	m.byUfrag, m.bySource = nil, nil
	return nil
}
