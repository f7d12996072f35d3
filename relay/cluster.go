package relay

import (
	"context"
	"slices"
	"sync"
	"time"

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

	mu        sync.Mutex
	seen      clusterView
	announced bool // so the store should have this relay on its list
}

// A clusterView is what the relay last learned from the store.
type clusterView struct {
	relays  []string // never modified
	err     error
	settled time.Time // no room is to be taken before then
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
	others := slices.DeleteFunc(slices.Clone(c.view().relays), func(name string) bool { return name == c.server.name })
	if len(others) == 0 {
		return ""
	}
	return others[c.server.random()%uint64(len(others))]
}

// announce keeps this relay on the store's list, unless it is stopping, and
// learns who else is.
func (c *cluster) announce(ctx context.Context) error {
	s := c.server
	ttl := leaseTTL
	if !s.life.serving() {
		ttl = 0
	}
	c.mu.Lock()
	expectListed := c.announced
	c.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	relays, err := c.store.Announce(ctx, s.name, ttl)
	if err != nil {
		c.observe(err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.announced = true
	if err != nil {
		return err
	}
	if at, listed := slices.BinarySearch(relays, s.name); !listed {
		relays = slices.Insert(relays, at, s.name)
		if expectListed { // the store has restarted, or this relay was cut off from it
			c.seen.settled = s.listener.Now().Add(settleTime)
		}
	}
	c.seen.relays = relays[:min(len(relays), proto.MaxRelays)]
	return nil
}

// observe records how a call to the store went.
func (c *cluster) observe(err error) {
	c.mu.Lock()
	before := c.seen.err
	c.seen.err = err
	c.mu.Unlock()
	if err != nil {
		c.server.totals.add(func(s *Stats) { s.StoreErrors++ })
	}
	if err != nil && before == nil {
		c.server.log.Error("the store is down: running rooms go on, new ones are refused", "error", err)
	} else if err == nil && before != nil {
		c.server.log.Info("the store is back")
	}
}

func (c *cluster) schedule(after time.Duration) {
	c.server.listener.AfterFunc(after, func() {
		c.syncing.Lock()
		defer c.syncing.Unlock()
		if !c.server.life.stopped() {
			c.sync()
			c.schedule(syncInterval)
		}
	})
}

// sync renews every room's lease and sends the store what is new.
func (c *cluster) sync() {
	if c.announce(context.Background()) != nil {
		return
	}
	var rooms []*room
	var updates []store.Update
	c.server.rooms.each(func(now time.Time, r *room) {
		if r.life.running() || r.life == roomClosed { // any other is the next owner's to write
			rooms = append(rooms, r)
			updates = append(updates, r.nextUpdate(now))
		}
	})
	outcomes, err := c.write(updates)
	c.observe(err) // only a whole round shows that the store works
	for i, r := range rooms {
		r.stored.upToDate = err == nil && outcomes[i] == store.Stored
		if err != nil || outcomes[i] == store.Gap {
			continue // the next update rewrites the whole record
		}
		switch {
		case updates[i].Owner == "": // the last update of a closed room
			c.server.rooms.remove(r)
		case outcomes[i] == store.Fenced:
			c.fenced(r)
		}
	}
}

func (c *cluster) write(updates []store.Update) ([]store.Outcome, error) {
	if len(updates) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), bulkTimeout)
	defer cancel()
	return c.store.Write(ctx, updates)
}

// fenced finds out what the store has in place of a room's epoch, and tells the room.
func (c *cluster) fenced(r *room) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	record, err := c.store.Lookup(ctx, r.Name)
	if err == nil && len(record.Head) == 0 && record.TTL > 0 {
		return // the new owner has yet to say which room it has
	}
	head, _ := proto.ParseHead(record.Head) // one of a later version is as good as none
	r.group.Do(func(now time.Time) { r.fencedByStore(now, head) })
}

// leave stops each room, and gives the store its last state with the lease
// released, so that the next owner need not wait.
func (c *cluster) leave(stop func(time.Time, *room)) {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	var updates []store.Update
	c.server.rooms.each(func(now time.Time, r *room) {
		stop(now, r)
		u := r.nextUpdate(now)
		u.Lease = store.Lease{Epoch: r.epoch}
		updates = append(updates, u)
	})
	if c.announce(context.Background()) == nil {
		_, err := c.write(updates)
		c.observe(err) // and if it failed, the leases lapse by themselves
	}
}
