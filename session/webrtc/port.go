//go:build !js

package webrtc

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/pion/dtls/v3/pkg/crypto/selfsign"
	"github.com/pion/ice/v4"
	"github.com/pion/stun/v4"

	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/session/internal/virtual"
	"github.com/stepwire/stepwire/udp"
)

// portQueue is how many datagrams of one IP version may wait for pion.
const portQueue = 4096

// A port is WebRTC's share of a server's UDP port.
type port struct {
	certificate tls.Certificate
	public      []netip.AddrPort
	v4, v6      *virtual.Conn
	mux         *ice.MultiUDPMuxDefault
}

var _ extension.PortSharer = (*carrier)(nil)

func (c *carrier) SharePort(addr netip.AddrPort, write func(udp.Packet)) (extension.PortGuest, error) {
	if c.port != nil {
		return nil, errors.New("webrtc: this carrier already belongs to a server; make one for each")
	}
	certificate, err := selfsign.GenerateSelfSigned()
	if err != nil {
		return nil, fmt.Errorf("webrtc: making a certificate: %w", err)
	}
	p := &port{certificate: certificate, public: slices.Clone(c.public)}
	for i, public := range p.public {
		p.public[i] = netip.AddrPortFrom(public.Addr(), cmp.Or(public.Port(), addr.Port()))
	}
	if len(p.public) == 0 {
		own, err := ownAddrs(addr)
		if err != nil {
			return nil, fmt.Errorf("webrtc: finding this machine's addresses; set Public instead: %w", err)
		}
		p.public = own
	}
	// Pion wants one local address of each version. They never leave this process.
	p.v4 = virtual.NewConn(netip.MustParseAddrPort("192.0.2.1:9"), write, portQueue)
	p.v6 = virtual.NewConn(netip.MustParseAddrPort("[2001:db8::1]:9"), write, portQueue)
	p.mux = ice.NewMultiUDPMuxDefault(
		ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: p.v4, Logger: quiet.NewLogger("")}),
		ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: p.v6, Logger: quiet.NewLogger("")}),
	)
	c.port = p
	return p, nil
}

// ownAddrs returns where a socket bound to addr can be reached.
func ownAddrs(bound netip.AddrPort) ([]netip.AddrPort, error) {
	if !bound.Addr().IsUnspecified() {
		return []netip.AddrPort{bound}, nil
	}
	all, err := net.InterfaceAddrs()
	var addrs []netip.AddrPort
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addrs = append(addrs, netip.AddrPortFrom(prefix.Addr(), bound.Port()))
		}
	}
	return addrs[:min(len(addrs), maxAddrs)], err
}

func (p *port) Offer(packet udp.Packet) bool {
	if !isWebRTC(packet.Data) {
		return false
	}
	if packet.Remote.Addr().Is4() {
		return p.v4.Deliver(packet)
	}
	return p.v6.Deliver(packet)
}

// isWebRTC recognises DTLS (RFC 9443), and the STUN of ICE. A request without a
// USERNAME is somebody asking for their own address.
func isWebRTC(datagram []byte) bool {
	if !stun.IsMessage(datagram) {
		return len(datagram) > 0 && datagram[0] >= 20 && datagram[0] <= 63
	}
	msg := stun.Message{Raw: datagram}
	return msg.Decode() == nil && (msg.Type != stun.BindingRequest || msg.Contains(stun.AttrUsername))
}

func (p *port) Close() { go p.mux.Close() }
