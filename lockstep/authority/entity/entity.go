// Package entity replicates a host's entities to its clients, at a cost that follows
// what changed rather than what exists.
//
// An entity is a value of the game's own struct type. A [Schema] says which of its
// fields are shared, and how they are encoded. The host keeps the entities in a
// [World], with a [Viewer] for each client, and each client holds a [Replica].
//
// Existence and slow components travel in reliable diffs, each of which is used as soon
// as it arrives, whatever is missing before it. Motion travels unreliably, and once
// more reliably when an entity comes to rest.
//
// A client draws the entities from a [Scene], and the host judges its shots against a
// [History]. At the same moment, the two show the same.
//
// Nothing here does I/O or starts a goroutine, and no type is safe for concurrent use.
// Hooks run inside the call that caused them. Messages are polled and errors are
// handled as in package authority.
package entity

import (
	"errors"
	"fmt"
)

// Limits that both sides enforce.
const (
	maxComponents  = 63       // slow components in a schema
	maxSize        = 32 << 10 // encoded bytes of one entity
	maxMotionSize  = 512      // encoded bytes of its motion
	maxRequests    = 256      // unanswered requests of one client
	maxRequestSize = 4 << 10  // bytes of an action or a provisional entity
)

// ErrFull reports that a world holds as many entities as its schema allows.
var ErrFull = errors.New("the world is full")

// ErrClosed answers the requests of a replica that has been closed.
var ErrClosed = errors.New("the replica is closed")

// An ID names one entity, on the host and on every client. A world never gives the same
// ID to a second entity. Zero names none. Components may hold IDs to refer to entities.
type ID uint64

// An ID is a slot's index under a count of the slot's occupants, or else a request's
// number under the top bit.
const (
	provisionalBit ID = 1 << 63
	maxGeneration     = 1<<31 - 1
)

func makeID(index, generation uint32) ID { return ID(generation)<<32 | ID(index) }

func (id ID) index() uint32      { return uint32(id) }
func (id ID) generation() uint32 { return uint32(id >> 32) }

// Provisional reports whether id came from [Replica.Spawn], and so means nothing to the host.
func (id ID) Provisional() bool { return id&provisionalBit != 0 }

func (id ID) String() string {
	if id.Provisional() {
		return fmt.Sprintf("provisional %d", uint64(id&^provisionalBit))
	}
	return fmt.Sprintf("%d.%d", id.index(), id.generation())
}

// A Template is the game's code for a kind of entity.
type Template uint16

// A Reason says why an entity was removed.
type Reason uint8

// The reasons for a removal.
const (
	Destroyed Reason = iota // the host removed it
	Hidden                  // the client's filter no longer passes it; it may come back
	Rejected                // it was provisional, and the host refused it
	Closed                  // the replica was closed
)

func (r Reason) String() string {
	switch r {
	case Destroyed:
		return "destroyed"
	case Hidden:
		return "hidden"
	case Rejected:
		return "rejected"
	case Closed:
		return "closed"
	}
	return fmt.Sprintf("reason %d", uint8(r))
}

// A Request numbers a client's actions and provisional spawns, from 1.
type Request uint64

// An Answer is the host's verdict on a request.
type Answer struct {
	Request Request
	// Err is nil if the host agreed, a [*RefusedError] if it did not, and [ErrClosed] if
	// the replica was closed first.
	Err error
	// Provisional is the ID that [Replica.Spawn] returned, which now names nothing. ID is
	// what the host called the entity, if it agreed. Both are zero for an action.
	Provisional, ID ID
}

// A RefusedError carries the text of the error with which the host refused a request.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return fmt.Sprintf("the host refused: %q", e.Reason) }
