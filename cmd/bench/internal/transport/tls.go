package transport

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"
)

const serverName = "bench.invalid"

// serverTLS makes a certificate, and returns it as the credential that clientTLS trusts.
func serverTLS(protocol string) (config *tls.Config, credential []byte, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{DNSNames: []string{serverName}, NotAfter: time.Now().Add(24 * time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		NextProtos:   []string{protocol},
		MinVersion:   tls.VersionTLS13,
	}, der, nil
}

func clientTLS(protocol string, credential []byte) (*tls.Config, error) {
	certificate, err := x509.ParseCertificate(credential)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{RootCAs: roots, ServerName: serverName, NextProtos: []string{protocol}}, nil
}
