package session_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/internal/conformance"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	eachPath(t, func(t *testing.T, path session.Path) {
		t.Parallel()
		conformance.Run(t, path, nil)
	})
}

func listen(t *testing.T, addr string, opts session.ListenOptions) *session.Listener {
	l, err := session.Listen(addr, opts)
	require.NoError(t, err)
	t.Cleanup(l.Abort)
	return l
}

func dial(t *testing.T, url session.URL, opts session.DialOptions) (*session.Conn, error) {
	opts.Timeout = time.Minute
	conn, err := session.Dial(t.Context(), url.String(), opts)
	if err == nil {
		t.Cleanup(conn.Abort)
	}
	return conn, err
}

func TestTheServerMustProveItself(t *testing.T) {
	url := listen(t, "127.0.0.1:0", session.ListenOptions{}).URL()
	url.Fingerprint = listen(t, "127.0.0.1:0", session.ListenOptions{}).URL().Fingerprint
	_, err := dial(t, url, session.DialOptions{})
	assert.ErrorIs(t, err, session.ErrFingerprint)

	url.Fingerprint = ""
	_, err = dial(t, url, session.DialOptions{TLS: &tls.Config{RootCAs: x509.NewCertPool()}})
	var untrusted *tls.CertificateVerificationError
	assert.ErrorAs(t, err, &untrusted)
	assert.ErrorContains(t, err, "the URL must end in its fingerprint")
}

func TestAnUnreachableServerGivesAnError(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	url := session.URL{Host: mute.Addr().String()}

	_, err = session.Dial(t.Context(), url.String(), session.DialOptions{Timeout: 50 * time.Millisecond})
	assert.ErrorIs(t, err, session.ErrUnreachable)
	assert.ErrorIs(t, err, session.ErrTimeout)

	_, err = session.Dial(ended(), url.String(), session.DialOptions{})
	assert.ErrorIs(t, err, context.Canceled)

	require.NoError(t, mute.Close())
	_, err = dial(t, url, session.DialOptions{})
	assert.ErrorIs(t, err, session.ErrUnreachable)
	assert.ErrorContains(t, err, url.Host)
}

func TestIPv6AndNamesOnRealSockets(t *testing.T) {
	six, err := session.Listen("[::1]:0", session.ListenOptions{})
	if err != nil {
		t.Skip("this machine has no IPv6 loopback:", err)
	}
	defer six.Abort()
	conn, err := dial(t, six.URL(), session.DialOptions{Path: session.UDP})
	require.NoError(t, err)
	assert.Equal(t, six.Addr(), conn.RemoteAddr())

	url := listen(t, "127.0.0.1:0", session.ListenOptions{}).URL()
	_, port, _ := net.SplitHostPort(url.Host)
	url.Host = "localhost:" + port
	_, err = dial(t, url, session.DialOptions{Path: session.UDP})
	assert.NoError(t, err)
}

func TestAPlainServerWithItsOwnUDPPortAndPages(t *testing.T) {
	l := listen(t, "127.0.0.1:0", session.ListenOptions{
		Plain: true, UDPAddr: "127.0.0.1:0",
		HTTP: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "a page") }),
	})
	_, err := dial(t, l.URL(), session.DialOptions{Path: session.UDP})
	require.NoError(t, err)

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + l.URL().Host + "/")
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, "a page", string(page))
}

func TestAnyPageMayAskWhetherTheServerIsUp(t *testing.T) {
	l := listen(t, "127.0.0.1:0", session.ListenOptions{Plain: true})
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Head("http://" + l.URL().Host + "/stepwire")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusNoContent, response.StatusCode)
	assert.Equal(t, "*", response.Header.Get("Access-Control-Allow-Origin"))
}

func TestClosingAListenerTellsItsClientsAndFreesThePort(t *testing.T) {
	l := listen(t, "127.0.0.1:0", session.ListenOptions{})
	conn, err := dial(t, l.URL(), session.DialOptions{})
	require.NoError(t, err)
	_, err = l.Accept(t.Context())
	require.NoError(t, err)

	_, err = session.Listen(l.Addr().String(), session.ListenOptions{})
	require.ErrorContains(t, err, l.Addr().String(), "the port is in use")

	require.NoError(t, l.Close())
	_, err = conn.Receive(t.Context())
	assert.ErrorIs(t, err, session.ErrShutdown)
	_, err = l.Accept(t.Context())
	assert.ErrorIs(t, err, net.ErrClosed)
	listen(t, l.Addr().String(), session.ListenOptions{})
}

func TestAServerWorksWithGatheringOff(t *testing.T) {
	conn, err := dial(t, listen(t, "127.0.0.1:0", session.ListenOptions{Gather: -1}).URL(), session.DialOptions{Path: session.UDP})
	require.NoError(t, err)
	assert.NoError(t, conn.Close(t.Context(), ""))
}
