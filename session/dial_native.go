//go:build !js

package session

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
)

// lookupTime limits the search for a server's other addresses, which are only
// needed if UDP fails on the one that TCP reached.
const lookupTime = 500 * time.Millisecond

// autoPath returns what [Auto] means on this platform.
func autoPath([]Carrier) Path { return Auto }

// dialWebSocket opens a control channel, and returns the server's addresses with
// the one that it reached first. The dialer races IPv6 and IPv4 (RFC 6555).
func (d *sockets) dialWebSocket(ctx context.Context, u URL) (*websocket.Conn, []netip.AddrPort, error) {
	tcp, err := (&net.Dialer{Control: d.tuneTCP}).DialContext(ctx, "tcp", u.Host)
	if err != nil {
		return nil, nil, err
	}
	d.noteCongestion(tcp.(*net.TCPConn))
	client := &http.Client{
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return tcp, nil },
			TLSClientConfig:   clientTLS(d.clientTLS, u.Fingerprint),
			DisableKeepAlives: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	conn, _, err := websocket.Dial(ctx, u.webSocket(), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library closes it
	if err != nil {
		tcp.Close()
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			err = fmt.Errorf("%w; if the server made its own certificate, the URL must end in its fingerprint", err)
		}
		return nil, nil, err
	}
	return conn, withOtherAddrs(ctx, addrPort(tcp.RemoteAddr()), u.Host), nil
}

func clientTLS(config *tls.Config, fingerprint string) *tls.Config {
	config = config.Clone()
	if config == nil {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if fingerprint != "" {
		config.InsecureSkipVerify = true // the pin replaces the authorities, the name and the dates
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || Fingerprint(state.PeerCertificates[0]) != fingerprint {
				return ErrFingerprint
			}
			return nil
		}
	}
	return config
}

func withOtherAddrs(ctx context.Context, reached netip.AddrPort, hostPort string) []netip.AddrPort {
	addrs := []netip.AddrPort{reached}
	if _, err := netip.ParseAddrPort(hostPort); err == nil {
		return addrs
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	host, _, _ := net.SplitHostPort(hostPort)
	others, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // on failure, one address will do
	for _, other := range others {
		if addr := netip.AddrPortFrom(other.Unmap(), reached.Port()); !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}
