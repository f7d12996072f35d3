// Package seating decides who may take a seat, and remembers who has one.
//
// [Identify] turns a login into an [Applicant]. [Decide] weighs that against a
// room's [Roster] and changes nothing. The room carries the [Decision] out.
// Nothing here is safe for concurrent use: the room's lock guards the roster.
package seating

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// A Room is what a decision needs to know of a room.
type Room struct {
	proto.Room
	Roster        *Roster
	Epoch         lockstep.Epoch
	MaxSpectators int
	Opener        string // the secret of the client that opened it, if that was in this epoch

	Locked     bool // its free seats are only for those who have had them
	Rebuilt    bool // it has had an earlier epoch
	Rebuilding bool // its match is waiting for the players of that epoch
	Contested  bool // it may yet give way to the room in the applicant's ticket

	// Reachable reports whether a connected member has been heard lately.
	Reachable func(*Member) bool
}

// A Verdict is how an applicant gets in.
type Verdict uint8

const (
	// Return gives the applicant a place that is on the roster: Decision.Member.
	Return Verdict = iota + 1
	// Reinstate puts back on the roster a place from an earlier epoch: Decision.Place.
	Reinstate
	// Enrol gives the applicant a new place: Decision.Place.
	Enrol
)

// A Decision admits an applicant.
type Decision struct {
	Verdict Verdict
	Member  *Member
	Place   proto.Place
	Evict   []*Member // whose places end first
}

// Decide admits the applicant or refuses it. The first rule that applies wins:
//
//  1. A client that has a place in this epoch gets it back.
//  2. A ticket of this room gets the place that it names, unless that has ended.
//  3. A client that is resuming is never put in another room of the same name.
//  4. A token's subject gets back the place that it has, even if the token has expired.
//  5. The access key gets any free seats, and a valid token those that it grants,
//     unless its bearer was kicked. In a locked room they get only their own seats.
func Decide(now time.Time, room Room, a *Applicant) (Decision, error) {
	if m := room.Roster.byClient(a.Hello.Client); m != nil {
		return room.reconnect(m, &a.Hello)
	}
	switch {
	case a.hasTicketFor(room):
		return room.redeem(now, a)
	case room.Contested:
		return refuse(proto.ErrRetry, "another room named %q is being rebuilt", room.Name)
	case a.Hello.Resuming:
		return refuse(proto.ErrRoomClosed, "room %q has been closed, and another has its name", room.Name)
	}
	return room.enrol(now, a)
}

// reconnect lets a client replace its own connection only if it has really lost
// it. A client sends spare logins while it waits for an answer, and if those
// displaced the one that won, a slow relay would never keep anybody.
func (r Room) reconnect(m *Member, h *proto.Hello) (Decision, error) {
	if m.Presence() != Away {
		clientStillHasIt := h.Connected == m.attempt
		loginIsOlder := h.Attempt <= m.attempt
		if r.Reachable(m) || clientStillHasIt || loginIsOlder {
			return refuse(proto.ErrConnected, "the relay still has this player's connection")
		}
	}
	return Decision{Verdict: Return, Member: m}, nil
}

// redeem gives the place in a ticket of this room. If that place has ended, the
// ticket is void, and the applicant must ask like anybody else.
func (r Room) redeem(now time.Time, a *Applicant) (Decision, error) {
	t := a.Ticket
	m := r.Roster.byID(t.Place.ID)
	cause, departed := r.Roster.departure(t.Place.ID)
	switch {
	case a.Hello.Resuming && (m != nil && r.holderPrevails(m, t) || cause == proto.ErrReplaced):
		return refuse(proto.ErrReplaced, "this player has joined from somewhere else")
	case a.Hello.Resuming && cause == proto.ErrKicked:
		return refuse(proto.ErrKicked, "this player was removed from room %q", r.Name)
	case m != nil:
		return Decision{Verdict: Return, Member: m}, nil
	case !a.Hello.Resuming && r.keepsOut(a):
		// A room that was rebuilt from tickets may know of the kick, and not that this place ended.
	case !departed && t.Epoch != r.Epoch && r.hasSpaceFor(t.Place):
		return Decision{Verdict: Reinstate, Place: t.Place, Evict: r.Roster.holders(t.Place.Seats)}, nil
	}
	return r.enrol(now, a)
}

// holderPrevails settles which of two processes with tickets for one place keeps
// it, when the second is resuming. The holder does, or they would take it from each
// other for ever. But a silent holder may be dead, and if another epoch has given
// the place to the second since, the second is the process that replaced it.
func (r Room) holderPrevails(m *Member, t *proto.Ticket) bool {
	if m.client == "" {
		return false // nobody has logged in for it in this epoch
	}
	replacedElsewhere := t.Epoch != r.Epoch && t.Issued.After(m.claimed)
	return r.Reachable(m) || !replacedElsewhere
}

// hasSpaceFor reports whether a place that this epoch has not heard of can be put
// back. Of two claims to a seat, the later shows that the earlier was given up. But an
// old owner that was still giving out seats knew nothing of those that this epoch gave.
func (r Room) hasSpaceFor(p proto.Place) bool {
	if p.Seats == 0 {
		return r.Roster.spectators(nil) < r.MaxSpectators
	}
	return !slices.ContainsFunc(r.Roster.holders(p.Seats), func(m *Member) bool { return m.enrolled || m.ID > p.ID })
}

// enrol gives a place on the strength of the access key or a token. A token's
// subject has one place in a room, so a new one ends the old.
func (r Room) enrol(now time.Time, a *Applicant) (Decision, error) {
	if err := r.checkEntry(a); err != nil {
		return Decision{}, err
	}
	h, role := &a.Hello, r.roleFor(a)
	previous := r.Roster.find(func(m *Member) bool { return a.isSubjectOf(m.Place) })
	wantsPrevious := previous != nil && h.Suits(previous.Seats) && (previous.Role == role || previous.Heir)
	if err := a.CheckNewPlace(); err != nil && !wantsPrevious {
		return Decision{}, err
	}
	if err := r.CheckGame(h); err != nil {
		return Decision{}, err
	}
	if wantsPrevious {
		return Decision{Verdict: Return, Member: previous}, nil
	}
	if r.keepsOut(a) {
		return refuse(proto.ErrKicked, "player %q was removed from room %q", h.Player, r.Name)
	}
	if role == lockstep.Spectator && r.Settings.Policy.NoSpectators {
		return refuse(proto.ErrNoSpectators, "room %q admits no spectators", r.Name)
	}
	if h.Spectate && r.Roster.spectators(previous) >= r.MaxSpectators {
		return refuse(proto.ErrRoomFull, "room %q is at the relay's limit of %d spectators", r.Name, r.MaxSpectators)
	}
	free := r.freeSeats(a, previous)
	if r.Locked && !h.Spectate {
		own := r.ownSeats(a, previous)
		if own.Len() < h.SeatCount() || lockstep.Seats(h.Seats...)&^own != 0 {
			return r.refuseLocked()
		}
		free &= own
	}
	seats := r.wantedSeats(a, free)
	if err := r.checkSeats(seats, free, h.SeatCount()); err != nil {
		return Decision{}, err
	}
	d := Decision{
		Verdict: Enrol,
		Place:   proto.Place{ID: r.Roster.nextID(now), Player: h.Player, Subject: a.isSubject(), Seats: seats, Role: role, Heir: r.isHeir(a, role)},
	}
	if previous != nil {
		d.Evict = []*Member{previous}
	}
	return d, nil
}

// roleFor makes a host of whoever has a host's token for the room, or opens it and asks.
// One who comes by a grant is the host again if its ticket shows that it was.
func (r Room) roleFor(a *Applicant) lockstep.Role {
	opensRoom := !r.Rebuilt && r.Roster.unused()
	wasHost := a.hasTicketFor(r) && a.Ticket.Place.Role == lockstep.Host
	vouchedFor := a.isSubject() && (!a.comesByGrant() || wasHost)
	switch {
	case a.Hello.Host && (vouchedFor || opensRoom):
		return lockstep.Host
	case a.Hello.Spectate:
		return lockstep.Spectator
	}
	return lockstep.Player
}

// freeSeats returns the seats that the applicant could have once leaving has left.
// Those kept for unknown ticket holders go only to a token that names them.
func (r Room) freeSeats(a *Applicant, leaving *Member) lockstep.SeatSet {
	free := proto.AllSeats(r.Rules) &^ r.Roster.held(leaving)
	if !a.hasAssignedSeats() {
		free &^= r.Roster.unclaimed
	}
	return free
}

// wantedSeats returns the seats that the hello names, or else those of its void
// ticket, or else the first free ones. A void ticket grants nothing: it only
// chooses among the seats that the applicant could have asked for by number.
func (r Room) wantedSeats(a *Applicant, free lockstep.SeatSet) lockstep.SeatSet {
	h := &a.Hello
	if len(h.Seats) > 0 {
		return lockstep.Seats(h.Seats...)
	}
	if a.Ticket != nil {
		old := a.Ticket.Place.Seats
		allowed := h.Suits(old) && (a.Standing == KeyHolder || a.grant.covers(old))
		// A game in mid-match would rather be refused than find itself in other seats.
		if allowed && (h.Resuming || old&^free == 0) {
			return old
		}
	}
	var wanted lockstep.SeatSet
	for _, seat := range r.inOrderOfOffer(free) {
		if wanted.Len() < h.SeatCount() {
			wanted |= lockstep.Seats(seat)
		}
	}
	return wanted
}

// inOrderOfOffer returns the free seats, lowest first, but highest first during a rebuild.
// The last owner may have given out the lowest ones too late to tell the store, and a
// newcomer who took one would void the ticket of a player who is on the way back.
func (r Room) inOrderOfOffer(free lockstep.SeatSet) []int {
	seats := slices.Collect(free.All())
	if r.Rebuilding {
		slices.Reverse(seats)
	}
	return seats
}

// checkSeats refuses unless the wanted seats are free, and at least count of them.
func (r Room) checkSeats(wanted, free lockstep.SeatSet, count int) error {
	missing := wanted &^ proto.AllSeats(r.Rules)
	taken := wanted &^ free
	switch {
	case missing != 0:
		return proto.Refuse(proto.ErrBadRequest, "room %q has seats 0 to %d, and no seat %d", r.Name, r.Rules.Seats-1, missing.First())
	case taken == 0 && wanted.Len() >= count:
		return nil
	case r.Rebuilding && r.Roster.unclaimed != 0 && r.Roster.anyConnected():
		// The rebuild will soon show which of the unclaimed seats were in use.
		return proto.Refuse(proto.ErrRetry, "room %q is waiting for its players to return", r.Name)
	case taken != 0:
		return proto.Refuse(proto.ErrSeatTaken, "seat %d of room %q is held by another player", taken.First(), r.Name)
	}
	return proto.Refuse(proto.ErrRoomFull, "room %q has %d of its %d seats free, and you asked for %d", r.Name, free.Len(), r.Rules.Seats, count)
}

func refuse(code session.Code, format string, args ...any) (Decision, error) {
	return Decision{}, proto.Refuse(code, format, args...)
}
