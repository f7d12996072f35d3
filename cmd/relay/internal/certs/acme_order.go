package certs

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"
)

const (
	orderTimeout   = 5 * time.Minute
	requestTimeout = 30 * time.Second
	// shortLived is the only profile under which Let's Encrypt certifies an IP address.
	shortLived = "shortlived"
)

// order gets a certificate by one type of challenge, and so risks one failed validation.
func (a *ACME) order(ctx context.Context, challengeType string) (*tls.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: a.opts.Roots}}
	defer transport.CloseIdleConnections()
	client := acmez.Client{
		Client:           &acme.Client{Directory: a.opts.Directory, UserAgent: "stepwire", HTTPClient: &http.Client{Transport: transport, Timeout: requestTimeout}},
		ChallengeSolvers: map[string]acmez.Solver{challengeType: &a.solver},
	}
	directory, err := client.GetDirectory(ctx)
	if err != nil {
		return nil, err
	}
	account, err := a.account(ctx, client.Client)
	if err != nil {
		return nil, err
	}

	key, err := newKey()
	if err != nil {
		return nil, err
	}
	request, err := acmez.NewCSR(key, []string{a.opts.Name})
	if err != nil {
		return nil, err
	}
	params, err := acmez.OrderParametersFromCSR(account, request)
	if err != nil {
		return nil, err
	}
	params.Profile = profileFor(a.opts.Name, directory)
	chains, err := client.ObtainCertificate(ctx, params)
	if err != nil {
		return nil, err
	}
	if len(chains) == 0 {
		return nil, errors.New("the authority sent no certificate")
	}
	keyPEM, err := encodeKey(key)
	if err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair(chains[0].ChainPEM, keyPEM)
	return &cert, err
}

// account returns the saved key's account, which the authority makes if it has none.
func (a *ACME) account(ctx context.Context, client *acme.Client) (acme.Account, error) {
	key, err := a.cache.accountKey()
	if err != nil {
		return acme.Account{}, err
	}
	account := acme.Account{PrivateKey: key, TermsOfServiceAgreed: true}
	if a.opts.Email != "" {
		account.Contact = []string{"mailto:" + a.opts.Email}
	}
	account, err = client.NewAccount(ctx, account)
	if err != nil {
		return account, fmt.Errorf("registering the account: %w", err)
	}
	return account, nil
}

func profileFor(name string, directory acme.Directory) string {
	if _, err := netip.ParseAddr(name); err != nil || directory.Meta == nil {
		return ""
	}
	if _, offered := directory.Meta.Profiles[shortLived]; !offered {
		return ""
	}
	return shortLived
}

func newKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// A solver answers the challenge of the order under way. It is safe for concurrent use.
type solver struct {
	challenge atomic.Pointer[acme.Challenge]
}

// Present implements acmez.Solver.
func (s *solver) Present(_ context.Context, c acme.Challenge) error {
	s.challenge.Store(&c)
	return nil
}

// CleanUp implements acmez.Solver.
func (s *solver) CleanUp(context.Context, acme.Challenge) error {
	s.challenge.Store(nil)
	return nil
}

func (s *solver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := s.challenge.Load()
	if c == nil || r.URL.Path != c.HTTP01ResourcePath() {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, c.KeyAuthorization) // If it is lost, the authority says so.
}

func (s *solver) certificate() (*tls.Certificate, error) {
	c := s.challenge.Load()
	if c == nil || c.Type != acme.ChallengeTypeTLSALPN01 {
		return nil, errors.New("no TLS challenge is under way")
	}
	return acmez.TLSALPN01ChallengeCert(*c)
}
