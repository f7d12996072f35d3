package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mholt/acmez/v3"
	"github.com/mholt/acmez/v3/acme"
)

// lookInterval is the longest between two looks at the clock and the cache. The
// machine may have slept, and a relay that shares the cache may have renewed.
const lookInterval = time.Minute

// ACMEOptions say where and how to get a certificate.
type ACMEOptions struct {
	Name      string // a domain name or an IP address
	Email     string
	Directory string         // the authority's URL
	Roots     *x509.CertPool // trusted when talking to the authority; nil is the system's
	Cache     string         // the directory that keeps the account and certificates
	HTTP      bool           // Challenges is served on port 80
}

// ACME is a Source that gets and renews a certificate by RFC 8555. The
// authority checks the name either on port 443, through Config, or on port
// 80, through Challenges. Only Run places orders, so strangers' handshakes
// cannot use up the authority's rate limits.
type ACME struct {
	opts    ACMEOptions
	cache   cache
	solver  solver
	cert    atomic.Pointer[tls.Certificate]
	failure atomic.Pointer[error] // why there is no certificate
}

// NewACME returns a source that serves any saved certificate at once, and contacts
// the authority once it is run.
func NewACME(opts ACMEOptions) *ACME {
	a := &ACME{opts: opts, cache: cache{dir: opts.Cache, name: opts.Name}}
	a.failure.Store(new(errors.New("the order is under way")))
	_ = a.load() // Run reports the error.
	return a
}

// Challenges returns the handler for port 80.
func (a *ACME) Challenges() http.Handler { return &a.solver }

// Config implements Source.
func (a *ACME) Config() *tls.Config {
	return &tls.Config{
		NextProtos: []string{"http/1.1", acmez.ACMETLS1Protocol},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if slices.Equal(hello.SupportedProtos, []string{acmez.ACMETLS1Protocol}) {
				return a.solver.certificate()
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

func (a *ACME) current() (*tls.Certificate, error) {
	if cert := a.cert.Load(); cert != nil {
		return cert, nil
	}
	return nil, fmt.Errorf("no certificate for %s yet: %w", a.opts.Name, *a.failure.Load())
}

// load takes the saved certificate, if it lasts longer than the one in use.
func (a *ACME) load() error {
	saved, err := a.cache.certificate()
	if err != nil {
		return err
	}
	if cert := a.cert.Load(); cert == nil || saved.Leaf.NotAfter.After(cert.Leaf.NotAfter) {
		a.cert.Store(saved)
	}
	return nil
}

// Run gets a certificate whenever there is none, or the one in use is due.
func (a *ACME) Run(ctx context.Context, log *slog.Logger) {
	log = log.With("name", a.opts.Name)
	if err := a.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warn("the saved certificate is unusable, and will be replaced", "error", err)
	}
	plan := schedule{refusals: a.cache.refusals()}
	if leaf, err := a.Leaf(); err == nil {
		log.Info("certificate ready", "expires", leaf.NotAfter)
	} else if next := plan.next(nil); time.Now().Before(next) {
		err := fmt.Errorf("the authority has failed to reach this relay %d times within an hour, so the next order waits until %s",
			maxRefusals, next.UTC().Format(time.RFC3339))
		a.failure.Store(&err)
		log.Error("no certificate", "error", err)
	}
	for ctx.Err() == nil {
		leaf, _ := a.Leaf()
		wait := time.Until(plan.next(leaf))
		if wait <= 0 {
			a.renew(ctx, log, &plan)
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(wait, lookInterval)):
			_ = a.load() // The one in use stays.
		}
	}
}

// renew places one order, and records how it went.
func (a *ACME) renew(ctx context.Context, log *slog.Logger, plan *schedule) {
	cert, err := a.order(ctx, plan.challenge(a.opts.HTTP))
	if ctx.Err() != nil && err != nil {
		return
	}
	if err == nil {
		if err := a.cache.saveCertificate(cert); err != nil {
			log.Error("cannot save the certificate, so a restart will order another", "error", err)
		}
		a.cert.Store(cert)
		plan.succeeded(time.Now(), cert.Leaf)
		log.Info("certificate ready", "expires", cert.Leaf.NotAfter)
		return
	}

	why := causeOf(err)
	plan.failed(time.Now(), why)
	if why == refused {
		_ = a.cache.saveRefusals(plan.refusals) // Without them, only a restart may try too soon.
		err = fmt.Errorf("%w; check that the name leads to this machine, and that TCP port 80 or 443 reaches the relay", err)
	}
	a.failure.Store(&err)
	leaf, _ := a.Leaf()
	retry := time.Until(plan.next(leaf)).Round(time.Second).String()
	if leaf == nil {
		log.Error("no certificate", "error", err, "retry_in", retry)
	} else {
		log.Error("cannot renew the certificate", "error", err, "expires", leaf.NotAfter, "retry_in", retry)
	}
}

func causeOf(err error) cause {
	problem, _ := errors.AsType[acme.Problem](err)
	if _, validation := problem.Resource.(acme.Authorization); validation {
		return refused
	}
	if problem.Type == acme.ProblemTypeRateLimited {
		return rateLimited
	}
	return unavailable
}
