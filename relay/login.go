package relay

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/relay/internal/opening"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// loginTimeout is how long joining may take, unless the Client is told otherwise.
const loginTimeout = 10 * time.Second

// login is the listener's login hook. It checks the credentials and finds the
// room. The room admits the applicant later, under its own lock.
func (s *Server) login(ctx context.Context, req *session.Request) (session.Admission, error) {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return session.Admission{}, ctx.Err()
	}
	a, err := seating.Identify(s.listener.Now(), *s.keys.Load(), req)
	if err != nil {
		return session.Admission{}, s.countLogin(req, err)
	}
	if a.Hello.Probe {
		return s.probes.admission(), nil
	}
	if a.Hello.List != nil {
		return session.Admission{}, s.countLogin(req, s.lists.answer(ctx, req.RemoteAddr.Addr(), &a.Hello))
	}
	r, err := s.findRoom(ctx, a)
	if err != nil {
		return session.Admission{}, s.countLogin(req, err)
	}
	join := func(now time.Time, p *session.Peer) ([]byte, error) {
		welcome, err := r.admit(now, p, a)
		return welcome, s.countLogin(req, r.public.arrived(a, err))
	}
	return session.Admission{Identity: a.Hello.Player, Group: r.group, Join: join}, nil
}

// returning reports whether a login has a good ticket for the room that it asks for.
func (s *Server) returning(req *session.Request) bool {
	a, err := seating.Identify(req.Listener.Now(), *s.keys.Load(), req)
	return err == nil && a.Ticket != nil && a.Hello.List == nil
}

// findRoom settles which room the applicant is to enter.
func (s *Server) findRoom(ctx context.Context, a *seating.Applicant) (*room, error) {
	switch {
	case a.Ticket != nil:
		return s.roomFor(ctx, a)
	case a.Unnamed && a.Hello.Mode == proto.QuickMatch:
		return s.matcher.roomFor(ctx, a)
	case a.Unnamed:
		return s.openUnderCode(ctx, a)
	}
	name, err := s.spelling(ctx, a.Hello.Room)
	if err != nil {
		return nil, err
	}
	a.Hello.Room = name
	return s.roomFor(ctx, a)
}

// roomFor finds, opens or rebuilds the room that the applicant's hello names.
func (s *Server) roomFor(ctx context.Context, a *seating.Applicant) (*room, error) {
	name := a.Hello.Room
	if err := s.rooms.reserve(ctx, name); err != nil {
		return nil, err
	}
	defer s.rooms.unreserve(name)

	if r := s.rooms.get(name); r != nil && a.Ticket != nil {
		r.group.Do(func(now time.Time) { r.giveWayTo(now, a) })
	}
	if r := s.rooms.get(name); r != nil {
		return r, nil
	}
	plan, err := s.plan(ctx, a)
	if err != nil {
		return nil, err
	}
	return s.open(plan, a.Addr)
}

func (s *Server) plan(ctx context.Context, a *seating.Applicant) (opening.Plan, error) {
	if s.cluster != nil {
		return s.cluster.acquire(ctx, a)
	}
	if err := s.rooms.checkCapacity(); err != nil {
		return opening.Plan{}, err
	}
	plan, err := s.planner.Plan(s.listener.Now(), a, nil)
	if err != nil {
		return plan, err
	}
	return plan, s.capacity.admitRoom(a, plan)
}

// open starts a room and lists it.
func (s *Server) open(plan opening.Plan, from netip.Addr) (*room, error) {
	r, err := newRoom(s, plan, from)
	if err != nil {
		return nil, proto.Refuse(ErrBadRequest, "%v", err)
	}
	if err := s.rooms.add(r); err != nil {
		r.account.close()
		return nil, err
	}
	s.totals.add(func(s *Stats) {
		if r.rebuilt() {
			s.RoomsRebuilt++
		} else {
			s.RoomsOpened++
		}
	})
	r.log.Info("room opened", "epoch", r.epoch.Number, "rebuilt", r.rebuilt(), "seats", r.Rules.Seats)
	r.group.Do(r.startReferee)
	return r, nil
}

// countLogin records how a login ended, and passes its error on.
func (s *Server) countLogin(req *session.Request, err error) error {
	code := cmp.Or(proto.CodeOf(err), session.ErrRefused)
	s.totals.add(func(s *Stats) {
		switch {
		case err == nil:
			s.Logins++
		case code == proto.ErrRedirect:
			s.Redirects++
		case code == proto.ErrPage:
			s.Pages++
		default:
			s.Refusals[code]++
		}
	})
	if err != nil && code != proto.ErrPage {
		s.log.Debug("login refused", "addr", req.RemoteAddr, "error", err)
	}
	return err
}
