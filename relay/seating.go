package relay

import (
	"errors"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// admit finds the applicant a place, connects it and returns its welcome.
func (r *room) admit(now time.Time, p *session.Peer, a *applicant) ([]byte, error) {
	if r.stopped {
		if r.server.cluster.view().err != nil {
			return nil, refuseStoreDown()
		}
		return nil, refuse(errRetry, "room %q is closing", r.name)
	}
	r.visited = true
	r.settleUnclaimed(now)
	m, err := r.recognize(now, a)
	if m == nil && err == nil {
		m, err = r.enrol(now, a)
	}
	if err != nil {
		return nil, err
	}
	r.resumed = r.resumed || a.Resuming && r.rebuilt
	return r.connect(now, m, p, a)
}

// recognize returns the member that the applicant already is, if any.
func (r *room) recognize(now time.Time, a *applicant) (*member, error) {
	if m := r.roster.find(func(m *member) bool { return m.client == a.Client }); m != nil {
		// A client sends spare logins while it waits for an answer. If one of them
		// displaced the login that won, a slow relay would never keep anybody.
		if m.peer != nil && (m.peer.Reachable() || a.Connected == m.attempt || a.Attempt <= m.attempt) {
			return nil, refuse(errConnected, "the relay still has this player's connection")
		}
		return m, nil
	}
	if a.ticket != nil && a.ticket.id == r.id {
		return r.redeem(now, a)
	}
	if r.contestedBy(now, a) {
		return nil, refuse(errRetry, "another room named %q is being rebuilt", r.name)
	}
	if a.Resuming {
		return nil, refuse(ErrRoomClosed, "room %q has been closed, and another has its name", r.name)
	}
	return nil, nil
}

// redeem returns the member that a ticket of this room stands for, or nil if
// the place has lapsed and the applicant must ask like anybody else.
func (r *room) redeem(now time.Time, a *applicant) (*member, error) {
	t := a.ticket
	m := r.roster.find(func(m *member) bool { return m.ID == t.ID })
	if m == nil {
		r.learnOfKick(t)
	}
	cause, departed := r.roster.departed(t.ID)
	switch {
	case a.Resuming && (m != nil && m.client != "" || cause == errReplaced):
		return nil, refuse(errReplaced, "this player has joined from somewhere else")
	case a.Resuming && cause == errKicked:
		return nil, refuse(errKicked, "this player was removed from room %q", r.name)
	case m != nil:
		return m, nil
	case !departed && t.epoch != r.epoch:
		return r.reinstate(now, t), nil
	}
	return nil, nil
}

// reinstate honours a ticket of an earlier epoch that this one has not heard of.
// Of two claims to a seat, the later shows that the earlier was given up.
func (r *room) reinstate(now time.Time, t *ticket) *member {
	rival := func(m *member) bool { return m.Seats&t.Seats != 0 }
	if r.roster.find(func(m *member) bool { return rival(m) && m.ID > t.ID }) != nil {
		return nil
	}
	if _, spectators := r.roster.occupancy(nil); t.Seats == 0 && spectators >= r.server.opts.Limits.Spectators {
		return nil
	}
	for m := r.roster.find(rival); m != nil; m = r.roster.find(rival) {
		r.evict(now, m, "the seat's later holder has returned")
	}
	return r.roster.add(t.place)
}

// enrol gives a place on the strength of the access key or a token. A token's
// subject has one place in a room, and can always take it back.
func (r *room) enrol(now time.Time, a *applicant) (*member, error) {
	previous := r.roster.find(func(m *member) bool { return a.subject && m.Subject && m.Player == a.Player })
	same := previous != nil && a.suits(previous.Seats) && previous.Role == r.roleFor(a)
	if a.denied != nil && (!same || !errors.Is(a.denied, ErrTokenExpired)) {
		return nil, a.denied
	}
	if err := r.admits(a); err != nil {
		return nil, err
	}
	if same {
		return previous, nil
	}
	if a.subject && r.roster.banned(a.Player) {
		return nil, refuse(errKicked, "player %q was removed from room %q", a.Player, r.name)
	}
	seats, err := r.chooseSeats(a, previous)
	if err != nil {
		return nil, err
	}
	if previous != nil {
		r.evict(now, previous, "this player has joined from somewhere else")
	}
	m := r.roster.add(place{ID: r.roster.nextID(now), Player: a.Player, Subject: a.subject, Seats: seats, Role: r.roleFor(a)})
	m.arrived = a.Resuming
	return m, nil
}

func (r *room) roleFor(a *applicant) lockstep.Role {
	opener := !r.rebuilt && r.roster.lastID == 0
	switch {
	case a.Host && (a.subject || opener):
		return lockstep.Host
	case a.Spectate:
		return lockstep.Spectator
	}
	return lockstep.Player
}

// chooseSeats picks the applicant's seats as if one member had left.
func (r *room) chooseSeats(a *applicant, leaving *member) (lockstep.SeatSet, error) {
	taken, spectators := r.roster.occupancy(leaving)
	if limit := r.server.opts.Limits.Spectators; a.Spectate && spectators >= limit {
		return 0, refuse(ErrRoomFull, "room %q is at the relay's limit of %d spectators", r.name, limit)
	}
	if !a.assigned {
		taken |= r.roster.unclaimed
	}
	all := allSeats(r.rules)
	free, wanted := all&^taken, lockstep.Seats(a.Seats...)
	if t := a.ticket; t != nil && (a.Resuming || t.Seats&^free == 0) {
		wanted = t.Seats
	}
	for seat := range free.All() {
		if len(a.Seats) == 0 && wanted.Len() < a.seatCount() {
			wanted |= lockstep.Seats(seat)
		}
	}
	switch {
	case wanted&^all != 0:
		return 0, refuse(ErrBadRequest, "room %q has seats 0 to %d, and no seat %d", r.name, r.rules.Seats-1, (wanted &^ all).First())
	case wanted&^free == 0 && wanted.Len() >= a.seatCount():
		return wanted, nil
	case r.roster.unclaimed != 0 && r.sequencer.Status().Rebuilding && len(r.peers) > 0:
		return 0, refuse(errRetry, "room %q is waiting for its players to return", r.name)
	case wanted&^free != 0:
		return 0, refuse(ErrSeatTaken, "seat %d of room %q is held by another player", (wanted &^ free).First(), r.name)
	}
	return 0, refuse(ErrRoomFull, "room %q has %d of its %d seats free, and you asked for %d", r.name, free.Len(), r.rules.Seats, a.seatCount())
}

// settleUnclaimed narrows the seats kept for unknown ticket holders: to those
// of the match once it is rebuilt, and to none once they have had their time.
func (r *room) settleUnclaimed(now time.Time) {
	kept, status := r.roster.unclaimed, r.sequencer.Status()
	switch {
	case kept == 0:
		return
	case now.Sub(r.opened) >= r.server.opts.Limits.SeatHold:
		kept = 0
	case status.Rebuilding:
	case status.Phase == lockstep.Lobby || status.Phase == lockstep.Ended:
		kept = 0
	case r.setup.Match != 0:
		kept &= r.setup.Seats | status.Present
	}
	r.releaseUnclaimed(r.roster.unclaimed &^ kept)
}

func (r *room) evict(now time.Time, m *member, reason string) {
	if m.peer != nil {
		m.peer.Disconnect(errReplaced, reason)
		r.detach(now, m)
	}
	r.release(m, errReplaced)
}

// connect makes p the member's connection, in place of any other.
func (r *room) connect(now time.Time, m *member, p *session.Peer, a *applicant) ([]byte, error) {
	old := m.attached
	if m.peer != nil {
		// Closing comes first, so that the Sequencer's own word of the
		// replacement cannot reach a Client that has only reconnected.
		code := errReplaced
		if m.client == a.Client {
			code = errMoved
		}
		m.peer.Disconnect(code, "this player has connected again")
		r.unplug(now, m)
	}
	attached, err := r.sequencer.Attach(now, p, lockstep.Attachment{Seats: m.Seats, Role: m.Role, Name: m.Player})
	if old != nil {
		r.sequencer.Detach(now, old)
	}
	if err != nil {
		r.release(m, ErrBadRequest)
		return nil, refuse(ErrBadRequest, "%v", err)
	}
	m.peer, m.attached, m.client, m.attempt = p, attached, a.Client, a.Attempt
	m.ticketAt, m.relays = now, r.server.cluster.view().relays
	r.peers[p], r.lastActive = m, now
	seats := slices.Collect(m.Seats.All())
	r.log.Info("member connected", "player", m.Player, "seats", seats, "role", m.Role, "addr", p.RemoteAddr())
	return encode(welcome{notice: r.noticeFor(now, m), Room: r.name, Rules: r.rules, Seats: seats, Epoch: r.epoch, Relay: r.server.name}), nil
}

// detach takes a member out of the match, and leaves it its place.
func (r *room) detach(now time.Time, m *member) {
	r.sequencer.Detach(now, m.attached)
	r.unplug(now, m)
}

// unplug forgets a member's connection.
func (r *room) unplug(now time.Time, m *member) {
	delete(r.peers, m.peer)
	r.direct.remove(now, m.peer)
	m.peer, m.attached, m.lostAt = nil, nil, now
}
