package limit

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// MaxPending is the most control channels that may be waiting to log in.
	MaxPending          = 4096
	maxPendingPerSource = 1024

	maxSources    = 1 << 16 // whose rate of logins is tracked
	sweepInterval = 10 * time.Second
)

// Logins caps the number of control channels that have not logged in yet, and
// the rate of logins from each source. It is safe for concurrent use.
type Logins struct {
	perMinute int

	mu       sync.Mutex
	total    int
	pending  map[netip.Prefix]int
	rates    map[netip.Prefix]*rate.Limiter
	overflow *rate.Limiter // shared by the sources that rates has no room for
	swept    time.Time
}

// NewLogins returns a cap of so many logins a minute from each source.
func NewLogins(perMinute int) *Logins {
	l := &Logins{perMinute: perMinute, pending: map[netip.Prefix]int{}, rates: map[netip.Prefix]*rate.Limiter{}}
	l.overflow = l.newRate()
	return l
}

// source returns what the limits apply to. One IPv6 subscriber has a whole /64.
func source(addr netip.Addr) netip.Prefix {
	addr = addr.Unmap()
	return netip.PrefixFrom(addr.WithZone(""), min(addr.BitLen(), 64)).Masked()
}

// Enter counts a control channel as pending, if there is room for it.
func (l *Logins) Enter(addr netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := source(addr)
	if l.total == MaxPending || l.pending[from] == maxPendingPerSource {
		return false
	}
	l.total++
	l.pending[from]++
	return true
}

// Leave undoes a successful Enter.
func (l *Logins) Leave(addr netip.Addr) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := source(addr)
	l.total--
	l.pending[from]--
	if l.pending[from] == 0 {
		delete(l.pending, from)
	}
}

// Allow charges for a login, if it is within its source's rate.
func (l *Logins) Allow(now time.Time, addr netip.Addr) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > sweepInterval {
		l.sweep(now)
	}
	return l.rateOf(source(addr)).AllowN(now, 1)
}

// sweep forgets the sources that have their whole allowance back.
func (l *Logins) sweep(now time.Time) {
	l.swept = now
	for from, r := range l.rates {
		if r.TokensAt(now) >= float64(l.perMinute) {
			delete(l.rates, from)
		}
	}
}

func (l *Logins) rateOf(from netip.Prefix) *rate.Limiter {
	if r := l.rates[from]; r != nil {
		return r
	}
	if len(l.rates) == maxSources {
		return l.overflow
	}
	l.rates[from] = l.newRate()
	return l.rates[from]
}

func (l *Logins) newRate() *rate.Limiter {
	return rate.NewLimiter(rate.Limit(l.perMinute)/60, l.perMinute)
}
