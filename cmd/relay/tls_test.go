package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/cmd/relay/internal/check"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// certificate is for 127.0.0.1, and can also issue others.
type certificate struct {
	leaf            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM string
}

// issue makes a certificate, which is self-signed if there is no issuer.
func issue(t *testing.T, name string, issuer *certificate, life time.Duration) *certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	c := &certificate{key: key, leaf: &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-24 * time.Hour),
		NotAfter:              time.Now().Add(life),
		IsCA:                  issuer == nil,
		BasicConstraintsValid: true,
	}}
	if issuer == nil {
		issuer = c
	}
	der, err := x509.CreateCertificate(rand.Reader, c.leaf, issuer.leaf, key.Public(), issuer.key)
	require.NoError(t, err)
	c.leaf, err = x509.ParseCertificate(der)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	c.certPEM = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	c.keyPEM = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	return c
}

func trusting(rootPEM string) *tls.Config {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(rootPEM))
	return &tls.Config{RootCAs: pool}
}

// logIn proves that a client with this TLS configuration gets as far as UDP.
func logIn(t *testing.T, invite session.URL, config *tls.Config) {
	t.Helper()
	conn, err := relay.Probe(t.Context(), invite.String(), session.DialOptions{TLS: config, Path: session.UDP, Timeout: cmdtest.Patience})
	require.NoError(t, err)
	require.NoError(t, conn.Close(t.Context(), ""))
}

func served(t *testing.T, host string, config *tls.Config) *x509.Certificate {
	t.Helper()
	conn, err := tls.Dial("tcp", host, config)
	require.NoError(t, err)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0]
}

func TestCertificateFilesAreReloadedOnceTheyMakeAPair(t *testing.T) {
	t.Parallel()
	ca := issue(t, "authority", nil, time.Hour)
	first, second := issue(t, "first", ca, time.Hour), issue(t, "second", ca, 2*time.Hour)
	certFile := cmdtest.WriteFile(t, "cert.pem", "\ufeff"+strings.ReplaceAll(first.certPEM, "\n", "\r\n"))
	keyFile := cmdtest.WriteFile(t, "key.pem", first.keyPEM)
	s := serve(t, t.TempDir(), "--tls-cert", certFile, "--tls-key", keyFile)
	assert.Empty(t, s.invite.Fingerprint)
	logIn(t, s.invite, trusting(ca.certPEM))
	untrusted := checkRelay(t, s.url())
	assert.Equal(t, check.TLS, untrusted.Failed)
	assert.Contains(t, untrusted.Advice, "does not trust")

	require.NoError(t, os.WriteFile(certFile, []byte(second.certPEM), 0o600))
	s.awaitLog("are not a certificate and its key")
	assert.Equal(t, "first", served(t, s.invite.Host, trusting(ca.certPEM)).Subject.CommonName)

	require.NoError(t, os.WriteFile(keyFile, []byte(second.keyPEM), 0o600))
	s.awaitLog("reloaded")
	assert.Equal(t, "second", served(t, s.invite.Host, trusting(ca.certPEM)).Subject.CommonName)
	assert.EqualValues(t, second.leaf.NotAfter.Unix(), s.metric("stepwire_certificate_expiry_timestamp_seconds"))
}

func TestASelfSignedFileIsPinnedAndKeepsItsInviteWorking(t *testing.T) {
	t.Parallel()
	first, second := issue(t, "first", nil, time.Hour), issue(t, "second", nil, time.Hour)
	file := cmdtest.WriteFile(t, "both.pem", first.certPEM+first.keyPEM)
	s := serve(t, t.TempDir(), "--tls-cert", file)
	assert.Equal(t, session.Fingerprint(first.leaf), s.invite.Fingerprint)

	require.NoError(t, os.WriteFile(file, []byte(second.certPEM+second.keyPEM), 0o600))
	s.awaitLog("restart the relay to change the invite")
	logIn(t, s.invite, nil)
}

func TestARelayWithAnExpiredCertificateIsNotReady(t *testing.T) {
	t.Parallel()
	expired := issue(t, "expired", issue(t, "authority", nil, time.Hour), -time.Hour)
	s := serve(t, t.TempDir(), "--tls-cert", cmdtest.WriteFile(t, "both.pem", expired.certPEM+expired.keyPEM))
	assert.False(t, s.ready())
	assert.Contains(t, s.Stderr(), "has expired")
	if runtime.GOOS == "linux" { // Other systems verify in their own order.
		assert.Contains(t, checkRelay(t, s.url()).Advice, "not valid now")
	}
}

// pebble is an ACME authority for tests, to which every name is 127.0.0.1.
type pebble struct {
	*cmdtest.Process
	flags  []string // that send a relay to it
	client *tls.Config
}

func startPebble(t *testing.T, httpPort, tlsPort string) *pebble {
	t.Helper()
	dns, api, management := cmdtest.FreePort(t), cmdtest.FreePort(t), cmdtest.FreePort(t)
	resolver := cmdtest.Start(t, cmdtest.Tool(t, "pebble-challtestsrv", "-dns01", "127.0.0.1:"+dns, "-defaultIPv6", "",
		"-http01", "", "-https01", "", "-tlsalpn01", "", "-management", "127.0.0.1:0"))
	own := issue(t, "pebble", nil, time.Hour)
	ownFile := cmdtest.WriteFile(t, "cert.pem", own.certPEM)
	cmd := cmdtest.Tool(t, "pebble", "-dnsserver", "127.0.0.1:"+dns, "-config", cmdtest.WriteFile(t, "pebble.json", fmt.Sprintf(
		`{"pebble": {"listenAddress": "127.0.0.1:%s", "managementListenAddress": "127.0.0.1:%s", "certificate": %q, "privateKey": %q, "httpPort": %s, "tlsPort": %s}}`,
		api, management, ownFile, cmdtest.WriteFile(t, "key.pem", own.keyPEM), httpPort, tlsPort)))
	cmd.Env = append(os.Environ(), "PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0")
	p := &pebble{
		Process: cmdtest.Start(t, cmd),
		flags:   []string{"--acme", "relay.test", "--acme-directory", "https://127.0.0.1:" + api + "/dir", "--acme-ca", ownFile},
	}
	resolver.AwaitPort(dns)
	p.AwaitPort(api)
	p.AwaitPort(management)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: trusting(own.certPEM), DisableKeepAlives: true}}
	response, err := client.Get("https://127.0.0.1:" + management + "/roots/0")
	require.NoError(t, err)
	defer response.Body.Close()
	root, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	p.client = trusting(string(root))
	p.client.ServerName = "relay.test"
	return p
}

func TestACMEGetsACertificateByEitherChallengeAndKeepsIt(t *testing.T) {
	t.Parallel()
	for _, challenge := range []string{"http-01", "tls-alpn-01"} {
		t.Run(challenge, func(t *testing.T) {
			t.Parallel()
			dir, httpPort, tlsPort := t.TempDir(), cmdtest.FreePort(t), cmdtest.FreePort(t)
			ca := startPebble(t, httpPort, tlsPort)
			listen, challenges := "127.0.0.1:"+tlsPort, "off"
			if challenge == "http-01" {
				listen, challenges = "127.0.0.1:"+cmdtest.FreePort(t), "127.0.0.1:"+httpPort
			}
			flags := append([]string{"--listen", listen, "--acme-http", challenges}, ca.flags...)
			s := serve(t, dir, flags...)
			assert.Regexp(t, `^stepwire://\w+@relay\.test:\d+$`, s.url())
			cmdtest.Await(t, "a certificate", s.ready)
			logIn(t, session.URL{Host: listen, Key: s.invite.Key}, ca.client)
			first := served(t, listen, ca.client)

			s.Kill()
			ca.Kill()
			cmdtest.Await(t, "the saved certificate", serve(t, dir, flags...).ready)
			assert.Equal(t, first.SerialNumber, served(t, listen, ca.client).SerialNumber)
		})
	}
}

func TestACMECertifiesAnIPAddressByEitherChallengeAtTheFirstTry(t *testing.T) {
	t.Parallel()
	for _, challenge := range []string{"http-01", "tls-alpn-01"} {
		t.Run(challenge, func(t *testing.T) {
			t.Parallel()
			httpPort, tlsPort := cmdtest.FreePort(t), cmdtest.FreePort(t)
			ca := startPebble(t, httpPort, tlsPort)
			flags := []string{"--acme", "127.0.0.1", "--listen", "127.0.0.1:" + tlsPort, "--acme-http", "off"}
			if challenge == "http-01" {
				flags = []string{"--acme", "127.0.0.1", "--acme-http", "127.0.0.1:" + httpPort}
			}
			s := serve(t, t.TempDir(), append(ca.flags, flags...)...)
			assert.Regexp(t, `^stepwire://\w+@127\.0\.0\.1:\d+$`, s.url())
			cmdtest.Await(t, "a certificate", s.ready)
			logIn(t, s.invite, &tls.Config{RootCAs: ca.client.RootCAs})
			assert.Equal(t, 1, strings.Count(ca.Stdout(), "Pulled a task"), "validations")
		})
	}
}

func TestACMESaysWhichPortsItNeedsWhenTheAuthorityCannotGetIn(t *testing.T) {
	t.Parallel()
	ca := startPebble(t, cmdtest.FreePort(t), cmdtest.FreePort(t))
	s := serve(t, t.TempDir(), append(ca.flags, "--acme-http", "127.0.0.1:0")...)
	s.awaitLog("port 80 or 443")
	status, body := s.get("/readyz")
	assert.Equal(t, http.StatusServiceUnavailable, status)
	assert.Contains(t, body, "no certificate for relay.test")
}
