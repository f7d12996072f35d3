package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/stepwire/stepwire/relay/internal/matching"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// maxPassedOver bounds the waiting rooms that may turn one applicant down, as those
// do that have kicked it, before it gets a room of its own.
const maxPassedOver = 16

// A matcher finds rooms for the logins that ask for quick match. It is safe for
// concurrent use.
type matcher struct {
	server *Server
	offers matching.Index
	leases *poolLeases // nil without a store

	mu      sync.Mutex
	parties map[matching.Pool][]*party // oldest first; the limit on logins under way bounds them
}

func newMatcher(s *Server) *matcher {
	m := &matcher{server: s, parties: map[matching.Pool][]*party{}}
	if s.cluster != nil {
		m.leases = newPoolLeases(s.cluster, &m.offers)
	}
	return m
}

// A party is the logins that will share a room which the first of them is opening.
// That takes several calls to a store, and the pool's other logins do not wait for it.
type party struct {
	// Guarded by the pool's turn.
	logins    []*seating.Applicant
	free      int
	unwelcome bool // a waiting room has turned one of them down

	done chan struct{} // closed once room or err is set
	room *room
	err  error
}

// roomFor returns a room that keeps seats for the applicant.
func (m *matcher) roomFor(ctx context.Context, a *seating.Applicant) (*room, error) {
	if err := a.CheckNewPlace(); err != nil {
		return nil, err
	}
	h := &a.Hello
	if h.SeatCount() > h.Rules.Seats {
		return nil, proto.Refuse(ErrBadRequest, "%d local players cannot sit in a room of %d seats", h.SeatCount(), h.Rules.Seats)
	}
	pool := matching.PoolOf(h.Game, h.Rules, h.Settings)

	endTurn := m.takeTurn(pool)
	r, unwelcome := m.pick(pool, a)
	if r != nil {
		endTurn()
		return r, nil
	}
	p := m.joinParty(pool, a, unwelcome)
	leads := len(p.logins) == 1
	endTurn()

	if leads {
		m.open(ctx, pool, p, a)
	}
	<-p.done // which the store's timeouts bound
	return p.room, p.err
}

// takeTurn lets one login at a time choose among a pool's rooms and parties, so that
// each sees where the one before it went. Nothing waits for the store during a turn.
func (m *matcher) takeTurn(pool matching.Pool) (end func()) {
	_ = m.server.rooms.reserve(context.Background(), string(pool)) // only the context could make it fail
	return func() { m.server.rooms.unreserve(string(pool)) }
}

// joinParty adds the applicant to the first party that has seats for it, or to a new one.
func (m *matcher) joinParty(pool matching.Pool, a *seating.Applicant, unwelcome bool) *party {
	m.mu.Lock()
	defer m.mu.Unlock()
	seats := a.Hello.SeatCount()
	i := slices.IndexFunc(m.parties[pool], func(p *party) bool { return p.free >= seats })
	if i < 0 {
		i = len(m.parties[pool])
		m.parties[pool] = append(m.parties[pool], &party{free: a.Hello.Rules.Seats, done: make(chan struct{})})
	}
	p := m.parties[pool][i]
	p.logins = append(p.logins, a)
	p.free -= seats
	p.unwelcome = p.unwelcome || unwelcome
	return p
}

// open gets the party its room, or the reason why there is none here.
func (m *matcher) open(ctx context.Context, pool matching.Pool, p *party, leader *seating.Applicant) {
	defer close(p.done)
	m.leases.pin(pool)
	defer m.leases.unpin(pool)
	if p.err = m.leases.acquire(pool); p.err == nil {
		p.room, p.err = m.server.openUnderCode(context.WithoutCancel(ctx), leader) // the others' logins go on without the leader's
	}

	defer m.takeTurn(pool)()
	m.disband(pool, p)
	if p.err == nil {
		p.room.group.Do(func(now time.Time) { p.room.public.openedFor(now, p) })
	}
}

func (m *matcher) disband(pool matching.Pool, p *party) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.parties[pool] = slices.DeleteFunc(m.parties[pool], func(other *party) bool { return other == p })
	if len(m.parties[pool]) == 0 {
		delete(m.parties, pool)
	}
}

// pick returns the best waiting room that will have the applicant. If there is none,
// it reports whether any had the seats, and yet turned the applicant down.
func (m *matcher) pick(pool matching.Pool, a *seating.Applicant) (_ *room, unwelcome bool) {
	var passedOver []string
	for len(passedOver) < maxPassedOver {
		offer, found := m.offers.Best(pool, a.Hello.SeatCount(), passedOver)
		if !found {
			break
		}
		r := m.server.rooms.get(offer.Room)
		if r == nil || r.public == nil || r.public.pool != pool { // it has just closed
			passedOver = append(passedOver, offer.Room)
			continue
		}
		var answer seatsAnswer
		r.group.Do(func(now time.Time) { answer = r.public.keepSeats(now, a) })
		switch answer {
		case seatsKept:
			return r, false
		case seatsRefused:
			unwelcome = true
			passedOver = append(passedOver, offer.Room)
		}
	}
	return nil, unwelcome
}
