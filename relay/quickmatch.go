package relay

import (
	"context"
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
}

func newMatcher(s *Server) *matcher {
	m := &matcher{server: s}
	if s.cluster != nil {
		m.leases = newPoolLeases(s.cluster, &m.offers)
	}
	return m
}

// roomFor returns a room that keeps seats for the applicant. A pool's logins take
// turns, so each finds the room that the one before it opened.
func (m *matcher) roomFor(ctx context.Context, a *seating.Applicant) (*room, error) {
	if err := a.CheckNewPlace(); err != nil {
		return nil, err
	}
	h := &a.Hello
	if h.SeatCount() > h.Rules.Seats {
		return nil, proto.Refuse(ErrBadRequest, "%d local players cannot sit in a room of %d seats", h.SeatCount(), h.Rules.Seats)
	}
	pool := matching.PoolOf(h.Game, h.Rules, h.Settings)
	if err := m.server.rooms.reserve(ctx, string(pool)); err != nil {
		return nil, err
	}
	defer m.server.rooms.unreserve(string(pool))

	r, unwelcome := m.pick(pool, a)
	if r != nil {
		h.Room = r.Name
		return r, nil
	}
	if err := m.leases.pin(ctx, pool); err != nil {
		return nil, err
	}
	defer m.leases.unpin(pool)
	r, err := m.server.openUnderCode(ctx, a)
	if err != nil {
		return nil, err
	}
	r.group.Do(func(now time.Time) { r.public.openedFor(now, a, unwelcome) })
	return r, nil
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
