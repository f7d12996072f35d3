package seating

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// A grant is the most that a token's bearer may ask for, written as the hello
// that would ask for all of it.
type grant struct{ proto.Hello }

func grantOf(c auth.Claims) (*grant, error) {
	g := &grant{proto.Hello{Room: c.Room, Player: c.Player, Seats: c.Seats, LocalPlayers: c.LocalPlayers}}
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
	if g.Spectate && len(h.Seats)+h.LocalPlayers == 0 {
		h.Spectate = true
	}
	switch {
	case h.Room != "" && h.Room != g.Room:
		return proto.Refuse(proto.ErrForbidden, "the token is for room %q, not %q", g.Room, h.Room)
	case h.SeatCount() > g.SeatCount():
		return proto.Refuse(proto.ErrForbidden, "the token grants %d seats, not %d", g.SeatCount(), h.SeatCount())
	case !g.covers(lockstep.Seats(h.Seats...)):
		return proto.Refuse(proto.ErrForbidden, "the token is for seats %v, not %v", g.Seats, h.Seats)
	case !g.Rules.IsZero() && !h.Rules.IsZero() && g.Rules.Diff(h.Rules) != "":
		return proto.Refuse(proto.ErrRulesDiffer, "in the token's rules %s", g.Rules.Diff(h.Rules))
	}
	h.Room = g.Room
	h.Player = g.Player
	h.Host = g.Host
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

// covers reports whether the bearer may have these seats.
func (g *grant) covers(seats lockstep.SeatSet) bool {
	if len(g.Seats) > 0 && seats&^lockstep.Seats(g.Seats...) != 0 {
		return false
	}
	return seats.Len() <= g.SeatCount()
}
