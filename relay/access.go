package relay

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// An applicant is a login whose credentials have been checked. Its hello has
// been narrowed to what its token grants.
type applicant struct {
	hello
	subject  bool    // a token vouches for Player
	assigned bool    // and for Seats
	ticket   *ticket // nil unless it is genuine and fits the hello
	denied   error   // why the applicant may only take back a place that it has
}

// identify checks a login's key, token and ticket.
func (s *Server) identify(now time.Time, req *session.Request) (*applicant, error) {
	h, err := parseHello(req.Hello)
	if err != nil {
		return nil, err
	}
	a := &applicant{hello: h}
	if req.Token != "" {
		a.denied = s.checkToken(now, req.Token, a)
	} else {
		a.denied = s.checkKey(req.Key)
	}
	if a.Probe {
		return a, a.denied
	}
	if t := s.readTicket(now, a.Ticket); t != nil && a.fits(t) {
		a.ticket, a.Room = t, t.name
	}

	// A wrong credential is never covered up by a saved ticket. But once in, a
	// player stays in, whatever becomes of the keys.
	missing, expired := req.Key == "" && req.Token == "", errors.Is(a.denied, ErrTokenExpired)
	if a.denied != nil && !expired && (a.ticket == nil || !a.Resuming && !missing) {
		return nil, a.denied
	}
	if a.Room == "" {
		return nil, refuse(ErrBadRequest, "the login names no room")
	}
	return a, nil
}

func (s *Server) checkKey(key string) error {
	switch {
	case s.opts.TokensOnly:
		return refuse(session.ErrBadKey, "this relay admits players by token only, and none was given")
	case key == "":
		return refuse(session.ErrBadKey, "the URL has no access key: use the whole invite, or a token")
	case subtle.ConstantTimeCompare([]byte(key), []byte(s.opts.AccessKey)) != 1:
		return refuse(session.ErrBadKey, "the URL's access key is wrong: ask for a new invite")
	}
	return nil
}

func (s *Server) checkToken(now time.Time, token string, a *applicant) error {
	claims, verdict := auth.VerifyToken(token, *s.tokenKeys.Load(), now)
	if errors.Is(verdict, auth.ErrBadToken) {
		return refuse(ErrBadToken, "%.200v", verdict)
	}
	granted, err := grantOf(claims)
	if err != nil {
		return refuse(ErrBadToken, "the token's claims are invalid: %v", err)
	}
	if err := a.narrow(granted); err != nil {
		return err
	}
	if verdict != nil {
		return refuse(ErrTokenExpired, "%v", verdict)
	}
	return nil
}

// grantOf returns the most that a token's bearer may ask for.
func grantOf(c auth.Claims) (hello, error) {
	g := hello{Room: c.Room, Player: c.Player, Seats: c.Seats, LocalPlayers: c.LocalPlayers}
	switch c.Role {
	case "", lockstep.Player.String():
	case lockstep.Host.String():
		g.Host = true
	case lockstep.Spectator.String():
		g.Spectate = true
	default:
		return g, fmt.Errorf(`"role" is %.32q; it must be player, host or spectator`, c.Role)
	}
	if c.Rules != nil {
		if err := json.Unmarshal(c.Rules, &g.Rules); err != nil {
			return g, fmt.Errorf(`"rules": %w`, err)
		}
	}
	if refusal, invalid := errors.AsType[*session.RefusedError](g.validate()); invalid {
		return g, errors.New(refusal.Reason)
	}
	return g, nil
}

// narrow fills in what the applicant left to its token, and refuses what goes
// beyond it. Anybody may watch rather than play.
func (a *applicant) narrow(g hello) error {
	if g.Spectate && len(a.Seats)+a.LocalPlayers == 0 {
		a.Spectate = true
	}
	switch {
	case a.Room != "" && a.Room != g.Room:
		return refuse(ErrForbidden, "the token is for room %q, not %q", g.Room, a.Room)
	case a.seatCount() > g.seatCount():
		return refuse(ErrForbidden, "the token grants %d seats, not %d", g.seatCount(), a.seatCount())
	case len(g.Seats) > 0 && lockstep.Seats(a.Seats...)&^lockstep.Seats(g.Seats...) != 0:
		return refuse(ErrForbidden, "the token is for seats %v, not %v", g.Seats, a.Seats)
	case !g.Rules.IsZero() && !a.Rules.IsZero() && g.Rules.Diff(a.Rules) != "":
		return refuse(ErrRulesDiffer, "in the token's rules %s", g.Rules.Diff(a.Rules))
	}
	a.Room, a.Player, a.Host = g.Room, g.Player, g.Host
	a.subject, a.assigned = true, len(g.Seats) > 0
	if !g.Rules.IsZero() {
		a.Rules = g.Rules
	}
	if a.assigned && !a.Spectate && len(a.Seats) == 0 {
		a.Seats = g.Seats
		if a.LocalPlayers > 0 {
			a.Seats = g.Seats[:a.LocalPlayers]
		}
	}
	return nil
}

// fits reports whether the ticket is for what the applicant asks. One saved for
// some other purpose is ignored.
func (a *applicant) fits(t *ticket) bool {
	if a.Room != "" && a.Room != t.name {
		return false
	}
	return a.Resuming || a.suits(t.Seats) && t.admits(a) == nil && (!a.subject || t.Subject && t.Player == a.Player)
}
