package session

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	loginTime            = 10 * time.Second // from the WebSocket's opening to the answer
	maxWaiting           = 4096             // control channels that have not logged in
	maxWaitingPerAddress = 1024
	maxSources           = 1 << 16 // addresses whose rate of logins is tracked
	sweepInterval        = 10 * time.Second
)

// A lobby limits the control channels that have not logged in yet, in number,
// time and rate. It is safe for concurrent use.
type lobby struct {
	perMinute int

	mu       sync.Mutex
	total    int
	waiting  map[netip.Prefix]int
	rates    map[netip.Prefix]*rate.Limiter
	overflow *rate.Limiter // shared by the addresses that rates has no room for
	swept    time.Time
}

func newLobby(perMinute int) *lobby {
	l := &lobby{perMinute: perMinute, waiting: map[netip.Prefix]int{}, rates: map[netip.Prefix]*rate.Limiter{}}
	l.overflow = l.newRate()
	return l
}

func (l *lobby) newRate() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
}

// source is what limits apply to. One IPv6 subscriber has a whole /64.
func source(addr netip.Addr) netip.Prefix {
	addr = addr.Unmap()
	return netip.PrefixFrom(addr.WithZone(""), min(addr.BitLen(), 64)).Masked()
}

func (l *lobby) allowLogin(now time.Time, addr netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > sweepInterval {
		l.swept = now
		for from, r := range l.rates {
			if r.TokensAt(now) >= float64(l.perMinute) {
				delete(l.rates, from)
			}
		}
	}
	r := l.rates[source(addr)]
	switch {
	case r != nil:
	case len(l.rates) < maxSources:
		r = l.newRate()
		l.rates[source(addr)] = r
	default:
		r = l.overflow
	}
	return r.AllowN(now, 1)
}

// count adds one to those who wait, or takes one away, within the limits.
func (l *lobby) count(from netip.Prefix, change int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total+change > maxWaiting || l.waiting[from]+change > maxWaitingPerAddress {
		return false
	}
	l.total += change
	if l.waiting[from] += change; l.waiting[from] == 0 {
		delete(l.waiting, from)
	}
	return true
}

// A lobbyPass is one control channel's place in the lobby. A nil pass has none.
type lobbyPass struct {
	ctx  context.Context // ends when it leaves
	done func()
}

func (p *lobbyPass) waiting() bool { return p != nil && p.ctx.Err() == nil }

func (p *lobbyPass) leave() {
	if p != nil {
		p.done()
	}
}

// Accept takes a new control channel from addr, on a server. The driver reports
// on the channel to the result.
func (e *Endpoint) Accept(pipe Pipe, addr netip.AddrPort) *Control {
	e.lookup(0) // waits for open to finish
	l, from := e.listener, source(addr.Addr())
	c := &Control{e: e, pipe: pipe, addrs: []netip.AddrPort{addr}}
	if !l.lobby.count(from, +1) {
		l.refuse(c, refusef(ErrLimit, "too many logins are under way; try again"))
		return c
	}
	ctx, cancel := context.WithCancel(l.ctx)
	release := sync.OnceFunc(func() {
		cancel()
		l.lobby.count(from, -1)
	})
	stop := e.opts.Network.AfterFunc(loginTime, func() {
		release()
		e.counters.refused(ErrTimeout)
		pipe.Abort()
	})
	c.lobby = &lobbyPass{ctx: ctx, done: func() {
		stop()
		release()
	}}
	return c
}
