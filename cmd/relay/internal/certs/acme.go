package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
)

// The wait after a failed order doubles between these. It starts above the
// minute for which autocert remembers a failure, and grows quickly enough to
// stay near the few failures an hour that public authorities allow.
const (
	firstRetry = 2 * time.Minute
	lastRetry  = time.Hour
)

// ACMEOptions say where and how to get a certificate.
type ACMEOptions struct {
	Domain    string
	Email     string
	Directory string         // the authority's URL
	Roots     *x509.CertPool // trusted when talking to the authority; nil is the system's
	Cache     string         // the directory that keeps the account and certificates
}

// ACME is a Source that gets and renews a certificate by RFC 8555. The
// authority checks the domain either on port 443, through Config, or on port
// 80, through Challenges.
type ACME struct {
	domain  string
	manager *autocert.Manager
	issued  atomic.Bool
	failure atomic.Pointer[error] // why nothing is issued yet
}

// NewACME returns a source that contacts the authority once it is run.
func NewACME(opts ACMEOptions) *ACME {
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: opts.Roots},
		IdleConnTimeout: time.Minute,
	}
	a := &ACME{domain: opts.Domain, manager: &autocert.Manager{
		Prompt:     autocert.AcceptTOS,
		Cache:      autocert.DirCache(opts.Cache),
		HostPolicy: autocert.HostWhitelist(opts.Domain),
		Email:      opts.Email,
		Client:     &acme.Client{DirectoryURL: opts.Directory, HTTPClient: &http.Client{Transport: transport}},
	}}
	a.failure.Store(new(errors.New("the order is under way")))
	return a
}

// Challenges returns the handler for port 80.
func (a *ACME) Challenges() http.Handler {
	handler := a.manager.HTTPHandler(http.NotFoundHandler())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host, _, err := net.SplitHostPort(r.Host); err == nil {
			r.Host = host // The host policy knows no ports.
		}
		handler.ServeHTTP(w, r)
	})
}

// Config implements Source.
func (a *ACME) Config() *tls.Config {
	return &tls.Config{
		NextProtos: []string{"http/1.1", acme.ALPNProto},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if slices.Equal(hello.SupportedProtos, []string{acme.ALPNProto}) {
				return a.manager.GetCertificate(hello)
			}
			return a.current()
		},
	}
}

// Fingerprint implements Source.
func (a *ACME) Fingerprint() string { return "" }

// Leaf implements Source.
func (a *ACME) Leaf() (*x509.Certificate, error) {
	cert, err := a.current()
	if err != nil {
		return nil, err
	}
	return cert.Leaf, nil
}

// current never places an order, so that strangers' handshakes cannot use up
// the authority's rate limits.
func (a *ACME) current() (*tls.Certificate, error) {
	if !a.issued.Load() {
		return nil, fmt.Errorf("no certificate for %s yet: %w", a.domain, *a.failure.Load())
	}
	return a.obtain()
}

// obtain asks as one fixed client would, so there is only one certificate.
func (a *ACME) obtain() (*tls.Certificate, error) {
	return a.manager.GetCertificate(&tls.ClientHelloInfo{
		ServerName:   a.domain,
		CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256},
	})
}

// Run gets the first certificate. From then on, autocert renews it.
func (a *ACME) Run(ctx context.Context, log *slog.Logger) {
	for wait := firstRetry; ; wait = min(2*wait, lastRetry) {
		// An order cannot be cancelled, so a shutdown leaves it behind.
		result := make(chan error, 1)
		go func() {
			_, err := a.obtain()
			result <- err
		}()
		select {
		case <-ctx.Done():
			return
		case err := <-result:
			if err == nil {
				a.issued.Store(true)
				log.Info("certificate ready", "domain", a.domain)
				return
			}
			a.failure.Store(&err)
			log.Error("no certificate; check that the domain names this machine, and that TCP port 80 or 443 reaches the relay",
				"domain", a.domain, "error", err, "retry_in", wait.String())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
