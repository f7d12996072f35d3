package relay

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/stepwire/stepwire/relay/internal/keycheck"
	"github.com/stepwire/stepwire/relay/internal/mirror"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/store"
)

const (
	// A lease can be this short because its lapse alone moves no room: a player
	// must also fail to reach the owner.
	leaseTTL     = 1500 * time.Millisecond
	syncInterval = 300 * time.Millisecond
	// settleTime lets owners write their rooms again after the store was away,
	// before anybody concludes from its records that they are dead.
	settleTime = 2 * time.Second

	storeTimeout = 2 * time.Second
	bulkTimeout  = 10 * time.Second // for the calls that carry snapshots
)

// A cluster is a relay's dealings with its store. They all happen outside the
// rooms' locks, and no match ever waits for them.
type cluster struct {
	server *Server
	store  store.Store

	syncing sync.Mutex // held through a round of updates

	complaints rate.Sometimes

	mu        sync.Mutex
	seen      clusterView
	judge     keycheck.Judge
	brink     mirror.Brink
	announced bool // so the store should have this relay on its list
}

func newCluster(s *Server) *cluster {
	return &cluster{
		server: s, store: s.opts.Store, complaints: rate.Sometimes{Interval: time.Minute},
		judge: keycheck.Judge{ListingTTL: leaseTTL, Patience: s.opts.Limits.SeatHold},
	}
}

// A clusterView is what the relay last learned from the store.
type clusterView struct {
	relays   []string  // never modified
	err      error     // of the latest call
	outage   error     // what readiness and the log say, which may outlast err
	settled  time.Time // no room is to be taken before then
	standing keycheck.Standing
	mismatch error // which keys differ, for an outsider
}

// ready returns why the relay can open no rooms, as far as the store decides that.
func (c *cluster) ready() error {
	if c == nil {
		return nil
	}
	if view := c.view(); view.standing == keycheck.Unchecked && view.err == nil {
		_ = c.announce(context.Background()) // The view keeps the error.
	}
	switch view := c.view(); {
	case view.outage != nil:
		return fmt.Errorf("relay: %w: %w", ErrStoreDown, view.outage)
	case view.mismatch != nil:
		return fmt.Errorf("relay: %w%.0w", view.mismatch, ErrStoreDown)
	}
	return nil
}

// view is zero for a relay without a store.
func (c *cluster) view() clusterView {
	if c == nil {
		return clusterView{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.seen
}

// successor returns another relay that is up, if there is one.
func (c *cluster) successor() string {
	if c == nil {
		return ""
	}
	others := slices.DeleteFunc(slices.Clone(c.view().relays), func(name string) bool { return name == c.server.name })
	if len(others) == 0 {
		return ""
	}
	return others[c.server.random()%uint64(len(others))]
}

// announce keeps this relay on the store's list, unless it is stopping, stands aside or
// has the wrong keys, and learns who else is.
func (c *cluster) announce(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	before, stoodAside := c.view().standing, c.standsAside()
	listed, err := c.list(ctx)
	if err == nil {
		err = c.compareKeys(ctx, listed)
	}
	if err == nil && (c.view().standing != before || stoodAside && !c.standsAside()) {
		_, err = c.list(ctx)
	}
	if err != nil {
		c.observe(err)
	}
	return err
}

// standsAside reports whether this relay is full, and keeps off the list so that new
// rooms are sent to the others. The last one stays, or a relay with the wrong keys would
// take the cluster for gone.
func (c *cluster) standsAside() bool {
	return len(c.view().relays) > 1 && c.server.capacity.shortage() != nil
}

// list lists or unlists this relay, and returns those that were listed before.
func (c *cluster) list(ctx context.Context) ([]string, error) {
	s := c.server
	c.mu.Lock()
	expectListed, member := c.announced, c.seen.standing == keycheck.Member
	c.mu.Unlock()
	var ttl time.Duration
	if member && s.life.serving() && !c.standsAside() {
		ttl = leaseTTL
	}
	listed, err := c.store.Announce(ctx, s.name, ttl)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.announced = err != nil || ttl > 0
	if err != nil {
		return nil, err
	}
	relays := slices.Clone(listed)
	if at, found := slices.BinarySearch(relays, s.name); !found {
		relays = slices.Insert(relays, at, s.name)
		if expectListed { // the store has restarted, or this relay was cut off from it
			c.seen.settled = s.listener.Now().Add(settleTime)
		}
	}
	if !member {
		relays = []string{s.name} // its players' tickets are no good elsewhere
	}
	c.seen.relays = relays[:min(len(relays), proto.MaxRelays)]
	return listed, nil
}

// complain records a failure that concerns some rooms, and not the whole store.
func (c *cluster) complain(err error) {
	c.server.totals.add(func(s *Stats) { s.StoreErrors++ })
	c.complaints.Do(func() { c.server.log.Warn("a call to the store failed; this is logged once a minute", "error", err) })
}

// observe records whether the store works.
func (c *cluster) observe(err error) {
	c.mu.Lock()
	before, outage := c.seen.outage, c.brink.Outage(c.server.listener.Now(), err)
	c.seen.err = err
	c.seen.outage = outage
	c.mu.Unlock()
	if err != nil {
		c.server.totals.add(func(s *Stats) { s.StoreErrors++ })
	}
	if outage != nil && before == nil {
		c.server.log.Error("the store is down: running rooms go on, new ones are refused", "error", err)
	} else if outage == nil && before != nil {
		c.server.log.Info("the store is back")
	}
}
