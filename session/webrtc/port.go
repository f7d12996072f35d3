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
	"strings"

	"github.com/pion/dtls/v3/pkg/crypto/selfsign"
	"github.com/pion/stun/v4"

	"github.com/stepwire/stepwire/session/internal/extension"
	"github.com/stepwire/stepwire/udp"
)

// A port is WebRTC's share of a server's UDP port.
type port struct {
	certificate tls.Certificate
	public      []netip.AddrPort
	mux         *mux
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
	p := &port{certificate: certificate, public: slices.Clone(c.public), mux: newMux(write)}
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

// Offer also takes a datagram that no channel wants, as a closed channel's last ones are no fault.
func (p *port) Offer(packet udp.Packet) bool {
	ufrag, ok := recognise(packet.Data)
	if !ok {
		return false
	}
	in := p.mux.find(packet.Remote, ufrag)
	return in == nil || in.connFor(packet.Remote.Addr()).Deliver(packet)
}

// recognise reports whether a datagram is DTLS (RFC 9443) or the STUN of ICE, and which channel it
// names, if it is a check. A request without a USERNAME is somebody asking for their own address.
func recognise(datagram []byte) (ufrag string, isWebRTC bool) {
	if !stun.IsMessage(datagram) {
		return "", len(datagram) > 0 && datagram[0] >= 20 && datagram[0] <= 63
	}
	msg := stun.Message{Raw: datagram}
	if msg.Decode() != nil {
		return "", false
	}
	username, err := msg.Get(stun.AttrUsername)
	ufrag, _, _ = strings.Cut(string(username), ":")
	return ufrag, err == nil || msg.Type != stun.BindingRequest
}

func (p *port) Close() { p.mux.Close() }
