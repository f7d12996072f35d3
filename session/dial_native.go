//go:build !js

package session

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/net/http/httpproxy"
)

// lookupTime limits the search for a server's addresses, which only UDP needs.
const lookupTime = 500 * time.Millisecond

// autoPath returns what [Auto] means on this platform.
func autoPath([]Carrier) Path { return Auto }

// dialWebSocket opens a control channel, and returns the server's addresses with
// the one that it reached first.
func (d *sockets) dialWebSocket(ctx context.Context, u URL) (*webSocket, []netip.AddrPort, error) {
	proxy, err := d.proxyFor(ctx, u)
	if err != nil {
		return nil, nil, fmt.Errorf("choosing a proxy: %w", err)
	}
	transport := &http.Transport{
		Proxy: http.ProxyURL(proxy), DialContext: d.dialTCP, DisableKeepAlives: true,
		TLSClientConfig: clientTLS(d.client.TLS, u.Fingerprint),
	}
	if proxy != nil {
		transport.DialTLSContext = d.dialProxyTLS
	}
	defer transport.CloseIdleConnections() // which also ends a dial that ctx has given up
	client := &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var reached netip.AddrPort
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if tcp, ok := got.Conn.RemoteAddr().(*net.TCPAddr); ok && proxy == nil {
			reached = addrPort(tcp)
		}
	}}
	conn, _, err := websocket.Dial(httptrace.WithClientTrace(ctx, trace), u.webSocket(), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // the library closes it
	if err != nil {
		return nil, nil, explainDial(err, proxy)
	}
	return newWebSocket(conn), d.serverAddrs(ctx, u, reached), nil
}

// proxyFor returns the proxy that leads to u, or nil. It reads the environment
// each time, which http.ProxyFromEnvironment does only once for a whole program.
func (d *sockets) proxyFor(ctx context.Context, u URL) (*url.URL, error) {
	target := &url.URL{Scheme: "https", Host: u.Host, Path: webSocketPath}
	if u.Plain {
		target.Scheme = "http"
	}
	if d.client.Proxy == nil {
		return httpproxy.FromEnvironment().ProxyFunc()(target)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	return d.client.Proxy(request)
}

// dialTCP connects to the server or its proxy. The default dialer races IPv6 and IPv4 (RFC 6555).
func (d *sockets) dialTCP(ctx context.Context, network, addr string) (net.Conn, error) {
	if d.client.DialContext != nil {
		return d.client.DialContext(ctx, network, addr)
	}
	conn, err := (&net.Dialer{Control: d.tuneTCP}).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	d.noteCongestion(conn.(*net.TCPConn))
	return conn, nil
}

// dialProxyTLS connects to an https proxy. Left to itself, net/http would hold
// the proxy to the server's fingerprint.
func (d *sockets) dialProxyTLS(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := d.dialTCP(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	config.ServerName, _, _ = net.SplitHostPort(addr) // net/http always gives a port
	if d.client.TLS != nil {
		config.RootCAs = d.client.TLS.RootCAs
	}
	return tls.Client(conn, config), nil
}

// explainDial strips the layers of HTTP from a dial's error, and adds the remedy.
func explainDial(err error, proxy *url.URL) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if proxy != nil { // its URL may hold a password
		return fmt.Errorf("through the proxy at %s: %w; to go round the proxy, list the server in NO_PROXY", proxy.Host, err)
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; if the server made its own certificate, the URL must end in its fingerprint", err)
	}
	return err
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

// serverAddrs returns where to try UDP: first the address that TCP reached, unless
// that was a proxy's or, as its port shows, a tunnel's.
func (d *sockets) serverAddrs(ctx context.Context, u URL, reached netip.AddrPort) (addrs []netip.AddrPort) {
	host, portText, _ := net.SplitHostPort(u.Host) // ParseURL has checked both
	port, _ := strconv.ParseUint(portText, 10, 16)
	if reached.Port() == uint16(port) {
		addrs = append(addrs, reached)
	}
	if literal, err := netip.ParseAddrPort(u.Host); err == nil {
		if len(addrs) == 0 {
			addrs = append(addrs, netip.AddrPortFrom(literal.Addr().Unmap(), literal.Port()))
		}
		return addrs
	}
	if d.client.Path == WebSocket {
		return addrs
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	named, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // behind a proxy, outside names may not resolve
	for _, ip := range named {
		if addr := netip.AddrPortFrom(ip.Unmap(), uint16(port)); !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}
