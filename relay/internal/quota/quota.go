// Package quota rations a request by the address that it comes from.
package quota

import (
	"fmt"
	"net/netip"
	"sync"
	"time"
)

// A Quota allows so many requests in each period, from one source and from all. The
// second bounds its memory. It is safe for concurrent use.
type Quota struct {
	period           time.Duration
	perSource, inAll int

	mu     sync.Mutex
	renews time.Time
	total  int
	spent  map[netip.Prefix]int
}

// New returns a quota of which nothing is spent.
func New(period time.Duration, perSource, inAll int) *Quota {
	return &Quota{period: period, perSource: perSource, inAll: inAll}
}

// Spend counts a request, or says which limit it is over. A source is an IPv4
// address or an IPv6 /64, which one subscriber has to itself.
func (q *Quota) Spend(now time.Time, from netip.Addr) error {
	from = from.Unmap().WithZone("")
	source := netip.PrefixFrom(from, min(from.BitLen(), 64)).Masked()

	q.mu.Lock()
	defer q.mu.Unlock()
	if !now.Before(q.renews) {
		q.renews = now.Add(q.period)
		q.total = 0
		q.spent = map[netip.Prefix]int{}
	}
	switch {
	case q.spent[source] >= q.perSource:
		return fmt.Errorf("the limit for one address is %d in %v", q.perSource, q.period)
	case q.total >= q.inAll:
		return fmt.Errorf("the relay's limit is %d in %v", q.inAll, q.period)
	}
	q.spent[source]++
	q.total++
	return nil
}
