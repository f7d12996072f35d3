package relay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/matching"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/store"
)

const (
	// poolRecheck is how often a relay asks for a pool in which it has rooms waiting
	// while another has the lease.
	poolRecheck = time.Second
	// maxPoolClaims bounds those requests in one round, which must not outlast a lease.
	maxPoolClaims = 32
)

// poolLeases keep the players of a pool together across a cluster. Only the relay
// with a pool's lease opens rooms for it, and the others send their logins there. It
// lets go once its rooms have filled, so matches spread over the relays.
//
// To the store, a pool is a room with an empty record. A lease that two relays
// believe they have costs only a wait, until their rooms merge.
//
// They are safe for concurrent use. A relay without a store has nil, and every pool.
type poolLeases struct {
	cluster *cluster
	offers  *matching.Index
	claims  singleflight.Group

	mu     sync.Mutex
	own    map[matching.Pool]poolLease
	others map[matching.Pool]time.Time // when another relay was last seen to have it
	pins   map[matching.Pool]int       // how many rooms are being opened in it
}

type poolLease struct {
	epoch lockstep.Epoch
	until time.Time
}

func newPoolLeases(c *cluster, offers *matching.Index) *poolLeases {
	l := &poolLeases{
		cluster: c, offers: offers,
		own: map[matching.Pool]poolLease{}, others: map[matching.Pool]time.Time{}, pins: map[matching.Pool]int{},
	}
	c.server.every(syncInterval, l.sync)
	return l
}

// pin keeps the relay from letting go of the pool, until unpin.
func (l *poolLeases) pin(pool matching.Pool) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pins[pool]++
}

func (l *poolLeases) unpin(pool matching.Pool) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pins[pool]--
	if l.pins[pool] == 0 {
		delete(l.pins, pool)
	}
}

// acquire gets the pool's lease, or refuses with where to go instead.
func (l *poolLeases) acquire(pool matching.Pool) error {
	if l == nil {
		return nil
	}
	err := l.claimOnce(pool)
	if errors.Is(err, store.ErrFenced) {
		err = l.claimOnce(pool) // which now finds the winner
	}
	switch {
	case errors.Is(err, store.ErrFenced):
		return proto.Refuse(proto.ErrRetry, "quick match is changing hands")
	case err != nil && proto.CodeOf(err) == "":
		l.cluster.complain(err)
		return refuseStoreDown()
	}
	return err
}

// claimOnce is claim, unless the relay has the lease. Calls that overlap share one
// claim, or they would fence each other.
func (l *poolLeases) claimOnce(pool matching.Pool) error {
	_, err, _ := l.claims.Do(string(pool), func() (any, error) {
		l.mu.Lock()
		held := l.now().Before(l.own[pool].until)
		l.mu.Unlock()
		if held {
			return nil, nil
		}
		return nil, l.claim(pool)
	})
	return err
}

// heldElsewhere reports whether the pool's players are gathering on another relay.
func (l *poolLeases) heldElsewhere(now time.Time, pool matching.Pool) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return now.Sub(l.others[pool]) < leaseTTL
}

// claim takes the pool's lease, or redirects to the relay that has it. A relay that
// could seat nobody takes none.
func (l *poolLeases) claim(pool matching.Pool) error {
	s, asked := l.cluster.server, l.now()
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	record, err := l.cluster.store.Lookup(ctx, string(pool))
	if err != nil {
		return err
	}
	if record.TTL > 0 && record.Owner != s.name {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.others[pool] = asked
		return l.cluster.redirect(record.Owner)
	}
	hasSeats := s.rooms.checkCapacity() == nil || l.offers.Has(pool)
	if !l.mayHold() || !hasSeats {
		return nil
	}
	epoch := lockstep.Epoch{Number: record.Epoch.Number + 1, Relay: s.id}
	if _, err := l.cluster.store.Claim(ctx, string(pool), record.Epoch, store.Lease{Epoch: epoch, Owner: s.name, TTL: leaseTTL}); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.own[pool] = poolLease{epoch, asked.Add(leaseTTL)}
	delete(l.others, pool)
	return nil
}

// sync keeps the leases of the pools in which rooms wait here, and of no others. If
// the store fails, they lapse; the cluster's own round reports that. A relay that is
// full holds none, but still learns where to send the players who wait in it.
func (l *poolLeases) sync() {
	l.forgetOthers()
	if l.renew() != nil || !l.takesPart() {
		return
	}
	for _, pool := range l.lacking() {
		err := l.claimOnce(pool)
		if err != nil && proto.CodeOf(err) == "" && !errors.Is(err, store.ErrFenced) {
			return
		}
	}
}

func (l *poolLeases) renew() error {
	asked, updates := l.now(), l.nextUpdates()
	outcomes, err := l.cluster.write(updates)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, u := range updates {
		pool := matching.Pool(u.Room)
		if l.own[pool].epoch != u.Epoch {
			continue // it was let go, or a login has claimed it afresh
		}
		if outcomes[i] == store.Stored {
			l.own[pool] = poolLease{u.Epoch, asked.Add(leaseTTL)}
		} else {
			delete(l.own, pool)
		}
	}
	return nil
}

// nextUpdates renews the leases that are in use, and lets go of the rest.
func (l *poolLeases) nextUpdates() (updates []store.Update) {
	s, mayHold := l.cluster.server, l.mayHold()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pool := range slices.Sorted(maps.Keys(l.own)) {
		u := store.Update{Room: string(pool), Lease: store.Lease{Epoch: l.own[pool].epoch}, Reset: true}
		if mayHold && (l.pins[pool] > 0 || l.offers.Has(pool)) {
			u.Owner = s.name
			u.TTL = leaseTTL
		} else {
			delete(l.own, pool)
		}
		updates = append(updates, u)
	}
	return updates
}

// lacking returns some of the pools in which rooms wait here without the lease: rooms
// that were rebuilt, or are listed, or have lost a player.
func (l *poolLeases) lacking() []matching.Pool {
	now, pools := l.now(), l.offers.Pools()
	l.mu.Lock()
	defer l.mu.Unlock()
	pools = slices.DeleteFunc(pools, func(pool matching.Pool) bool {
		_, owned := l.own[pool]
		return owned || now.Sub(l.others[pool]) < poolRecheck
	})
	slices.SortStableFunc(pools, func(a, b matching.Pool) int { return l.others[a].Compare(l.others[b]) })
	return pools[:min(len(pools), maxPoolClaims)]
}

// forgetOthers drops what is long out of date about other relays' leases.
func (l *poolLeases) forgetOthers() {
	now := l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.others, func(_ matching.Pool, seen time.Time) bool { return now.Sub(seen) >= time.Minute })
}

// takesPart is false for a relay that is stopping, or whose keys are not its cluster's.
func (l *poolLeases) takesPart() bool {
	return l.cluster.server.life.serving() && l.cluster.view().mismatch == nil
}

// mayHold is also false for a relay that is short of memory or time.
func (l *poolLeases) mayHold() bool {
	return l.takesPart() && l.cluster.server.capacity.shortage() == nil
}

func (l *poolLeases) now() time.Time { return l.cluster.server.listener.Now() }
