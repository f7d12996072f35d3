package entity

import (
	"iter"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// ReplicaConfig holds a client's optional hooks. They may look entities up and make requests.
type ReplicaConfig[E any] struct {
	// OnMove is called when an entity's motion is set, from its first appearance on, with
	// the host's tick. It is the place to feed an authority.Interpolator. When the entity starts to
	// move after a rest, or teleports, OnMove is called twice: first with the old motion and the
	// last tick on which that held, and then with the new motion.
	OnMove func(id ID, e *E, tick lockstep.Tick)
	// OnTeleport is called when an entity has jumped on tick, before OnMove gives its new motion.
	OnTeleport func(id ID, e *E, tick lockstep.Tick)
	// OnVanish is called just before the schema's OnRemove, with the tick on which the host
	// destroyed or hid the entity.
	OnVanish func(id ID, e *E, tick lockstep.Tick)
	// OnChange is called for each of Schema.Components, by its index, that a diff has changed in
	// an entity that was already there. Everything that the record changes has been set by then.
	OnChange func(id ID, e *E, component int)
	// OnAnswer is called once for each request.
	OnAnswer func(Answer)
}

// ReplicaStats counts what a replica has received.
type ReplicaStats struct {
	DiffBytes, MotionBytes uint64
	Ignored                uint64 // records that were out of date, or about an entity not held
}

// A Replica is a client's copy of the entities that it may see. A pointer to an entity is
// valid until it is removed. Changes that the client makes to shared fields stay local,
// and last until the host next changes the same component.
type Replica[E any] struct {
	coder    coder[E]
	config   ReplicaConfig[E]
	host     lockstep.Link
	offerer  wire.Offerer
	watchers []watcher[E] // its scenes
	state    replicaState

	cells []cell[E] // by slot
	spare []*replicated[E]
	alive int

	guesses  [maxRequests]guess[E] // by request number
	requests Request

	applied    receipt
	arrived    [diffWindow]bool // diffs from applied.below on, by number
	caughtUpAt uint64           // applied.below that completes catch-up; zero until known

	trial          E            // what a message is decoded into before it is trusted
	checking       codec.Reader // here, so that it need not be allocated
	scratch, other []byte
	stats          ReplicaStats
}

type replicaState uint8

const (
	idle      replicaState = iota
	receiving              // hooks may be running, so Close only leads to closing
	closing                // it is closed when the message has been applied
	closed
)

// A cell is the newest word on one of the host's slots. It outlives its entity, so
// that a late diff cannot bring the entity back.
type cell[E any] struct {
	id     ID
	since  stamp
	held   *replicated[E] // nil once removed
	reason Reason         // for the removal
}

// accepts reports whether a record of id's existence is news. Whatever tick a record claims,
// an entity that was destroyed stays so.
func (c *cell[E]) accepts(at stamp, id ID) bool {
	destroyed := id.generation() < c.id.generation() || id == c.id && c.held == nil && c.reason == Destroyed
	return at > c.since && !destroyed
}

type replicated[E any] struct {
	entity E
	stamps []stamp // by part
}

// NewReplica returns an empty replica, which the host's diffs fill.
func NewReplica[E any](host lockstep.Link, schema Schema[E], config ReplicaConfig[E]) (*Replica[E], error) {
	c, err := newCodec(schema)
	if err != nil {
		return nil, err
	}
	return &Replica[E]{coder: c, config: config, host: host}, nil
}

// Get returns an entity, or nil if the replica does not hold it.
func (r *Replica[E]) Get(id ID) *E {
	held := r.find(id)
	if id.Provisional() {
		held = r.guessFor(Request(id &^ provisionalBit)).held
	}
	if held == nil {
		return nil
	}
	return &held.entity
}

// Len returns the number of entities, provisional ones included.
func (r *Replica[E]) Len() int { return r.alive }

// All yields every entity, provisional ones last.
func (r *Replica[E]) All() iter.Seq2[ID, *E] {
	return func(yield func(ID, *E) bool) {
		for _, c := range r.cells {
			if c.held != nil && !yield(c.id, &c.held.entity) {
				return
			}
		}
		for i := range r.guesses {
			if g := &r.guesses[i]; g.held != nil && !yield(g.id(), &g.held.entity) {
				return
			}
		}
	}
}

// CaughtUp reports whether everything that existed when the client joined has arrived.
func (r *Replica[E]) CaughtUp() bool { return r.caughtUpAt != 0 && r.applied.below >= r.caughtUpAt }

// Close removes every entity as [Closed], and answers each pending request with [ErrClosed], so
// that the hooks release what they hold. Call it when the connection has ended. From then on
// messages are ignored and requests fail. Called from a hook inside Receive, it takes effect
// before Receive returns.
func (r *Replica[E]) Close() {
	if r.state == receiving {
		r.state = closing
	}
	if r.state != idle {
		return
	}
	r.state = closed
	for _, w := range r.watchers {
		w.clear()
	}
	for i := range r.cells {
		c := r.cells[i]
		r.cells[i].held = nil
		r.discard(c.id, c.held, Closed)
	}
	for number := r.requests - min(r.requests, maxRequests) + 1; number <= r.requests; number++ {
		g := r.takeGuess(number)
		r.discard(g.id(), g.held, Closed)
		r.answer(g, 0, ErrClosed)
	}
}

// Stats returns the counters so far.
func (r *Replica[E]) Stats() ReplicaStats { return r.stats }

func (r *Replica[E]) find(id ID) *replicated[E] {
	if i := id.index(); i < uint32(len(r.cells)) && r.cells[i].id == id {
		return r.cells[i].held
	}
	return nil
}

func (r *Replica[E]) cellOf(id ID) *cell[E] {
	if missing := int(id.index()) + 1 - len(r.cells); missing > 0 {
		r.cells = append(r.cells, make([]cell[E], missing)...)
	}
	return &r.cells[id.index()]
}

func (r *Replica[E]) obtain() *replicated[E] {
	last := len(r.spare) - 1
	if last < 0 {
		return &replicated[E]{stamps: make([]stamp, len(r.coder.parts))}
	}
	held := r.spare[last]
	r.spare = r.spare[:last]
	return held
}

func (r *Replica[E]) recycle(held *replicated[E]) {
	held.entity = *new(E)
	clear(held.stamps)
	r.spare = append(r.spare, held)
}

// discard ends an entity that can no longer be looked up.
func (r *Replica[E]) discard(id ID, held *replicated[E], why Reason) {
	if held != nil {
		r.alive--
		r.coder.runOnRemove(id, &held.entity, why)
		r.recycle(held)
	}
}
