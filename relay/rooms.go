package relay

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
)

// A roomTable holds a relay's rooms by name. It is safe for concurrent use.
type roomTable struct {
	limit int
	life  *serverLife

	// mu may be taken under a room's lock, and never the other way round.
	mu       sync.Mutex
	rooms    map[string]*room
	reserved map[string]chan struct{} // closed when the login that has the name is done with it
}

func newRoomTable(limit int, life *serverLife) *roomTable {
	return &roomTable{limit: limit, life: life, rooms: map[string]*room{}, reserved: map[string]chan struct{}{}}
}

// reserve lets one login at a time look for the room of a name, so that two who
// arrive together end up in the same one. Unless it fails, call unreserve.
func (t *roomTable) reserve(ctx context.Context, name string) error {
	for {
		t.mu.Lock()
		done, busy := t.reserved[name]
		if !busy {
			t.reserved[name] = make(chan struct{})
		}
		t.mu.Unlock()
		if !busy {
			return nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *roomTable) unreserve(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.reserved[name])
	delete(t.reserved, name)
}

func (t *roomTable) get(name string) *room {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.rooms[name]
}

// checkCapacity refuses if the relay can take on no more rooms.
func (t *roomTable) checkCapacity() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.checkCapacityLocked()
}

func (t *roomTable) checkCapacityLocked() error {
	switch {
	case !t.life.serving():
		return proto.Refuse(ErrDraining, "this relay is stopping, and opens no more rooms")
	case len(t.rooms) >= t.limit:
		return proto.Refuse(ErrTooManyRooms, "this relay is at its limit of %d rooms", t.limit)
	}
	return nil
}

// add lists a room whose name is reserved, or refuses as checkCapacity does.
func (t *roomTable) add(r *room) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.checkCapacityLocked(); err != nil {
		return err
	}
	t.rooms[r.Name] = r
	return nil
}

// remove frees a room's name, unless another room has it by now.
func (t *roomTable) remove(r *room) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rooms[r.Name] == r {
		delete(t.rooms, r.Name)
	}
}

// sorted returns the rooms in the order of their names.
func (t *roomTable) sorted() []*room {
	t.mu.Lock()
	rooms := slices.Collect(maps.Values(t.rooms))
	t.mu.Unlock()
	slices.SortFunc(rooms, func(a, b *room) int { return cmp.Compare(a.Name, b.Name) })
	return rooms
}

// each calls f under each room's lock, in the order of their names.
func (t *roomTable) each(f func(now time.Time, r *room)) {
	for _, r := range t.sorted() {
		r.group.Do(func(now time.Time) { f(now, r) })
	}
}
