package relay

import (
	"context"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// loginTimeout is how long joining may take, unless the Client is told otherwise.
const loginTimeout = 10 * time.Second

// recoveryPeriod is how long after a relay starts the rooms of its predecessor
// may still push aside those that newcomers open under the same names.
const recoveryPeriod = 30 * time.Second

// login is the listener's login hook.
func (s *Server) login(ctx context.Context, req *session.Request) (session.Admission, error) {
	select {
	case <-s.ready:
	case <-ctx.Done():
		return session.Admission{}, ctx.Err()
	}
	a, err := s.identify(s.listener.Now(), req)
	if err != nil {
		return session.Admission{}, s.countLogin(req, err)
	}
	if a.Probe {
		return s.probes.admission(), nil
	}
	r, err := s.roomFor(ctx, a)
	if err != nil {
		return session.Admission{}, s.countLogin(req, err)
	}
	join := func(now time.Time, p *session.Peer) ([]byte, error) {
		answer, err := r.admit(now, p, a)
		return answer, s.countLogin(req, err)
	}
	return session.Admission{Identity: a.Player, Group: r.group, Join: join}, nil
}

// roomFor finds, opens or rebuilds the applicant's room.
func (s *Server) roomFor(ctx context.Context, a *applicant) (*room, error) {
	release, err := s.reserve(ctx, a.Room)
	if err != nil {
		return nil, err
	}
	defer release()

	if r := s.room(a.Room); r != nil && a.ticket != nil {
		r.group.Do(func(now time.Time) { r.yieldTo(now, a) })
	}
	if r := s.room(a.Room); r != nil {
		return r, nil
	}
	var o origin
	if s.cluster != nil {
		o, err = s.cluster.acquire(ctx, a)
	} else if err = s.checkCapacity(); err == nil {
		o, err = s.originOf(a, roomHead{})
	}
	if err != nil {
		return nil, err
	}
	return s.open(o)
}

// reserve lets one login at a time look for the room of a name, so that two
// who arrive together end up in the same one.
func (s *Server) reserve(ctx context.Context, name string) (release func(), err error) {
	mine := make(chan struct{})
	for {
		s.mu.Lock()
		other, busy := s.opening[name]
		if !busy {
			s.opening[name] = mine
		}
		s.mu.Unlock()
		if !busy {
			break
		}
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.opening, name)
		close(mine)
	}, nil
}

func (s *Server) room(name string) *room {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rooms[name]
}

// yieldTo stops the room if the applicant's ticket proves that it should not be
// running.
func (r *room) yieldTo(now time.Time, a *applicant) {
	r.heed(now, a.ticket)
	if r.contestedBy(now, a) && !r.sequencer.Status().Rebuilding {
		r.server.displaced.Store(max(r.server.displaced.Load(), r.epoch.Number))
		r.close(now, errStartOver, "the room that had this name before the relay restarted is back")
	}
}

// contestedBy reports whether the applicant was playing in another room of this
// name, and this one may be no more than newcomers who got to a restarted relay
// first.
func (r *room) contestedBy(now time.Time, a *applicant) bool {
	if t := a.ticket; t == nil || t.id == r.id || !a.Resuming || !r.server.foreign(t) || r.recorded {
		return false
	}
	if r.setup.Match == 0 { // a lobby has nothing to lose, however old it is
		return r.opened.Sub(r.server.started) < recoveryPeriod
	}
	return !r.resumed && now.Sub(r.server.started) < recoveryPeriod
}

// foreign reports whether another process issued the ticket. If this one did,
// and no longer has the room, then the room was closed, not lost.
func (s *Server) foreign(t *ticket) bool { return t.epoch.Relay != s.id }

// An origin is what a room starts from.
type origin struct {
	identity
	epoch      lockstep.Epoch
	rebuilt    bool
	head       roomHead // the store's, if it knew the room
	checkpoint []byte
}

// originOf decides what room to start for the applicant: the one in the store's
// record, the one in the ticket, or a new one. head is zero without a record.
func (s *Server) originOf(a *applicant, head roomHead) (origin, error) {
	o := origin{epoch: lockstep.Epoch{Number: 1, Relay: s.id}}
	t := a.ticket
	switch {
	case head.alive(s.listener.Now(), s.opts.Limits):
		o.identity, o.head, o.rebuilt = head.identity(a.Room), head, true
	case t != nil && s.foreign(t) && (t.id != head.RoomID || !head.Closed):
		o.identity, o.rebuilt = t.identity, true
	case a.Resuming:
		return o, refuse(ErrRoomClosed, "room %q has been closed", a.Room)
	case a.denied != nil:
		return o, a.denied
	case a.Rules.IsZero():
		return o, refuse(ErrNoRoom, "there is no room %q: give rules to open it", a.Room)
	default:
		o.identity = identity{name: a.Room, id: s.random(), game: a.Game, rules: a.Rules.WithDefaults()}
	}
	if t != nil && t.id == o.id {
		o.epoch.Number = max(t.epoch.Number, s.displaced.Load()) + 1
	}
	return o, nil
}

// checkCapacity refuses if the relay can take on no more rooms.
func (s *Server) checkCapacity() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkCapacityLocked()
}

func (s *Server) checkCapacityLocked() error {
	switch {
	case s.draining.Load():
		return refuse(ErrDraining, "this relay is stopping, and opens no more rooms")
	case len(s.rooms) >= s.opts.Limits.Rooms:
		return refuse(ErrTooManyRooms, "this relay is at its limit of %d rooms", s.opts.Limits.Rooms)
	}
	return nil
}

// open starts a room and lists it.
func (s *Server) open(o origin) (*room, error) {
	r, err := newRoom(s, o)
	if err != nil {
		return nil, refuse(ErrBadRequest, "%v", err)
	}
	s.mu.Lock()
	if err = s.checkCapacityLocked(); err == nil {
		s.rooms[r.name] = r
		if o.rebuilt {
			s.totals.RoomsRebuilt++
		} else {
			s.totals.RoomsOpened++
		}
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	r.log.Info("room opened", "epoch", r.epoch.Number, "rebuilt", o.rebuilt, "seats", r.rules.Seats)
	r.group.Do(r.startReferee)
	return r, nil
}

// An identity is what stays the same through a room's epochs.
type identity struct {
	name  string
	id    uint64 // random: tells apart the rooms that have had this name
	game  string
	rules lockstep.Rules
}

// admits refuses an applicant who means to play something else.
func (i *identity) admits(a *applicant) error {
	if a.Game != i.game {
		return refuse(ErrRulesDiffer, "room %q plays the game %q, not %q", i.name, i.game, a.Game)
	}
	if diff := i.rules.Diff(a.Rules); diff != "" && !a.Rules.IsZero() {
		return refuse(ErrRulesDiffer, "in room %q %s", i.name, diff)
	}
	return nil
}
