package entity

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/authority/internal/wire"
)

// A guess is a request that the host has not answered. The zero value is none.
type guess[E any] struct {
	request Request
	held    *replicated[E] // nil for an action
}

// id returns the provisional ID of the guess's entity, or zero.
func (g *guess[E]) id() ID {
	if g.held == nil {
		return 0
	}
	return provisionalBit | ID(g.request)
}

// Request asks the host to carry out an action, in the game's own encoding, which it
// copies. It fails with [lockstep.ErrTooLarge] over 4 KiB, with [lockstep.ErrBacklog] while
// the request 256 before it is unanswered, with [ErrClosed], or with the link's own error.
func (r *Replica[E]) Request(action []byte) (Request, error) {
	return r.send(request{kind: actionRequest, data: action})
}

// Spawn adds a shallow copy of e to the replica at once, under a provisional ID, runs its
// template's hook, and asks the host to spawn it too. If the host agrees, the same entity
// takes the host's ID and shared fields, and keeps its local ones. If not, it is removed
// as [Rejected]. Spawn fails as Request does.
func (r *Replica[E]) Spawn(template Template, e E) (ID, error) {
	if err := r.coder.checkTemplate(template); err != nil {
		return 0, fmt.Errorf("entity: %w", err)
	}
	g := guess[E]{held: r.obtain()}
	g.held.entity = e
	encoded, err := r.coder.encode(nil, &g.held.entity)
	if err == nil {
		g.request, err = r.send(request{kind: spawnRequest, template: template, data: encoded})
	}
	if err != nil {
		r.recycle(g.held)
		return 0, err
	}
	r.coder.runTemplate(template, g.id(), &g.held.entity)
	r.alive++
	if r.state == closed { // by the hook
		r.discard(g.id(), g.held, Closed)
		return 0, fmt.Errorf("entity: %w", ErrClosed)
	}
	r.guesses[g.request%maxRequests] = g
	return g.id(), nil
}

func (r *Replica[E]) send(q request) (Request, error) {
	q.number = r.requests + 1
	place := &r.guesses[q.number%maxRequests]
	switch {
	case r.state == closed:
		return 0, fmt.Errorf("entity: %w", ErrClosed)
	case len(q.data) > maxRequestSize:
		return 0, fmt.Errorf("entity: %w: a request of %d bytes, the most is %d", lockstep.ErrTooLarge, len(q.data), maxRequestSize)
	case place.request != 0:
		return 0, fmt.Errorf("entity: %w: request %d is unanswered after %d more", lockstep.ErrBacklog, place.request, maxRequests-1)
	}
	r.scratch = q.message(r.scratch)
	if err := r.host.Send(wire.Diffs, r.scratch); err != nil {
		return 0, fmt.Errorf("entity: sending a request: %w", err)
	}
	r.requests++
	place.request = q.number
	return q.number, nil
}

func (r *Replica[E]) guessFor(number Request) guess[E] {
	if g := r.guesses[number%maxRequests]; g.request == number {
		return g
	}
	return guess[E]{}
}

func (r *Replica[E]) takeGuess(number Request) guess[E] {
	g := r.guessFor(number)
	if g.request != 0 {
		r.guesses[number%maxRequests] = guess[E]{}
	}
	return g
}

// applyVerdict settles a request that left no entity for the client to see.
func (r *Replica[E]) applyVerdict(rec *record) {
	g := r.takeGuess(rec.request)
	why, err := rec.reason, error(nil)
	if rec.kind == refusalRecord {
		why, err = Rejected, &RefusedError{Reason: string(rec.data)}
	}
	r.discard(g.id(), g.held, why)
	r.answer(g, rec.id, err)
}

func (r *Replica[E]) answer(g guess[E], id ID, err error) {
	if g.request != 0 && r.config.OnAnswer != nil {
		r.config.OnAnswer(Answer{Request: g.request, Err: err, Provisional: g.id(), ID: id})
	}
}
