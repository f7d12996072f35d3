package service

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/stepwire/stepwire/cmd/relay/internal/settings"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/dtls"
	"github.com/stepwire/stepwire/session/webrtc"
)

// lookupTimeout is short because players wait for a relay that restarts.
const lookupTimeout = time.Second

// maxUDPHosts is the most addresses that session.ListenOptions takes.
const maxUDPHosts = 8

// usePaths offers every path that a client may ask for.
func (s *service) usePaths(opts *relay.Options) error {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	public, err := candidates(ctx, s.settings.Addresses, net.DefaultResolver.LookupNetIP)
	if s.settings.UDPPublic.Host != "" {
		opts.Listen.UDPPort = cmp.Or(s.settings.UDPPublic.Port, opts.Listen.UDPPort)
		for _, addr := range public[:min(len(public), maxUDPHosts)] {
			opts.Listen.UDPHosts = append(opts.Listen.UDPHosts, addr.Addr())
		}
		if err != nil {
			s.warnLater("players will send UDP to the address of their TCP; give --udp-public an IP address", err)
		}
	} else if err != nil {
		s.warnLater("browsers will be offered this machine's own addresses for WebRTC, which fails behind NAT", err)
	}
	opts.Listen.Carriers = []session.Carrier{dtls.New(dtls.Options{}), webrtc.New(webrtc.Options{Public: public})}
	return nil
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// candidates returns the public address for UDP in numbers, as ICE needs it. With
// none, the carrier offers the socket's own addresses.
func candidates(ctx context.Context, cfg settings.Addresses, lookup lookupFunc) ([]netip.AddrPort, error) {
	socket, port := cfg.Listen, cmp.Or(cfg.Public.Port, cfg.Listen.Port)
	if cfg.UDPListen.Given {
		socket, port = cfg.UDPListen, cfg.UDPListen.Port
	}
	at := cfg.Public
	if cfg.UDPPublic.Host != "" {
		at, port = cfg.UDPPublic, cmp.Or(cfg.UDPPublic.Port, cfg.UDPListen.Port, cfg.Listen.Port)
	}
	if ip, err := netip.ParseAddr(at.Host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(ip, port)}, nil
	}
	if cfg.UDPPublic.Host == "" && (at.Host == "" || at.Loopback() || socket.Loopback()) {
		return nil, nil
	}
	ips, err := lookup(ctx, "ip", at.Host)
	if err != nil {
		return nil, err
	}
	if !at.Loopback() { // Many systems list their own name under a loopback address in /etc/hosts.
		ips = slices.DeleteFunc(ips, netip.Addr.IsLoopback)
	}
	var public []netip.AddrPort
	for _, ip := range ips {
		public = append(public, netip.AddrPortFrom(ip.Unmap(), port))
	}
	if len(public) == 0 {
		return nil, fmt.Errorf("%s is a loopback address here; see /etc/hosts", at.Host)
	}
	return public, nil
}
