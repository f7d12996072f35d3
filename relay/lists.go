package relay

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/relay/internal/names"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/quota"
	"github.com/stepwire/stepwire/relay/store"
	"github.com/stepwire/stepwire/session"
)

const (
	// A listing outlasts the failover of its room, and no more.
	listingRenewal = 2 * time.Second
	listingTTL     = 6 * time.Second

	// The pages that one address, and all together, may ask for in a period. The first
	// leaves an address half of its default allowance of logins.
	pagePeriod      = 10 * time.Second
	pagesPerAddress = 100
	pagesInAll      = 10_000
	// maxPageReads leaves most of the store's connections to the running rooms.
	maxPageReads = 4
)

// lists keep the listings of this relay's rooms in a directory, and answer clients
// from it. No answer touches a room. They are safe for concurrent use.
type lists struct {
	server    *Server
	directory store.Directory
	shared    bool // the directory is the cluster's, so a call to it may block
	quota     *quota.Quota
	reading   chan struct{} // holds a token for each read of a shared directory

	mu       sync.Mutex
	unposted map[listingKey]store.Listing // for a shared directory; the latest of each room
}

type listingKey struct{ game, room string }

func newLists(s *Server) *lists {
	l := &lists{
		server: s, quota: quota.New(pagePeriod, pagesPerAddress, pagesInAll),
		reading: make(chan struct{}, maxPageReads), unposted: map[listingKey]store.Listing{},
	}
	l.directory, l.shared = s.opts.Store.(store.Directory)
	if l.shared {
		s.every(syncInterval, l.flush)
	} else {
		l.directory = store.NewMemory(s.listener.Now)
	}
	return l
}

// post lists a room, or unlists it if the listing is nil. It never blocks.
func (l *lists) post(r proto.Room, listing []byte) {
	entry := store.Listing{Game: names.Clean(r.Game), Room: r.Name, Data: listing}
	if !l.shared {
		_ = l.directory.Post(context.Background(), []store.Listing{entry}, listingTTL) // memory cannot fail
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unposted[listingKey{entry.Game, entry.Room}] = entry
}

// flush sends the shared directory what is new. What a failure loses is renewed or
// lapses within seconds.
func (l *lists) flush() {
	l.mu.Lock()
	unposted := l.unposted
	l.unposted = map[listingKey]store.Listing{}
	l.mu.Unlock()
	if len(unposted) == 0 || l.server.cluster.view().mismatch != nil { // a relay with the wrong keys keeps out
		return
	}
	listings := slices.SortedFunc(maps.Values(unposted), func(a, b store.Listing) int {
		return cmp.Or(cmp.Compare(a.Game, b.Game), cmp.Compare(a.Room, b.Room))
	})
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	if err := l.directory.Post(ctx, listings, listingTTL); err != nil {
		l.server.cluster.complain(err)
	}
}

// answer returns the refusal that carries the page which the hello asks for, or one
// that says why not.
func (l *lists) answer(ctx context.Context, from netip.Addr, h *proto.Hello) error {
	if err := l.quota.Spend(l.server.listener.Now(), from); err != nil {
		return proto.Refuse(session.ErrLimit, "too many pages of rooms were asked for: %v", err)
	}
	limit := cmp.Or(h.List.Limit, proto.DefaultPage)
	listings, err := l.read(ctx, names.Clean(h.Game), h.List.After, limit+1) // the extra one shows whether more follow
	if err != nil {
		l.server.cluster.complain(err)
		return refuseStoreDown()
	}
	var page proto.Page
	for i, listing := range listings {
		if i == limit || !page.Add(listing.Data) {
			page.Next = listings[max(i-1, 0)].Room
			break
		}
	}
	return page.Refusal()
}

func (l *lists) read(ctx context.Context, game, after string, limit int) ([]store.Listing, error) {
	if !l.shared {
		return l.directory.List(ctx, game, after, limit)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	select {
	case l.reading <- struct{}{}:
		defer func() { <-l.reading }()
		return l.directory.List(ctx, game, after, limit)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
