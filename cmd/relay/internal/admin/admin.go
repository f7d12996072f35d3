// Package admin is what an operator and their monitoring see of a relay:
// metrics, health, readiness, profiles and a status page. It changes nothing,
// and has no login.
package admin

import (
	"fmt"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stepwire/stepwire/cmd/relay/internal/certs"
	"github.com/stepwire/stepwire/relay"
)

// Relay is the part of a relay.Server that is observed.
type Relay interface {
	Ready() error
	Stats() relay.Stats
	Rooms() []relay.RoomInfo
}

// Log is the part of the relay's log that is observed.
type Log interface{ Dropped() uint64 }

type observer struct {
	log     Log
	relay   Relay
	cert    certs.Source
	started time.Time
}

// Handler serves the admin address. Behind a proxy, cert is nil.
func Handler(r Relay, cert certs.Source, log Log) http.Handler {
	o := &observer{relay: r, cert: cert, log: log, started: time.Now()}
	registry := prometheus.NewRegistry()
	registry.MustRegister(o, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", o.serveStatus)
	mux.HandleFunc("GET /status.js", serveScript)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		r.Stats() // It takes the relay's lock, so a stuck relay fails the probe by timing out.
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := o.ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	// Not pprof.Cmdline: the command line may hold Redis's password.
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return mux
}

// ready returns why a player could not open a room now.
func (o *observer) ready() error {
	if err := o.relay.Ready(); err != nil {
		return err
	}
	expiry, err := o.expiry()
	if !expiry.IsZero() && time.Now().After(expiry) {
		return fmt.Errorf("the certificate expired at %s", expiry.UTC().Format(time.RFC3339))
	}
	return err
}

// expiry returns when players will start to refuse the certificate. It is zero
// for a pinned one, whose dates they ignore, and behind a proxy.
func (o *observer) expiry() (time.Time, error) {
	if o.cert == nil || o.cert.Fingerprint() != "" {
		return time.Time{}, nil
	}
	leaf, err := o.cert.Leaf()
	if err != nil {
		return time.Time{}, err
	}
	return leaf.NotAfter, nil
}
