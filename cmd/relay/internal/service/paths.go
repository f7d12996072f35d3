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

// usePaths offers every path that a client may ask for.
func (s *service) usePaths(opts *relay.Options) error {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	public, err := candidates(ctx, s.settings.Addresses, net.DefaultResolver.LookupNetIP)
	if err != nil {
		s.warnLater("browsers will be offered this machine's own addresses for WebRTC, which fails behind NAT", err)
	}
	opts.Listen.Carriers = []session.Carrier{dtls.New(dtls.Options{}), webrtc.New(webrtc.Options{Public: public})}
	return nil
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// candidates returns the public address as ICE needs it, in numbers. With none,
// the carrier offers the socket's own addresses.
func candidates(ctx context.Context, cfg settings.Addresses, lookup lookupFunc) ([]netip.AddrPort, error) {
	socket, port := cfg.Listen, cmp.Or(cfg.Public.Port, cfg.Listen.Port)
	if cfg.UDPListen.Given {
		socket, port = cfg.UDPListen, cfg.UDPListen.Port
	}
	if ip, err := netip.ParseAddr(cfg.Public.Host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(ip, port)}, nil
	}
	if cfg.Public.Host == "" || cfg.Public.Loopback() || socket.Loopback() {
		return nil, nil
	}
	ips, err := lookup(ctx, "ip", cfg.Public.Host)
	if err != nil {
		return nil, err
	}
	var public []netip.AddrPort
	// Many systems list their own name under a loopback address in /etc/hosts.
	for _, ip := range slices.DeleteFunc(ips, netip.Addr.IsLoopback) {
		public = append(public, netip.AddrPortFrom(ip.Unmap(), port))
	}
	if len(public) == 0 {
		return nil, fmt.Errorf("%s is a loopback address here; see /etc/hosts", cfg.Public.Host)
	}
	return public, nil
}
