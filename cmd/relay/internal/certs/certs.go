// Package certs supplies a relay's TLS certificate: a pinned one, one from
// files that may change, or one from an ACME certificate authority.
package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"

	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
	"github.com/stepwire/stepwire/session"
)

// A Source keeps a certificate current. It is safe for concurrent use.
type Source interface {
	// Config returns the listener's TLS configuration.
	Config() *tls.Config
	// Fingerprint returns what invites pin, or "" if a CA vouches for the relay.
	Fingerprint() string
	// Leaf returns the certificate in use, or why there is none yet.
	Leaf() (*x509.Certificate, error)
	// Run renews or reloads the certificate until ctx ends.
	Run(ctx context.Context, log *slog.Logger)
}

// Pinned serves one certificate for ever.
func Pinned(cert tls.Certificate) Source { return pinned{cert} }

type pinned struct{ cert tls.Certificate }

func (p pinned) Config() *tls.Config               { return &tls.Config{Certificates: []tls.Certificate{p.cert}} }
func (p pinned) Fingerprint() string               { return session.Fingerprint(p.cert.Leaf) }
func (p pinned) Leaf() (*x509.Certificate, error)  { return p.cert.Leaf, nil }
func (p pinned) Run(context.Context, *slog.Logger) {}

// Files serves the certificate in a pair of PEM files, and follows changes to
// them. A self-signed one is pinned, so its replacements must keep its key.
func Files(certPath, keyPath string) (Source, error) {
	f := new(files)
	var err error
	f.cert, err = keyfile.Watch([]string{certPath, keyPath}, func() (*tls.Certificate, error) {
		cert, err := keyfile.Certificate(certPath, keyPath)
		if err != nil {
			return nil, err
		}
		if f.pin != "" && f.pin != session.Fingerprint(cert.Leaf) {
			return nil, fmt.Errorf("%s has another key than the one that invites pin; restart the relay to change the invite", certPath)
		}
		return &cert, nil
	})
	if err != nil {
		return nil, err
	}
	if leaf := f.cert.Get().Leaf; bytes.Equal(leaf.RawIssuer, leaf.RawSubject) {
		f.pin = session.Fingerprint(leaf)
	}
	return f, nil
}

type files struct {
	cert *keyfile.Watched[*tls.Certificate]
	pin  string
}

func (f *files) Config() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return f.cert.Get(), nil }}
}

func (f *files) Fingerprint() string              { return f.pin }
func (f *files) Leaf() (*x509.Certificate, error) { return f.cert.Get().Leaf, nil }

func (f *files) Run(ctx context.Context, log *slog.Logger) {
	f.cert.Run(ctx, log, func(*tls.Certificate) {})
}
