package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

// An authority issues certificates for the test's own addresses.
type authority struct {
	root tls.Certificate
	file string // the root, in PEM
}

// sign completes a certificate. It is self-signed if there is no issuer.
func sign(t *testing.T, template *x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func newAuthority(t *testing.T, name string) *authority {
	root := sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	return &authority{root, cmdtest.WriteFile(t, "root.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})))}
}

// install makes a folder a certificate store, of the kind that both browsers read, which trusts the authority.
func (a *authority) install(t *testing.T, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o700))
	cmdtest.Start(t, cmdtest.Tool(t, "certutil", "-d", "sql:"+dir, "-N", "--empty-password")).Succeed()
	cmdtest.Start(t, cmdtest.Tool(t, "certutil", "-d", "sql:"+dir, "-A", "-n", "test", "-t", "C,,", "-i", a.file)).Succeed()
}

// startRelay starts a relay that has a certificate from the authority. Its keys are the same each time.
func (a *authority) startRelay(t *testing.T, addr string) *relay.Server {
	certificate := sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "relay"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.ParseIP(ownAddress)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &a.root)
	server, err := relay.Listen(addr, relay.Options{AccessKey: "for-the-tests", TicketKey: auth.TicketKey{1}, Listen: session.ListenOptions{
		Options: sessionOptions(), TLS: &tls.Config{Certificates: []tls.Certificate{certificate}}, Origins: []string{"127.0.0.1:*"},
	}})
	require.NoError(t, err)
	t.Cleanup(server.Abort)
	return server
}

func (s *site) overTLS(b tab) {
	b.join(newAuthority(b.T, "A stranger").startRelay(b.T, "127.0.0.1:0").URL(), "secure", "", false)
	b.await("#message.error", containing(relay.Explain(session.ErrUnreachable)))

	s.withBot(b, "secure", netsim.Faults{}, session.WebRTC)
}
