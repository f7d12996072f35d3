// Package matching is quick match's bookkeeping: which rooms wait for players, and
// which of their seats are spoken for.
package matching

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/names"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

// A Pool is the players who may be matched with each other. Its text begins with a
// control character, so it can stand among rooms' names and never be one.
type Pool string

// PoolOf returns the pool for a game, its valid rules and a room's settings. Every
// setting counts, except those that only say how the room is found.
func PoolOf(game string, rules lockstep.Rules, settings proto.Settings) Pool {
	settings.Quick = false
	settings.Coded = false
	settings.Listed = false
	settings.Values = nil
	settings.Tag = names.Clean(settings.Tag)
	encoded, _ := json.Marshal(proto.Room{Game: names.Clean(game), Rules: rules.WithDefaults(), Settings: settings})
	sum := sha256.Sum256(encoded)
	return Pool(fmt.Sprintf("\x1fpool:%x", sum[:16]))
}

// An Offer is a room's free seats. One without any offers nothing.
type Offer struct {
	Room   string
	Free   int
	Opened time.Time
	// Settled says that the room's players cannot move, so others must come to them.
	Settled bool
}

// compare puts first the room that is nearest to a start, then a settled one, and then
// the one that has waited longest.
func compare(a, b Offer) int {
	if a.Free == b.Free && a.Settled != b.Settled {
		if a.Settled {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Free, b.Free), a.Opened.Compare(b.Opened), cmp.Compare(a.Room, b.Room))
}

// An Index holds a relay's offers, at most one for each room. The zero value is
// empty. It is safe for concurrent use.
type Index struct {
	mu    sync.Mutex
	pools map[Pool][]Offer // sorted, and never empty
}

// Replace withdraws a room's last offer, and makes its next.
func (x *Index) Replace(pool Pool, last, next Offer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	offers := x.pools[pool]
	if i, found := slices.BinarySearchFunc(offers, last, compare); found {
		offers = slices.Delete(offers, i, i+1)
	}
	if next.Free > 0 {
		i, _ := slices.BinarySearchFunc(offers, next, compare)
		offers = slices.Insert(offers, i, next)
	}
	if len(offers) == 0 {
		delete(x.pools, pool)
		return
	}
	if x.pools == nil {
		x.pools = map[Pool][]Offer{}
	}
	x.pools[pool] = offers
}

// Best returns the first offer of at least so many seats, other than those of the
// rooms to pass over.
func (x *Index) Best(pool Pool, seats int, passOver []string) (Offer, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	offers := x.pools[pool]
	first, _ := slices.BinarySearchFunc(offers, seats, func(o Offer, seats int) int { return cmp.Compare(o.Free, seats) })
	for _, o := range offers[first:] {
		if !slices.Contains(passOver, o.Room) {
			return o, true
		}
	}
	return Offer{}, false
}

// Outranked reports whether so many of a room's players would fit in a room that comes
// before it. Of two rooms, that is never true of both.
func (x *Index) Outranked(pool Pool, own Offer, seats int) bool {
	best, found := x.Best(pool, seats, nil)
	return found && compare(best, own) < 0
}

// Has reports whether the pool has an offer.
func (x *Index) Has(pool Pool) bool {
	_, found := x.Best(pool, 1, nil)
	return found
}

// Pools returns the pools that have an offer, sorted.
func (x *Index) Pools() []Pool {
	x.mu.Lock()
	pools := slices.Collect(maps.Keys(x.pools))
	x.mu.Unlock()
	slices.Sort(pools)
	return pools
}
