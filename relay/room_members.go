package relay

import (
	"errors"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// admit carries out seating's decision on the applicant, and returns its welcome.
func (r *room) admit(now time.Time, p *session.Peer, a *seating.Applicant) ([]byte, error) {
	if !r.life.running() {
		if r.server.cluster.view().err != nil {
			return nil, refuseStoreDown()
		}
		return nil, proto.Refuse(proto.ErrRetry, "room %q is closing", r.Name)
	}
	r.life.stopWaiting()
	r.expireUnclaimed(now)
	if t := a.Ticket; t != nil && t.Room.ID == r.ID {
		r.learnFrom(now, t)
	}
	a = r.asNewcomerIfSlept(a)
	decision, err := r.decide(now, a)
	if err != nil {
		return nil, err
	}
	if err := r.checkCapacity(a, decision); err != nil {
		return nil, err
	}
	for _, m := range decision.Evict {
		r.evict(now, m, decision)
	}
	if a.Hello.Resuming && r.rebuilt() {
		r.life.resume()
	}
	m := r.roster.Admit(decision, a)
	r.sleepers.remove(m)
	return r.connect(now, m, p, a)
}

// decide returns what seating makes of the applicant, and changes nothing.
func (r *room) decide(now time.Time, a *seating.Applicant) (seating.Decision, error) {
	status := r.sequencer.Status()
	return seating.Decide(now, seating.Room{
		Room: r.Room, Roster: r.roster, Epoch: r.epoch, MaxSpectators: r.server.opts.Limits.Spectators, Opener: r.opener,
		Locked: status.Locked, Rebuilt: r.rebuilt(), Rebuilding: status.Rebuilding, Contested: r.contestedBy(now, a),
		Reachable: r.connections.reachable,
	}, a)
}

// evict ends a place that is in the decision's way. To be replaced is final, so a player
// who may be waiting for a quick match only loses the seat, and its client asks for another.
func (r *room) evict(now time.Time, m *seating.Member, d seating.Decision) {
	samePlayer := m.Subject && d.Place.Subject && m.Player == d.Place.Player
	code, reason := proto.ErrReplaced, "this player has joined from somewhere else"
	if d.Verdict == seating.Reinstate {
		reason = "the seat's later holder has returned"
	}
	if !samePlayer && r.public.mayBeWaiting() {
		code = proto.ErrSeatTaken
	}
	r.expel(now, m, code, reason)
}

// expel ends a member's place, and its connection if it has one.
func (r *room) expel(now time.Time, m *seating.Member, code session.Code, reason string) {
	if c := r.connections.byMember[m]; c != nil {
		c.peer.Disconnect(code, reason)
		r.detach(now, c)
	}
	r.roster.Release(m, code)
}

// connect makes p the member's connection, in place of any other.
func (r *room) connect(now time.Time, m *seating.Member, p *session.Peer, a *seating.Applicant) ([]byte, error) {
	old := r.connections.byMember[m]
	if old != nil {
		// Closing comes first, or the Sequencer would tell a client that has only
		// reconnected that it was replaced.
		code := proto.ErrReplaced
		if m.IsClient(&a.Hello) {
			code = proto.ErrMoved
		}
		old.peer.Disconnect(code, "this player has connected again")
		r.connections.remove(old)
		r.discharge(old)
		r.introducer.Remove(now, old.peer)
	}
	// Attaching before detaching keeps the seats present in the match.
	attached, err := r.sequencer.Attach(now, p, lockstep.Attachment{Seats: m.Seats, Role: m.Role, Name: m.Player})
	if old != nil {
		r.sequencer.Detach(now, old.attached)
	}
	if err != nil {
		r.roster.Release(m, ErrBadRequest)
		return nil, proto.Refuse(ErrBadRequest, "%v", err)
	}
	notice := r.noticeFor(now, m)
	_, edition := r.roster.State()
	m.Connect(now, a)
	r.connections.add(&connection{
		member: m, peer: p, attached: attached, mode: a.Hello.Mode, credit: a.Credit, loadsInSilence: a.Hello.MayLoadInSilence(),
		noticeAt: now, relays: notice.Relays, edition: edition,
	})
	r.charge(r.connections.byPeer[p], a.Addr)
	r.lastActive = now

	seats := slices.Collect(m.Seats.All())
	r.log.Info("member connected", "player", m.Player, "seats", seats, "role", m.Role, "addr", p.RemoteAddr())
	return proto.Welcome{Notice: notice, Room: r.Name, Rules: r.Rules, Seats: seats, Epoch: r.epoch, Relay: r.server.name}.Encode(), nil
}

// detach takes a connection out of the match. Its member keeps its place.
func (r *room) detach(now time.Time, c *connection) {
	r.sequencer.Detach(now, c.attached)
	r.forget(now, c)
}

// forget is detach, for a connection that the Sequencer need not be told about.
func (r *room) forget(now time.Time, c *connection) {
	r.connections.remove(c)
	r.discharge(c)
	r.introducer.Remove(now, c.peer)
	c.member.Disconnect(now)
}

// dropped hears from the Sequencer that it has detached a member.
func (r *room) dropped(attached *lockstep.Member, cause error) {
	c := r.connections.byAttached(attached)
	if c == nil {
		return
	}
	r.log.Info("member dropped", "player", c.member.Player, "cause", cause)
	code := ErrDropped // the only one that leaves the member its place
	switch {
	case errors.Is(cause, lockstep.ErrLeft):
		code = session.ErrClosed
	case errors.Is(cause, lockstep.ErrKicked):
		code = proto.ErrKicked
	}
	c.peer.Disconnect(code, cause.Error())
	r.forget(r.server.listener.Now(), c)
	if code != ErrDropped {
		r.roster.Release(c.member, code)
	}
}

// kickedAway hears from the Sequencer that a host has kicked a seat which has no
// connection.
func (r *room) kickedAway(seat int) {
	if m := r.roster.KickAway(r.server.listener.Now(), seat); m != nil {
		r.log.Info("member dropped", "player", m.Player, "cause", lockstep.ErrKicked)
	}
}

// expirePlaces ends the places whose holders have had their time to return.
func (r *room) expirePlaces(now time.Time) {
	r.expireUnclaimed(now)
	for _, m := range slices.Backward(r.roster.Members()) { // releasing one shifts only those after it
		c := r.connections.byMember[m]
		switch {
		case m.AwayFor(now, r.server.opts.Limits.SeatHold):
			r.releaseAway(m)
		case m.Presence() == seating.Unconfirmed && c.peer.Stats().Silence >= loginTimeout:
			c.peer.Disconnect(proto.ErrMoved, "the welcome was not confirmed")
			r.detach(now, c)
			r.releaseUnconfirmed(c)
		}
	}
}

// expireUnclaimed narrows the seats kept for unknown ticket holders: to those of
// the match once it is rebuilt, and to none once the seat hold has passed. That hold
// is short while somebody waits for a quick match.
func (r *room) expireUnclaimed(now time.Time) {
	unclaimed := r.roster.Unclaimed()
	if unclaimed == 0 {
		return
	}
	status := r.sequencer.Status()
	held := now.Sub(r.opened)
	holdOver := held >= r.server.opts.Limits.SeatHold || held >= waitingHold && r.public.somebodyWaits()
	noMatch := status.Phase == lockstep.Lobby || status.Phase == lockstep.Ended
	switch {
	case holdOver || noMatch:
		r.roster.ReleaseUnclaimed(unclaimed)
	case !status.Rebuilding && r.match.hasStarted():
		r.roster.ReleaseUnclaimed(unclaimed &^ r.match.setup.Seats &^ status.Present)
	}
}
