package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// A Listing is a room's entry in its game's list.
type Listing struct {
	Game, Room string
	Data       []byte
}

// A Directory is a [Store] that also keeps lists of rooms. With a store that is not
// one, each relay lists only its own rooms. What holds for a Store's slices, for
// concurrent use and for losing everything, holds for it too.
type Directory interface {
	// Post keeps each listing for ttl, in place of any with the same game and room.
	// One without Data is removed.
	Post(ctx context.Context, listings []Listing, ttl time.Duration) error

	// List returns a game's first limit listings whose rooms' names come after the
	// given one, in the order of their bytes.
	List(ctx context.Context, game, after string, limit int) ([]Listing, error)
}

// memoryLists has its own lock, so that reading a list holds up no lease.
type memoryLists struct {
	mu    sync.Mutex
	games map[string][]memoryListing // sorted by room, and never empty
	swept time.Time
}

type memoryListing struct {
	Listing
	expires time.Time
}

func findListing(list []memoryListing, room string) (int, bool) {
	return slices.BinarySearchFunc(list, room, func(l memoryListing, room string) int { return cmp.Compare(l.Room, room) })
}

// Post implements [Directory]. It also frees the listings that have expired.
func (m *Memory) Post(_ context.Context, listings []Listing, ttl time.Duration) error {
	lists, now := &m.lists, m.now()
	lists.mu.Lock()
	defer lists.mu.Unlock()
	if now.Sub(lists.swept) >= sweepInterval {
		lists.swept = now
		for game, list := range lists.games {
			lists.set(game, slices.DeleteFunc(list, func(l memoryListing) bool { return !now.Before(l.expires) }))
		}
	}
	for _, l := range listings {
		l.Data = bytes.Clone(l.Data)
		list := lists.games[l.Game]
		switch i, found := findListing(list, l.Room); {
		case len(l.Data) > 0 && found:
			list[i] = memoryListing{l, now.Add(ttl)}
		case len(l.Data) > 0:
			lists.set(l.Game, slices.Insert(list, i, memoryListing{l, now.Add(ttl)}))
		case found:
			lists.set(l.Game, slices.Delete(list, i, i+1))
		}
	}
	return nil
}

func (lists *memoryLists) set(game string, list []memoryListing) {
	if len(list) == 0 {
		delete(lists.games, game)
		return
	}
	if lists.games == nil {
		lists.games = map[string][]memoryListing{}
	}
	lists.games[game] = list
}

// List implements [Directory].
func (m *Memory) List(_ context.Context, game, after string, limit int) ([]Listing, error) {
	lists, now := &m.lists, m.now()
	lists.mu.Lock()
	defer lists.mu.Unlock()
	list := lists.games[game]
	i, found := findListing(list, after)
	if found {
		i++
	}
	var page []Listing
	for ; i < len(list) && len(page) < limit; i++ {
		if l := list[i]; now.Before(l.expires) {
			page = append(page, Listing{Game: game, Room: l.Room, Data: bytes.Clone(l.Data)})
		}
	}
	return page, nil
}
