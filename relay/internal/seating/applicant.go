package seating

import (
	"crypto/subtle"
	"errors"
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/relay/internal/names"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// A Standing is what a login's access key or token has proved. In every
// standing, a ticket can also take back the place that it names.
type Standing uint8

const (
	// Unproven has neither a good key nor a good token. It gets no new place.
	Unproven Standing = iota
	// KeyHolder has the access key, and may ask for any free seats in any room.
	KeyHolder
	// TokenHolder has a valid token, and may ask for what that grants.
	TokenHolder
	// ExpiredToken has a genuine token that is too old. It gets no new place, but
	// may take back the one that the token's subject has.
	ExpiredToken
)

// An Applicant is a login whose credentials have been checked.
type Applicant struct {
	Hello    proto.Hello // narrowed to what the token grants, if there is one
	Addr     netip.Addr  // that the login comes from
	Standing Standing
	Ticket   *proto.Ticket // nil unless it is genuine and for what the hello asks
	// Unnamed says that the client left its room to the relay. Hello.Room is then the
	// ticket's, until the relay chooses one.
	Unnamed bool
	Credit  Credit

	asksToHost bool   // whatever its token says
	mark       uint64 // for an applicant without a token
	grant      *grant // the token's, for TokenHolder and ExpiredToken
	refusal    error  // of any new place, for Unproven and ExpiredToken
}

// A Credit is for how long a login's key or token would get it another place. The zero
// value gets it none.
type Credit struct {
	byKey        bool
	tokenExpires time.Time
}

// Lasts reports whether a login at that time would be given a new place.
func (c Credit) Lasts(until time.Time) bool { return c.byKey || until.Before(c.tokenExpires) }

// Keys are what a relay checks logins against.
type Keys struct {
	Access string // empty if only tokens are accepted
	Tokens []auth.TokenKey
	Ticket auth.TicketKey

	Audience string // that tokens must name, unless it is empty
}

// Identify checks a login's key or token, and its ticket. It refuses a login
// that no room could admit.
func Identify(now time.Time, keys Keys, req *session.Request) (*Applicant, error) {
	hello, err := proto.ParseHello(req.Hello)
	if err != nil {
		return nil, err
	}
	a := &Applicant{Hello: hello, Addr: req.RemoteAddr.Addr(), Unnamed: hello.Unnamed(), asksToHost: hello.Host}
	if req.Token != "" {
		a.presentToken(now, keys, req.Token)
	} else {
		a.presentKey(keys.Access, req.Key)
		a.mark = guestMark(keys.Ticket, hello.Player, req.RemoteAddr.Addr())
	}
	if !hello.Enters() {
		return a, a.refusal
	}
	a.presentTicket(proto.ParseTicket(now, keys.Ticket, hello.Ticket))

	// A saved ticket stands in for a missing key, but does not hide a wrong one
	// from the user. A client in mid-match stays in even if the keys have changed.
	noCredential := req.Key == "" && req.Token == ""
	ticketSuffices := a.Ticket != nil && (noCredential || hello.Resuming)
	if a.Standing == Unproven && !ticketSuffices {
		return nil, a.refusal
	}
	switch {
	case a.Hello.Room == "" && !a.Unnamed:
		return nil, proto.Refuse(proto.ErrBadRequest, "the login names no room")
	case a.Hello.Rules.IsZero() && a.Ticket == nil && (a.Unnamed || hello.Mode == proto.Create):
		return nil, proto.Refuse(proto.ErrBadRequest, "the mode %q needs rules", hello.Mode)
	}
	return a, nil
}

// CheckNewPlace refuses an applicant who may only take back a place that it has.
func (a *Applicant) CheckNewPlace() error {
	if a.Unnamed && a.Ticket != nil { // it did not ask for the ticket's room, only for its place there
		return proto.Refuse(proto.ErrStartOver, "the ticket's place has ended")
	}
	return a.refusal
}

// presentKey leads to KeyHolder, or leaves the applicant Unproven.
func (a *Applicant) presentKey(want, key string) {
	switch {
	case want == "":
		a.refusal = proto.Refuse(session.ErrBadKey, "this relay admits players by token only, and none was given")
	case key == "":
		a.refusal = proto.Refuse(session.ErrBadKey, "the URL has no access key: use the whole invite, or a token")
	case subtle.ConstantTimeCompare([]byte(key), []byte(want)) != 1:
		a.refusal = proto.Refuse(session.ErrBadKey, "the URL's access key is wrong: ask for a new invite")
	default:
		a.Standing = KeyHolder
		a.Credit = Credit{byKey: true}
	}
}

// presentToken leads to TokenHolder or ExpiredToken, or leaves the applicant Unproven.
func (a *Applicant) presentToken(now time.Time, keys Keys, token string) {
	claims, verdict := auth.VerifyToken(token, keys.Tokens, now)
	if errors.Is(verdict, auth.ErrBadToken) {
		a.refusal = proto.Refuse(proto.ErrBadToken, "%.200v", verdict)
		return
	}
	if err := claims.CheckAudience(keys.Audience); err != nil {
		a.refusal = proto.Refuse(proto.ErrBadToken, "%.200v", err)
		return
	}
	g, err := grantOf(claims)
	if err != nil {
		a.refusal = proto.Refuse(proto.ErrBadToken, "the token's claims are invalid: %v", err)
		return
	}
	if err := g.narrow(&a.Hello); err != nil {
		a.refusal = err
		return
	}
	a.grant = g
	if verdict != nil {
		a.Standing = ExpiredToken
		a.refusal = proto.Refuse(proto.ErrTokenExpired, "%v", verdict)
		return
	}
	a.Standing = TokenHolder
	a.Credit = Credit{tokenExpires: claims.Expires}
}

// presentTicket keeps a ticket that is for what the hello asks. One that was
// saved for some other room, game, seats or player is ignored.
func (a *Applicant) presentTicket(t *proto.Ticket) {
	h := &a.Hello
	if t == nil || h.Room != "" && !names.Means(h.Room, t.Room.Name) {
		return
	}
	samePlayer := !a.isSubject() || a.isSubjectOf(t.Place)
	sameRequest := h.Suits(t.Place.Seats) && t.Room.CheckGame(h) == nil
	if h.Resuming || samePlayer && sameRequest {
		a.Ticket = t
		h.Room = t.Room.Name
	}
}

// isSubject reports whether a token vouches for the applicant's name.
func (a *Applicant) isSubject() bool { return a.Standing == TokenHolder || a.Standing == ExpiredToken }

// hasTicketFor reports whether the applicant's ticket is of this very room, and not of
// another that had its name.
func (a *Applicant) hasTicketFor(r Room) bool { return a.Ticket != nil && a.Ticket.Room.ID == r.ID }

// comesByGrant reports whether the applicant's token is not for the room that it asks for.
func (a *Applicant) comesByGrant() bool { return a.isSubject() && a.grant.Room == "" }

// isSubjectOf reports whether tokens vouched for the same name in both.
func (a *Applicant) isSubjectOf(p proto.Place) bool {
	return a.isSubject() && p.Subject && p.Player == a.Hello.Player
}

// hasAssignedSeats reports whether the applicant's token names particular seats.
func (a *Applicant) hasAssignedSeats() bool { return a.isSubject() && len(a.grant.Seats) > 0 }
