// Package storetest is the suite that every store passes.
package storetest

import (
	"bytes"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/store"
)

const room = "friday"

// The first two leases differ only in the last bit of a 64-bit id, which a
// store that compares floating-point numbers cannot see.
var (
	first  = store.Lease{Epoch: lockstep.Epoch{Number: 9, Relay: math.MaxUint64 - 1}, Owner: "a", TTL: time.Hour}
	rival  = store.Lease{Epoch: lockstep.Epoch{Number: 9, Relay: math.MaxUint64}, Owner: "b", TTL: time.Hour}
	second = store.Lease{Epoch: lockstep.Epoch{Number: 10, Relay: 1}, Owner: "c", TTL: time.Hour}
)

// Run tests the empty stores that open returns. They must run on real time.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for name, test := range map[string]func(suite){
		"RelaysAreListedUntilTheyLapse":        relaysAreListedUntilTheyLapse,
		"OneOfManyClaimsWins":                  oneOfManyClaimsWins,
		"LeaseLapsesAndRecordStays":            leaseLapsesAndRecordStays,
		"OlderEpochIsFenced":                   olderEpochIsFenced,
		"LogHasNoHoleOrRepeat":                 logHasNoHoleOrRepeat,
		"NewOwnerMustReset":                    newOwnerMustReset,
		"NamesAndEntriesAreArbitraryBytes":     namesAndEntriesAreArbitraryBytes,
		"LongLogAndLargeSnapshotAreCarried":    longLogAndLargeSnapshotAreCarried,
		"ListsArePagedByGameInTheOrderOfBytes": listsArePagedByGameInTheOrderOfBytes,
		"ListingsLapseUnlessRenewed":           listingsLapseUnlessRenewed,
	} {
		t.Run(name, func(t *testing.T) { test(suite{t, open(t)}) })
	}
}

type suite struct {
	*testing.T
	store store.Store
}

func (s suite) announce(url string, ttl time.Duration) []string {
	urls, err := s.store.Announce(s.Context(), url, ttl)
	require.NoError(s, err)
	return urls
}

func (s suite) lookup(room string) store.Record {
	record, err := s.store.Lookup(s.Context(), room)
	require.NoError(s, err)
	return record
}

func (s suite) claim(room string, seen lockstep.Epoch, next store.Lease) [][]byte {
	log, err := s.store.Claim(s.Context(), room, seen, next)
	require.NoError(s, err)
	return log
}

func (s suite) write(want store.Outcome, u store.Update) {
	s.Helper()
	outcomes, err := s.store.Write(s.Context(), []store.Update{u})
	require.NoError(s, err)
	require.Equal(s, []store.Outcome{want}, outcomes)
}

func (s suite) await(done func() bool) {
	s.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		require.Less(s, time.Since(start), time.Minute)
	}
}

func entries(words string) [][]byte { return bytes.Fields([]byte(words)) }

func relaysAreListedUntilTheyLapse(s suite) {
	assert.Empty(s, s.announce("b", time.Hour))
	assert.Equal(s, []string{"b"}, s.announce("a", 2*time.Hour))
	assert.Equal(s, []string{"a", "b"}, s.announce("b", 0))
	assert.Equal(s, []string{"a"}, s.announce("c", 20*time.Millisecond))
	s.await(func() bool { return len(s.announce("a", time.Hour)) == 1 })
}

func oneOfManyClaimsWins(s suite) {
	assert.Zero(s, s.lookup(room))
	var wg sync.WaitGroup
	var winner, fenced atomic.Uint64
	for id := range uint64(8) {
		wg.Go(func() {
			_, err := s.store.Claim(s.Context(), room, lockstep.Epoch{}, store.Lease{Epoch: lockstep.Epoch{Number: 1, Relay: id}})
			if errors.Is(err, store.ErrFenced) {
				fenced.Add(1)
			} else if assert.NoError(s, err) {
				winner.Store(id)
			}
		})
	}
	wg.Wait()
	assert.EqualValues(s, 7, fenced.Load())
	assert.Equal(s, winner.Load(), s.lookup(room).Epoch.Relay)
}

func leaseLapsesAndRecordStays(s suite) {
	s.write(store.Stored, store.Update{Room: room, Lease: first, Reset: true, Head: []byte("rules")})
	assert.InDelta(s, time.Hour, s.lookup(room).TTL, float64(time.Minute))

	brief := first
	brief.TTL = 20 * time.Millisecond
	s.write(store.Stored, store.Update{Room: room, Lease: brief, Serial: 1})
	s.await(func() bool { return s.lookup(room).TTL == 0 })
	assert.Equal(s, store.Record{Lease: store.Lease{Epoch: first.Epoch, Owner: "a"}, Head: []byte("rules")}, s.lookup(room))

	s.write(store.Stored, store.Update{Room: room, Lease: first, Serial: 2})
	assert.Positive(s, s.lookup(room).TTL, "an owner may renew a lapsed lease that nobody took")

	released := store.Lease{Epoch: first.Epoch}
	s.write(store.Stored, store.Update{Room: room, Lease: released, Serial: 3})
	assert.Equal(s, released, s.lookup(room).Lease)
}

func olderEpochIsFenced(s suite) {
	s.write(store.Stored, store.Update{Room: room, Lease: first, Reset: true, Head: []byte("a"), Entries: entries("1 2")})
	s.write(store.Stored, store.Update{Room: room, Lease: rival, Reset: true, Head: []byte("b"), Entries: entries("3")})
	s.write(store.Fenced, store.Update{Room: room, Lease: first, Serial: 1, Entries: entries("4")})
	s.write(store.Fenced, store.Update{Room: room, Lease: first, Reset: true, Head: []byte("a")})
	assert.Equal(s, "b", string(s.lookup(room).Head))

	_, err := s.store.Claim(s.Context(), room, first.Epoch, second)
	require.ErrorIs(s, err, store.ErrFenced)
	assert.Equal(s, entries("3"), s.claim(room, rival.Epoch, second))
	s.write(store.Fenced, store.Update{Room: room, Lease: rival, Serial: 1})
	assert.Equal(s, "c", s.lookup(room).Owner)
}

func logHasNoHoleOrRepeat(s suite) {
	outcomes, err := s.store.Write(s.Context(), []store.Update{
		{Room: room, Lease: first, Entries: entries("orphan")},
		{Room: room, Lease: first, Serial: 1, Reset: true, Entries: entries("trimmed")},
		{Room: room, Lease: first, Serial: 5, Reset: true, Entries: entries("1")},
		{Room: room, Lease: first, Serial: 6, Entries: entries("2 3")},
		{Room: room, Lease: first, Serial: 6, Entries: entries("2 3")},
		{Room: room, Lease: first, Serial: 8, Entries: entries("5")},
		{Room: room, Lease: first, Serial: 7, Entries: entries("4")},
	})
	require.NoError(s, err)
	assert.Equal(s, []store.Outcome{store.Gap, store.Stored, store.Stored, store.Stored, store.Gap, store.Gap, store.Stored}, outcomes)
	assert.Equal(s, entries("1 2 3 4"), s.claim(room, first.Epoch, second))
}

func newOwnerMustReset(s suite) {
	s.write(store.Stored, store.Update{Room: room, Lease: first, Reset: true, Head: []byte("a"), Entries: entries("1")})
	s.write(store.Gap, store.Update{Room: room, Lease: rival, Serial: 1})
	s.claim(room, first.Epoch, rival)
	s.write(store.Gap, store.Update{Room: room, Lease: rival})
	s.write(store.Gap, store.Update{Room: room, Lease: rival, Serial: 1})
	assert.Equal(s, "a", string(s.lookup(room).Head))
	assert.Equal(s, entries("1"), s.claim(room, rival.Epoch, second), "an owner that dies before its first update loses nothing")
}

func namesAndEntriesAreArbitraryBytes(s suite) {
	names := []string{"a", "A", "a:log", "{a}", "}", "*", "a\r\nFLUSHALL", "部屋", "relays"}
	for _, name := range names {
		data := []byte("\x00\xff" + name)
		s.write(store.Stored, store.Update{Room: name, Lease: first, Reset: true, Head: data, Entries: [][]byte{data}})
		clear(data)
	}
	for _, name := range names {
		data := []byte("\x00\xff" + name)
		assert.Equal(s, data, s.lookup(name).Head)
		assert.Equal(s, [][]byte{data}, s.claim(name, first.Epoch, second))
	}
}

func longLogAndLargeSnapshotAreCarried(s suite) {
	log := [][]byte{bytes.Repeat([]byte("snapshot"), 2<<20)}
	for i := range 20_000 {
		log = append(log, []byte{byte(i), byte(i >> 8)})
	}
	s.write(store.Stored, store.Update{Room: room, Lease: first, Reset: true, Entries: log})
	got := s.claim(room, first.Epoch, second)
	require.Len(s, got, len(log))
	assert.True(s, bytes.Equal(bytes.Join(log, nil), bytes.Join(got, nil)))
}
