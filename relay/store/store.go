// Package store defines what several relays share in order to serve one set of
// rooms: who is up, who owns each room, and enough of each room to take it
// over.
//
// Pass a [Store] in relay.Options. Package redisstore implements it for relays
// on several machines, and [Memory] for relays in one process, as in a test.
// A store holds no policy: it compares epochs and keeps bytes.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

var (
	// ErrFenced means that another relay claimed the room first.
	ErrFenced = errors.New("another relay has claimed the room")
	// ErrFull means that the store has no space. A relay that gets it from Announce
	// writes only that rooms have closed, which frees their logs.
	ErrFull = errors.New("the store is out of memory")
)

// A Lease says who owns a room.
type Lease struct {
	Epoch lockstep.Epoch
	Owner string        // the relay's URL; empty once it has let go
	TTL   time.Duration // how much longer it holds; zero once it has lapsed
}

// A Record is a room as the store knows it, without its log.
type Record struct {
	Lease
	Head []byte // the room's rules and members
}

// An Update renews a room's lease and brings its record up to date.
type Update struct {
	Room string
	Lease
	// Serial counts the owner's updates. One that does not Reset is stored only
	// straight after the one before it, so a log never has a hole or a repeat.
	Serial  uint64
	Reset   bool     // empty the log first
	Head    []byte   // replaces the record's, unless empty
	Entries [][]byte // appended to the log
	// Keep is how long the record must last from now, if that is over [Retention].
	// No later call shortens it. A relay asks for as long as the room's tickets
	// last, because only the record shows which of them are void.
	Keep time.Duration
}

// An Outcome is what became of an [Update].
type Outcome uint8

const (
	// Stored means that the update took effect.
	Stored Outcome = iota
	// Fenced means that the record has a newer epoch, and is unchanged.
	Fenced
	// Gap means that the store lacks the update before this one, and is
	// unchanged. The owner must reset the record.
	Gap
	// Failed comes with an error, and means that the update may or may not have
	// taken effect.
	Failed
)

// Retention is how long a record outlives its last claim or update, unless an
// [Update] has asked to keep it longer.
const Retention = 15 * time.Minute

// A Store holds the relays' list and the rooms' records, whose bytes mean
// nothing to it. It is safe for concurrent use, and each claim and each update
// is atomic. It keeps no slice that it is given, and the slices that it returns
// are the caller's. It may lose everything at any time: the owners write it again.
type Store interface {
	// Announce lists a relay's URL for ttl, or unlists it if ttl is zero. It
	// returns the URLs that were listed just before, sorted.
	Announce(ctx context.Context, url string, ttl time.Duration) ([]string, error)

	// Lookup returns a room's record, which is zero if there is none.
	Lookup(ctx context.Context, room string) (Record, error)

	// Claim gives the room a new lease and returns its log, provided that its
	// epoch is still the one seen. Otherwise it returns [ErrFenced]. The new
	// owner's first update must reset the record.
	Claim(ctx context.Context, room string, seen lockstep.Epoch, next Lease) (log [][]byte, err error)

	// Write applies the updates and returns an outcome for each. After an
	// error, any of them may have been stored. A store that knows which updates an
	// error is about may still return the outcomes, with [Failed] for those.
	Write(ctx context.Context, updates []Update) ([]Outcome, error)
}
