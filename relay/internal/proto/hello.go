package proto

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// A Hello is a client's login.
type Hello struct {
	Needs []string     `json:"needs,omitempty"` // features without which the login must fail
	Probe bool         `json:"probe,omitempty"`
	List  *PageRequest `json:"list,omitempty"`

	Mode     Mode     `json:"mode,omitempty"`
	Settings Settings `json:"settings,omitzero"` // for the room, if this login opens it

	Room         string         `json:"room,omitempty"`
	Player       string         `json:"player,omitempty"`
	Game         string         `json:"game,omitempty"`
	Rules        lockstep.Rules `json:"rules,omitzero"`
	Seats        []int          `json:"seats,omitempty"`
	LocalPlayers int            `json:"local_players,omitempty"`
	Spectate     bool           `json:"spectate,omitempty"`
	Host         bool           `json:"host,omitempty"`
	Ticket       string         `json:"ticket,omitempty"`
	// OneThread says that the client's connection is silent while its game is busy.
	OneThread bool `json:"one_thread,omitempty"`

	Client    string   `json:"client,omitempty"`    // a random secret, the same in all of one client's logins
	Attempt   uint64   `json:"attempt,omitempty"`   // counts those logins, from 1
	Resuming  bool     `json:"resuming,omitempty"`  // this client has been in the room
	Connected uint64   `json:"connected,omitempty"` // the attempt whose connection it still has
	Lost      []string `json:"lost,omitempty"`      // the relays that it cannot reach
}

// Encode returns the hello as it travels.
func (h Hello) Encode() []byte { return encode(h) }

// ParseHello returns a valid hello, or the refusal of the login.
func ParseHello(data []byte) (Hello, error) {
	var h Hello
	err := json.Unmarshal(data, &h)
	switch {
	case errors.Is(err, lockstep.ErrInvalidRules):
		return Hello{}, Refuse(ErrBadRequest, "%.200v", err)
	case err != nil:
		return Hello{}, Refuse(ErrBadRequest, "this is a relay: connect with relay.Join (%.100v)", err)
	case len(h.lacking()) > 0:
		return Hello{}, Refuse(session.ErrVersion, "this relay lacks the feature %.64q: upgrade it", h.lacking()[0])
	case h.Enters() && (h.Client == "" || len(h.Client) > MaxName || h.Attempt == 0):
		return Hello{}, Refuse(ErrBadRequest, "the login does not identify its client and attempt")
	}
	return h, h.Validate()
}

// Enters reports whether the login is for a place in a room.
func (h *Hello) Enters() bool { return !h.Probe && h.List == nil }

// MayLoadInSilence reports whether the client's connection may stop while its game loads.
// A client of the first release, which has no other mode, does not say.
func (h *Hello) MayLoadInSilence() bool { return h.OneThread || h.Mode == JoinOrCreate }

// Validate checks what can be judged without the room. Both ends call it.
func (h *Hello) Validate() error {
	if err := errors.Join(checkName("room", h.Room), checkName("player", h.Player), checkName("game", h.Game)); err != nil {
		return Refuse(ErrBadRequest, "%v", err)
	}
	if err := cmp.Or(h.validateMode(), h.Settings.validate(), h.List.validate()); err != nil {
		return Refuse(ErrBadRequest, "%v", err)
	}
	if !h.Rules.IsZero() {
		if err := h.Rules.Validate(); err != nil {
			return fmt.Errorf("%w%.0w", Refuse(ErrBadRequest, "%v", err), err)
		}
	}
	for _, seat := range h.Seats {
		if seat < 0 || seat >= lockstep.MaxSeats {
			return Refuse(ErrBadRequest, "there is no seat %d: seats count from 0, up to %d", seat, lockstep.MaxSeats-1)
		}
	}
	switch {
	case lockstep.Seats(h.Seats...).Len() != len(h.Seats):
		return Refuse(ErrBadRequest, "a seat is asked for twice")
	case h.LocalPlayers < 0 || h.LocalPlayers > lockstep.MaxSeats:
		return Refuse(ErrBadRequest, "%d local players: there may be 1 to %d", h.LocalPlayers, lockstep.MaxSeats)
	case h.LocalPlayers > 0 && len(h.Seats) > 0 && h.LocalPlayers != len(h.Seats):
		return Refuse(ErrBadRequest, "%d local players cannot sit in %d seats", h.LocalPlayers, len(h.Seats))
	case h.Spectate && h.LocalPlayers+len(h.Seats) > 0:
		return Refuse(ErrBadRequest, "a spectator takes no seat")
	}
	return nil
}

// SeatCount returns how many seats the client asks for.
func (h *Hello) SeatCount() int {
	if h.Spectate {
		return 0
	}
	return max(1, h.LocalPlayers, len(h.Seats))
}

// Suits reports whether the seats are an answer to what the client asks for.
func (h *Hello) Suits(seats lockstep.SeatSet) bool {
	switch {
	case h.Spectate:
		return seats == 0
	case len(h.Seats) > 0:
		return seats == lockstep.Seats(h.Seats...)
	case h.LocalPlayers > 0:
		return seats.Len() == h.LocalPlayers
	}
	return seats != 0
}

func checkName(kind, name string) error { return checkText("the "+kind+"'s name", name, MaxName) }

func checkText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("%s has %d bytes, and the limit is %d", what, len(text), limit)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%s %.128q must be UTF-8 without control characters", what, text)
	}
	return nil
}
