package store

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// sweepInterval spaces the walks over every record, since a relay announces
// itself for each room that it opens.
const sweepInterval = time.Minute

// Memory is a [Store] for relays in one process. It never blocks, so it suits a
// virtual clock. It is safe for concurrent use.
type Memory struct {
	now func() time.Time

	mu     sync.Mutex
	relays map[string]time.Time // when each listing lapses
	rooms  map[string]memoryRoom
	swept  time.Time

	lists memoryLists
}

type memoryRoom struct {
	lease   Lease
	written time.Time // when the lease's TTL began
	expires time.Time // when the record is forgotten
	next    uint64    // the serial that may follow; zero if only a reset may
	head    []byte
	log     [][]byte
}

// NewMemory returns an empty store that reads the time from now, such as
// [time.Now].
func NewMemory(now func() time.Time) *Memory {
	return &Memory{now: now, relays: map[string]time.Time{}, rooms: map[string]memoryRoom{}}
}

// Announce implements [Store]. It also frees the records that have expired.
func (m *Memory) Announce(_ context.Context, url string, ttl time.Duration) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now()
	if now.Sub(m.swept) >= sweepInterval {
		m.swept = now
		maps.DeleteFunc(m.rooms, func(_ string, r memoryRoom) bool { return r.expired(now) })
	}
	maps.DeleteFunc(m.relays, func(_ string, until time.Time) bool { return !now.Before(until) })
	listed := slices.Sorted(maps.Keys(m.relays))
	m.relays[url] = now.Add(ttl)
	return listed, nil
}

// Lookup implements [Store].
func (m *Memory) Lookup(_ context.Context, room string) (Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.room(room)
	r.lease.TTL = max(0, r.written.Add(r.lease.TTL).Sub(m.now()))
	return Record{Lease: r.lease, Head: bytes.Clone(r.head)}, nil
}

// Claim implements [Store].
func (m *Memory) Claim(_ context.Context, room string, seen lockstep.Epoch, next Lease) ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.room(room)
	if r.lease.Epoch != seen {
		return nil, ErrFenced
	}
	r.renew(m.now(), next, Retention)
	r.next = 0
	m.rooms[room] = r
	return appendCopies(nil, r.log), nil
}

// Write implements [Store].
func (m *Memory) Write(_ context.Context, updates []Update) ([]Outcome, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	outcomes := make([]Outcome, len(updates))
	for i, u := range updates {
		outcomes[i] = m.apply(u)
	}
	return outcomes, nil
}

func (m *Memory) apply(u Update) Outcome {
	r := m.room(u.Room)
	switch {
	case u.Epoch.Compare(r.lease.Epoch) < 0:
		return Fenced
	case u.Reset:
		r.log = nil
	case u.Epoch != r.lease.Epoch || r.next == 0 || u.Serial != r.next:
		return Gap
	}
	if len(u.Head) > 0 {
		r.head = bytes.Clone(u.Head)
	}
	r.renew(m.now(), u.Lease, max(Retention, u.Keep))
	r.next = u.Serial + 1
	r.log = appendCopies(r.log, u.Entries)
	m.rooms[u.Room] = r
	return Stored
}

func (m *Memory) room(name string) memoryRoom {
	if r := m.rooms[name]; !r.expired(m.now()) {
		return r
	}
	return memoryRoom{}
}

// renew starts a lease, and makes the record last for at least keep.
func (r *memoryRoom) renew(now time.Time, lease Lease, keep time.Duration) {
	r.lease = lease
	r.written = now
	if expires := now.Add(keep); expires.After(r.expires) {
		r.expires = expires
	}
}

func (r *memoryRoom) expired(now time.Time) bool { return !now.Before(r.expires) }

func appendCopies(log, entries [][]byte) [][]byte {
	for _, entry := range entries {
		log = append(log, bytes.Clone(entry))
	}
	return log
}
