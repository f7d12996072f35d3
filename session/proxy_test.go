package session_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/session"
)

// An office is an HTTP proxy that asks for a password, and leads to one server
// whatever name it is given.
type office struct {
	*httptest.Server
	listener *session.Listener
	outside  session.URL // the server, under a name that only the proxy knows
	tunnels  atomic.Int32
}

func newOffice(t *testing.T, start func(http.Handler) *httptest.Server) *office {
	o := &office{listener: listen(t, "127.0.0.1:0", session.ListenOptions{})}
	o.outside = o.listener.URL()
	o.outside.Host = fmt.Sprint("relay.invalid:", o.listener.Addr().Port())
	o.Server = start(o)
	t.Cleanup(o.Close)

	resolver := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = resolver })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("the office resolves no outside names")
	}}
	return o
}

func (o *office) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0" { // me:secret
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	far, err := net.Dial("tcp", o.listener.Addr().String())
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	o.tunnels.Add(1)
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, buffered)
	}()
	_, _ = io.Copy(near, far)
}

func (o *office) url(password string) *url.URL {
	u, _ := url.Parse(o.URL)
	u.User = url.UserPassword("me", password)
	return u
}

func setProxyVariables(t *testing.T, proxy, exceptions string) {
	for name, value := range map[string]string{"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": exceptions, "no_proxy": exceptions} {
		t.Setenv(name, value)
	}
}

func TestAClientLogsInAndResumesThroughTheProxyInItsEnvironment(t *testing.T) {
	o := newOffice(t, httptest.NewServer)
	setProxyVariables(t, o.url("secret").String(), "")
	client, err := dial(t, o.outside, session.DialOptions{})
	require.NoError(t, err)
	server, err := o.listener.Accept(t.Context())
	require.NoError(t, err)
	assert.False(t, client.RemoteAddr().IsValid(), "the proxy's address must not be taken for the server's")

	client.NetworkChanged()
	require.NoError(t, client.Send(0, []byte("again")))
	msg, err := server.Receive(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "again", string(msg.Data))
	assert.GreaterOrEqual(t, o.tunnels.Load(), int32(2))
}

func TestAProxyCanBeLeftOut(t *testing.T) {
	o := newOffice(t, httptest.NewServer)
	setProxyVariables(t, o.url("secret").String(), "")
	_, err := dial(t, o.outside, session.DialOptions{Proxy: http.ProxyURL(nil)})
	assert.ErrorContains(t, err, "resolves no outside names")

	setProxyVariables(t, o.url("secret").String(), ".invalid")
	_, err = dial(t, o.outside, session.DialOptions{})
	assert.ErrorContains(t, err, "resolves no outside names")
	assert.Zero(t, o.tunnels.Load())
}

func TestAProxysRefusalNamesTheProxyButNotItsPassword(t *testing.T) {
	o := newOffice(t, httptest.NewServer)
	_, err := dial(t, o.outside, session.DialOptions{Proxy: http.ProxyURL(o.url("mistaken"))})
	require.ErrorIs(t, err, session.ErrUnreachable)
	assert.ErrorContains(t, err, "through the proxy at "+o.Listener.Addr().String()+": Proxy Authentication Required")
	assert.NotContains(t, err.Error(), "mistaken")
}

func TestTheFingerprintIsTheServersAndDatagramsGoRoundTheProxy(t *testing.T) {
	o := newOffice(t, httptest.NewTLSServer)
	roots := x509.NewCertPool()
	roots.AddCert(o.Certificate())
	opts := session.DialOptions{Path: session.UDP, Proxy: http.ProxyURL(o.url("secret")), TLS: &tls.Config{RootCAs: roots}}
	client, err := dial(t, o.listener.URL(), opts)
	require.NoError(t, err)
	assert.Equal(t, o.listener.Addr(), client.RemoteAddr())
	assert.NotZero(t, o.tunnels.Load())

	o.outside.Fingerprint = session.Fingerprint(o.Certificate())
	_, err = dial(t, o.outside, opts)
	assert.ErrorIs(t, err, session.ErrFingerprint)
}

func TestAProgramsOwnDialerNeedNotGiveTCP(t *testing.T) {
	o := newOffice(t, httptest.NewServer)
	setProxyVariables(t, "", "")
	_, err := dial(t, o.outside, session.DialOptions{DialContext: func(_ context.Context, network, addr string) (net.Conn, error) {
		assert.Equal(t, "tcp "+o.outside.Host, network+" "+addr)
		conn, err := net.Dial(network, o.listener.Addr().String())
		return tunnel{conn}, err
	}})
	assert.NoError(t, err)
}

type tunnel struct{ net.Conn }

func (tunnel) RemoteAddr() net.Addr { return &net.UnixAddr{Name: "tunnel"} }

func TestALoginThatIsGivenUpEndsItsDial(t *testing.T) {
	began, ended := make(chan struct{}, 8), make(chan struct{}, 8)
	conn, err := session.Connect("stepwire://127.0.0.1:1", session.DialOptions{
		Timeout: time.Minute,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			began <- struct{}{}
			<-ctx.Done()
			ended <- struct{}{}
			return nil, ctx.Err()
		},
	})
	require.NoError(t, err)
	<-began
	conn.Abort()
	<-ended
}
