package certs

import (
	"context"
	"crypto/x509"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/letsencrypt/pebble/v2/ca"
	"github.com/letsencrypt/pebble/v2/db"
	"github.com/letsencrypt/pebble/v2/va"
	"github.com/letsencrypt/pebble/v2/wfe"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/cmd/internal/cmdtest"
)

// A transcript is a log that a test can read as it grows.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) await(t *testing.T, text string, times int) {
	t.Helper()
	cmdtest.Await(t, "the log to say "+text, func() bool { return strings.Count(l.String(), text) >= times })
}

// briefLife is how long the test authority's shortlived certificates last.
const briefLife = 4 * time.Second

// An authority is Pebble in this process. It validates 127.0.0.1 at port80.
type authority struct {
	opts   ACMEOptions
	port80 *httptest.Server
	log    transcript
}

func startAuthority(t *testing.T) *authority {
	t.Setenv("PEBBLE_VA_NOSLEEP", "1")
	t.Setenv("PEBBLE_WFE_NONCEREJECT", "0")
	t.Setenv("PEBBLE_AUTHZREUSE", "0")
	a := &authority{port80: httptest.NewUnstartedServer(nil)}
	t.Cleanup(a.port80.Close)
	logger, store, port := log.New(&a.log, "", 0), db.NewMemoryStore(), a.port80.Listener.Addr().(*net.TCPAddr).Port
	profiles := map[string]ca.Profile{shortLived: {ValidityPeriod: uint64(briefLife / time.Second)}}
	for i := range 100 { // Pebble draws one for an order that names none.
		profiles[fmt.Sprint("classic", i)] = ca.Profile{}
	}
	front := wfe.New(logger, store, va.New(logger, port, port, true, "", store), ca.New(logger, store, "", "ecdsa", 0, 1, profiles), []string{"pebble.test"}, true, false, 0, 0)
	server := httptest.NewTLSServer(front.Handler())
	t.Cleanup(server.Close)
	a.opts = ACMEOptions{Name: "127.0.0.1", Directory: server.URL + wfe.DirectoryPath, Roots: x509.NewCertPool(), Cache: t.TempDir(), HTTP: true}
	a.opts.Roots.AddCert(server.Certificate())
	return a
}

// run runs a source until the test ends or stop is called.
func run(t *testing.T, source *ACME) (log *transcript, stop func()) {
	log = new(transcript)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { source.Run(ctx, slog.New(slog.NewTextHandler(log, nil))) })
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return log, stop
}

func TestAnIPAddressGetsAShortLivedCertificateAndItsRenewalsAreLogged(t *testing.T) {
	authority := startAuthority(t)
	require.NoError(t, os.WriteFile(cache{authority.opts.Cache, "127.0.0.1"}.path(""), []byte("half a file"), 0o600))
	source := NewACME(authority.opts)
	authority.port80.Config.Handler = source.Challenges()
	authority.port80.Start()
	log, _ := run(t, source)

	log.await(t, "certificate ready", 1)
	first, err := source.Leaf()
	require.NoError(t, err)
	assert.NoError(t, first.VerifyHostname("127.0.0.1"))
	require.InDelta(t, briefLife, first.NotAfter.Sub(first.NotBefore), float64(time.Second))
	assert.Contains(t, log.String(), "saved certificate is unusable")

	log.await(t, "certificate ready", 2)
	assert.NotContains(t, log.String(), "ERROR")
	authority.port80.Close()
	log.await(t, "cannot renew the certificate", 1)
	assert.Regexp(t, `cannot renew.*connection refused.*expires=.*retry_in=5m`, log.String())

	renewed, err := source.Leaf()
	require.NoError(t, err, "the last one stays in use")
	assert.True(t, renewed.NotAfter.After(first.NotAfter))
	saved, err := NewACME(authority.opts).Leaf()
	require.NoError(t, err)
	assert.Equal(t, renewed.SerialNumber, saved.SerialNumber)
}

func TestRestartsCannotUseUpTheAuthoritysFailedValidations(t *testing.T) {
	authority := startAuthority(t)
	authority.port80.Config.Handler = http.NotFoundHandler()
	authority.port80.Start()
	for start := range maxRefusals + 2 {
		source := NewACME(authority.opts)
		log, stop := run(t, source)
		log.await(t, "no certificate", 1)
		stop()
		_, err := source.Leaf()
		if start < maxRefusals {
			assert.ErrorContains(t, err, "returned 404", "the authority's own reason")
		} else {
			assert.ErrorContains(t, err, "the next order waits until")
		}
	}
	assert.Equal(t, maxRefusals, strings.Count(authority.log.String(), "set INVALID by completed challenge"))
}
