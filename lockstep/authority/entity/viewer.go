package entity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	defaultWindow = 64 << 10
	defaultReview = 8
)

// ViewerConfig says what one client sees and may do. The zero value shows it everything
// and refuses its requests.
type ViewerConfig[E any] struct {
	// Filter reports whether the client may know of an entity. It is asked before anything
	// about the entity is sent. It must not change the world, nor its answer within one Publish.
	Filter func(id ID, e *E) bool
	// Owns reports whether the client may know of an entity's OwnerOnly components. It is bound
	// by the same rules as Filter. Nil means that the client owns nothing.
	Owns func(id ID, e *E) bool
	// Review is the most calls to Publish that pass before Filter and Owns are asked again about
	// an entity that has not changed. Zero means 8.
	Review int
	// Priority gives an entity a weight, and the heaviest go first when the budget is short.
	// A waiting entity adds its weight again at every Publish, so none waits for ever. Two
	// groups are sorted only once: the entities that a new client must catch up on, and the
	// least urgent ones when over a thousand wait. Nil weighs all as 1. It must not change
	// the world.
	Priority func(id ID, e *E) float64
	// Budget is the bytes that one Publish may send, on average. Zero means 3,000, which is
	// 1.44 Mbit/s at 60 a second, or less if that is all that a [RatedLink] has left after the
	// game's other messages.
	Budget int
	// TickRate is the host's ticks in a second, by which a link's rate becomes a budget. Zero means 60.
	TickRate int
	// Window is the bytes of diffs that may be on their way. It keeps a link that is slower
	// than the budget from queueing stale diffs. Zero means 64 KiB.
	Window int

	// Action validates and carries out an action, which is valid during the call. Requests
	// come once each, in the order made. An error refuses one, and the client sees its text.
	Action func(action []byte) error
	// Spawn validates a client's provisional entity, and may amend it. If it returns nil,
	// a copy of e is spawned in the world.
	Spawn func(template Template, e *E) error
	// SpawnAs takes the place of Spawn, and is also given the ID that the entity will have. The
	// entity cannot be looked up during the call. If it is refused or cannot be encoded, the ID
	// never names anything.
	SpawnAs func(id ID, template Template, e *E) error
}

// ViewerStats counts one client's traffic.
type ViewerStats struct {
	DiffBytes, MotionBytes uint64
	Waiting                int    // places taken in the queues of news to send
	Blocked                uint64 // publications in which the window or the transport held diffs back
	Budget                 int    // bytes that the last publication was allowed
}

// A Viewer is the host's record of one client's replica.
type Viewer[E any] struct {
	world  *World[E]
	config ViewerConfig[E]
	out    outbox
	desk   desk
	budget budget
	wishes wire.Wishes

	copies []copyState // by slot
	schedule
	reviews int // so far, modulo Review
	closed  bool
}

// A copyState is what the client will hold in a slot once all that was sent has arrived.
type copyState struct {
	id        ID      // zero if nothing
	hidden    ID      // the entity that it was last told is hidden
	announced uint64  // the diff that last told it of either
	stale     partSet // changed since last sent
	postponed ID      // the slot's occupant when it was last put in the backlog; zero if it is not there
	// The client spawned the entity proposed as request, and must be told so whenever it
	// might be hearing of the entity for the first time.
	proposed ID
	request  Request

	pause      pause // that it is still to be told of
	pauseSends uint8 // motion items that are still to carry the pause
	queued     bool  // in the live queue
	owned      bool  // its OwnerOnly components are the true ones
	unsettled  bool  // its motion was last sent unreliably
	repeat     bool  // its motion is due to be sent once more, unreliably
	refresh    bool  // its motion is due to be sent reliably
}

// Join adds a client, which catches up over the next calls to Publish. The client needs
// a new [Replica] for each Viewer.
func (w *World[E]) Join(to lockstep.Link, config ViewerConfig[E]) (*Viewer[E], error) {
	if config.Review < 0 || config.Budget < 0 || config.Window < 0 || config.TickRate < 0 {
		return nil, fmt.Errorf("entity: %w: Review, Budget, Window and TickRate must not be negative", lockstep.ErrInvalidConfig)
	}
	if config.Spawn != nil && config.SpawnAs != nil {
		return nil, fmt.Errorf("entity: %w: set either Spawn or SpawnAs, not both", lockstep.ErrInvalidConfig)
	}
	config.Review = cmp.Or(config.Review, defaultReview)
	v := &Viewer[E]{
		world:  w,
		config: config,
		budget: newBudget(to, config.Budget, config.TickRate),
		out: outbox{
			to:     to,
			layout: w.coder.layout,
			window: uint64(cmp.Or(config.Window, defaultWindow)),
		},
	}
	for _, s := range w.slots {
		if s.alive {
			v.postpone(s)
		}
	}
	v.owed = len(v.backlog)
	w.viewers = append(w.viewers, v)
	return v, nil
}

// SetBudget changes ViewerConfig.Budget from the next Publish on. Zero or less means its default.
func (v *Viewer[E]) SetBudget(bytes int) { v.budget.fixed = max(bytes, 0) }

// Leave removes the client from the world's audience. Its entities stay.
func (v *Viewer[E]) Leave() {
	v.closed = true
	v.world.viewers = slices.DeleteFunc(v.world.viewers, func(other *Viewer[E]) bool { return other == v })
}

// Receive handles a message from the client, unless it is for another channel. It may
// call the Action and Spawn hooks, and does not keep msg. An error matches
// [lockstep.ErrProtocol], and changed nothing.
func (v *Viewer[E]) Receive(channel uint8, msg []byte) error {
	switch {
	case v.closed:
	case channel == wire.Diffs && wire.Offer.Starts(msg):
		return wire.Offer.Receive(msg, v.receiveOffer)
	case channel == wire.Diffs:
		return wire.Request.Receive(msg, v.receiveRequest)
	case channel == wire.Motions:
		return wire.Receipt.Receive(msg, v.out.receiveReceipt)
	}
	return nil
}

func (v *Viewer[E]) receiveOffer(body codec.Reader) error {
	wishes, err := wire.ReadOffer(body)
	v.wishes |= wishes
	return err
}

// Stats returns the counters so far.
func (v *Viewer[E]) Stats() ViewerStats {
	return ViewerStats{
		DiffBytes:   v.out.sent.bytes,
		MotionBytes: v.out.motionBytes,
		Waiting:     len(v.live) + len(v.backlog),
		Blocked:     v.out.blocked,
		Budget:      v.budget.last,
	}
}

func (v *Viewer[E]) copyOf(s *slot[E]) *copyState {
	if missing := len(v.world.slots) - len(v.copies); missing > 0 {
		v.copies = append(v.copies, make([]copyState, missing)...)
	}
	return &v.copies[s.id.index()]
}
