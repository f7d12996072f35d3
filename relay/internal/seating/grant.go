package seating

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/names"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// A grant is the most that a token's bearer may ask for, written as the hello
// that would ask for all of it.
type grant struct {
	proto.Hello
	also []auth.Grant // beyond its own room
}

func grantOf(c auth.Claims) (*grant, error) {
	g := &grant{Hello: proto.Hello{Room: c.Room, Player: c.Player, Seats: c.Seats, LocalPlayers: c.LocalPlayers}, also: c.Grants}
	g.Settings.Tag = c.Tag
	switch c.Role {
	case "", lockstep.Player.String(): // the role of a hello that asks for no other
	case lockstep.Host.String():
		g.Host = true
	case lockstep.Spectator.String():
		g.Spectate = true
	default:
		return nil, fmt.Errorf(`"role" is %.32q; it must be player, host or spectator`, c.Role)
	}
	if c.Rules != nil {
		if err := json.Unmarshal(c.Rules, &g.Rules); err != nil {
			return nil, fmt.Errorf(`"rules": %w`, err)
		}
	}
	if refusal, invalid := errors.AsType[*session.RefusedError](g.Validate()); invalid {
		return nil, errors.New(refusal.Reason)
	}
	return g, nil
}

// narrow refuses a hello that goes beyond the grant, and fills in what the hello
// left to it. Anybody may watch rather than play.
func (g *grant) narrow(h *proto.Hello) error {
	switch {
	case h.Probe:
		return nil
	case h.List != nil:
		return g.require(auth.GrantList, "list rooms")
	}
	if err := cmp.Or(g.narrowRoom(h), g.narrowSettings(&h.Settings)); err != nil {
		return err
	}
	if g.Spectate && len(h.Seats)+h.LocalPlayers == 0 && h.Mode != proto.QuickMatch {
		h.Spectate = true
	}
	switch {
	case h.SeatCount() > g.SeatCount():
		return proto.Refuse(proto.ErrForbidden, "the token grants %d seats, not %d", g.SeatCount(), h.SeatCount())
	case !g.covers(lockstep.Seats(h.Seats...)):
		return proto.Refuse(proto.ErrForbidden, "the token is for seats %v, not %v", g.Seats, h.Seats)
	case !g.Rules.IsZero() && !h.Rules.IsZero() && g.Rules.Diff(h.Rules) != "":
		return proto.Refuse(proto.ErrRulesDiffer, "in the token's rules %s", g.Rules.Diff(h.Rules))
	}
	h.Player = g.Player
	if !g.Rules.IsZero() {
		h.Rules = g.Rules
	}
	if len(g.Seats) > 0 && !h.Spectate && len(h.Seats) == 0 {
		h.Seats = g.Seats
		if h.LocalPlayers > 0 {
			h.Seats = g.Seats[:h.LocalPlayers]
		}
	}
	return nil
}

// narrowRoom settles which room the hello may ask for, and whether as its host.
func (g *grant) narrowRoom(h *proto.Hello) error {
	if g.Room != "" && !h.Unnamed() && (h.Room == "" || names.Means(h.Room, g.Room) || names.Means(g.Room, h.Room)) {
		h.Room = g.Room
		h.Host = g.Host
		return nil
	}
	if err := g.checkOtherRoom(h); err != nil {
		return err
	}
	if h.Mode == proto.JoinOrCreate {
		h.Mode = proto.JoinOnly
	}
	// The token's seats and role are for its own room. Elsewhere the bearer takes as
	// many seats as it has, and is the host only of a room that it creates.
	h.Host = h.Mode == proto.Create && (h.Host || g.Host)
	g.LocalPlayers = g.SeatCount()
	g.Seats = nil
	g.Room = "" // which shows that the bearer comes by a grant
	return nil
}

// checkOtherRoom refuses a hello for a room that is not the token's, unless a grant
// covers it. A resuming client names its room in any mode, but needs its ticket too.
func (g *grant) checkOtherRoom(h *proto.Hello) error {
	switch {
	case h.Mode == proto.QuickMatch:
		return g.require(auth.GrantQuick, "use quick match")
	case h.Mode == proto.Create && (h.Unnamed() || h.Resuming):
		return g.require(auth.GrantCreate, "open a room under a code")
	case h.Mode != proto.Create && slices.Contains(g.also, auth.GrantJoin):
		return nil
	case g.Room != "":
		return proto.Refuse(proto.ErrForbidden, "the token is for room %q, not %q", g.Room, h.Room)
	case h.Mode == proto.Create:
		return proto.Refuse(proto.ErrForbidden, "only a token for room %q can open it: leave the name to the relay", h.Room)
	}
	return g.require(auth.GrantJoin, "join a room by its name or code")
}

func (g *grant) narrowSettings(s *proto.Settings) error {
	if tag := g.Settings.Tag; tag != "" {
		if s.Tag != "" && !names.Same(s.Tag, tag) {
			return proto.Refuse(proto.ErrForbidden, "the token is for the tag %q, not %q", tag, s.Tag)
		}
		s.Tag = tag
	}
	if s.Listed {
		return g.require(auth.GrantPublish, "have a room listed")
	}
	return nil
}

func (g *grant) require(needed auth.Grant, purpose string) error {
	if !slices.Contains(g.also, needed) {
		return proto.Refuse(proto.ErrForbidden, "the token needs the grant %q to %s", needed, purpose)
	}
	return nil
}

// covers reports whether the bearer may have these seats.
func (g *grant) covers(seats lockstep.SeatSet) bool {
	if len(g.Seats) > 0 && seats&^lockstep.Seats(g.Seats...) != 0 {
		return false
	}
	return seats.Len() <= g.SeatCount()
}
