// Package web serves arena's page: a lab in which two players meet over a
// simulated link, and a view that joins a real room from the browser.
package web

import (
	"bytes"
	"embed"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/internal/wasm"
	"github.com/stepwire/stepwire/session"
)

// Package is the page's Go half.
const Package = "github.com/stepwire/stepwire/cmd/arena/internal/web/page"

//go:embed static
var embedded embed.FS

// The page may reach any relay, but runs only its own code. Package session makes a worker from a blob.
const policy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src blob:; connect-src ws: wss: http: https:; " +
	"img-src 'self' data:; frame-ancestors 'none'"

// Handler serves the page. It is for the port of a relay without TLS, whose
// access key it gives to whoever can load the page.
func Handler(p *wasm.Program, accessKey string) http.Handler {
	static, err := fs.Sub(embedded, "static")
	if err != nil {
		panic(err) // the name is valid
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	for name, content := range map[string][]byte{"arena.wasm": p.Code, "wasm_exec.js": p.Loader} {
		built := time.Now()
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, name, built, bytes.NewReader(content))
		})
	}
	mux.HandleFunc("GET /invite", func(w http.ResponseWriter, r *http.Request) {
		// Another site could point its own name at this machine, and read the key.
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && host != "localhost" {
			http.Error(w, "open this page by the machine's address, not by a name", http.StatusForbidden)
			return
		}
		invite := session.URL{Host: r.Host, Key: accessKey, Plain: true}
		if host == strings.Trim(r.Host, "[]") {
			invite.Host += ":80"
		}
		http.ServeContent(w, r, "invite.txt", time.Time{}, strings.NewReader(invite.String()))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	})
}
