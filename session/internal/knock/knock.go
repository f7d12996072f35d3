// Package knock decides when a page may open a WebSocket to a server that has been failing.
//
// Browsers punish failed WebSockets by delaying later ones: Chromium by up to 5 s once
// some sixteen have failed, and Firefox by up to a minute. A client that tried several
// times a second through an outage would therefore come back late. So it opens them ever
// more seldom, and in between it knocks, with an HTTP request that costs nothing if it fails.
package knock

import (
	"sync"
	"time"
)

const (
	firstWait   = 250 * time.Millisecond
	longestWait = 5 * time.Second
	// rareWait is for a server that answers knocks. It is tried without one only in case
	// an older release has taken its place.
	rareWait = 20 * time.Second
	maxHosts = 256 // past that, all are forgotten
)

// A Gate remembers the servers whose last WebSocket failed, and those that answer knocks.
// The zero Gate is ready, and it is safe for concurrent use.
type Gate struct {
	mu      sync.Mutex
	servers map[string]*server
}

type server struct {
	answers bool
	wait    time.Duration // zero unless the last WebSocket failed
	next    time.Time
}

func (s *server) backOff(now time.Time) {
	s.wait = min(max(2*s.wait, firstWait), longestWait)
	if s.answers {
		s.wait = rareWait
	}
	s.next = now.Add(s.wait)
}

// remember returns what is known of a host. The caller holds the lock.
func (g *Gate) remember(host string) *server {
	if g.servers[host] == nil {
		if g.servers == nil || len(g.servers) == maxHosts {
			g.servers = map[string]*server{}
		}
		g.servers[host] = new(server)
	}
	return g.servers[host]
}

// Admit reports whether a WebSocket to host may be tried without a knock, and counts the
// try. Some always are, since an older server or the page's policy may refuse every knock.
func (g *Gate) Admit(now time.Time, host string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.servers[host]
	if s == nil || s.wait == 0 {
		return true
	}
	if now.Before(s.next) {
		return false
	}
	s.backOff(now)
	return true
}

// Failed notes a WebSocket that did not open.
func (g *Gate) Failed(now time.Time, host string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.remember(host); s.wait == 0 {
		s.backOff(now)
	}
}

// Opened notes a WebSocket that did. It may have reached another server than the last
// one, so the gate forgets whether the host answers knocks.
func (g *Gate) Opened(host string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.servers, host)
}

// Answered notes that the server behind an open WebSocket has answered a knock.
func (g *Gate) Answered(host string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.remember(host).answers = true
}
