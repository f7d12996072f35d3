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
	maxHosts    = 256 // past that, all are forgotten
)

// A Gate remembers the servers whose last WebSocket failed. The zero Gate is ready, and
// it is safe for concurrent use.
type Gate struct {
	mu      sync.Mutex
	failing map[string]*backOff
}

type backOff struct {
	wait time.Duration
	next time.Time
}

// Admit reports whether a WebSocket to host may be tried without a knock, and counts the
// try. Some always are, since an older server or the page's policy may refuse every knock.
func (g *Gate) Admit(now time.Time, host string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	b := g.failing[host]
	if b == nil {
		return true
	}
	if now.Before(b.next) {
		return false
	}
	b.wait = min(2*b.wait, longestWait)
	b.next = now.Add(b.wait)
	return true
}

// Failed notes a WebSocket that did not open.
func (g *Gate) Failed(now time.Time, host string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failing[host] != nil {
		return
	}
	if g.failing == nil || len(g.failing) == maxHosts {
		g.failing = map[string]*backOff{}
	}
	g.failing[host] = &backOff{wait: firstWait, next: now.Add(firstWait)}
}

// Opened notes a WebSocket that did.
func (g *Gate) Opened(host string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.failing, host)
}
