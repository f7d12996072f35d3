package relay

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// docs/relay-protocol.md specifies the messages in this file.
const (
	protocolName = "stepwire-relay"

	lockstepChannels = 4 // channels below this one are the Sequencer's
	noticeChannel    = 4

	maxName   = 128 // bytes in the name of a room, a player or a game
	maxRelays = 32  // in a list given to a client
	maxTicket = 4096
)

// A hello is a client's login.
type hello struct {
	Needs []string `json:"needs,omitempty"` // features without which the login must fail
	Probe bool     `json:"probe,omitempty"`

	Room         string         `json:"room,omitempty"`
	Player       string         `json:"player,omitempty"`
	Game         string         `json:"game,omitempty"`
	Rules        lockstep.Rules `json:"rules,omitzero"`
	Seats        []int          `json:"seats,omitempty"`
	LocalPlayers int            `json:"local_players,omitempty"`
	Spectate     bool           `json:"spectate,omitempty"`
	Host         bool           `json:"host,omitempty"`
	Ticket       string         `json:"ticket,omitempty"`

	Client    string   `json:"client,omitempty"`    // a random secret, the same in all of one Client's logins
	Attempt   uint64   `json:"attempt,omitempty"`   // counts those logins, from 1
	Resuming  bool     `json:"resuming,omitempty"`  // this Client has been in the room
	Connected uint64   `json:"connected,omitempty"` // the attempt whose connection it still has
	Lost      []string `json:"lost,omitempty"`      // the relays that it cannot reach
}

// A welcome admits a client.
type welcome struct {
	notice
	Room  string         `json:"room"`
	Rules lockstep.Rules `json:"rules"`
	Seats []int          `json:"seats,omitempty"`
	Epoch lockstep.Epoch `json:"epoch"`
	Relay string         `json:"relay"` // the sender's own URL
}

// A notice keeps a member able to come back. From the client, an empty one says
// that the welcome arrived, and one with a ticket that the room has moved on.
type notice struct {
	Ticket string   `json:"ticket,omitempty"`
	Relays []string `json:"relays,omitempty"`
}

// A redirect is the detail of a refusal with errRedirect.
type redirect struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// encode marshals one of this package's messages. Only invalid rules could make
// that fail, and every caller has validated them.
func encode[T hello | welcome | notice | redirect | directMessage | roomHead | lockstep.Rules](message T) []byte {
	data, _ := json.Marshal(message)
	return data
}

func parseHello(data []byte) (hello, error) {
	var h hello
	if err := json.Unmarshal(data, &h); errors.Is(err, lockstep.ErrInvalidRules) {
		return hello{}, refuse(ErrBadRequest, "%.200v", err)
	} else if err != nil {
		return hello{}, refuse(ErrBadRequest, "this is a relay: connect with relay.Join (%.100v)", err)
	}
	if len(h.Needs) > 0 {
		return hello{}, refuse(session.ErrVersion, "this relay lacks the feature %.64q: upgrade it", h.Needs[0])
	}
	if !h.Probe && (h.Client == "" || len(h.Client) > maxName || h.Attempt == 0) {
		return hello{}, refuse(ErrBadRequest, "the login does not identify its client and attempt")
	}
	return h, h.validate()
}

func parseWelcome(data []byte) (welcome, error) {
	var w welcome
	if json.Unmarshal(data, &w) != nil || w.Ticket == "" {
		return welcome{}, fmt.Errorf("relay: malformed welcome: %w", session.ErrViolation)
	}
	return w, nil
}

// validate checks what can be judged without the room. Both ends call it.
func (h *hello) validate() error {
	if err := errors.Join(checkName("room", h.Room), checkName("player", h.Player), checkName("game", h.Game)); err != nil {
		return refuse(ErrBadRequest, "%v", err)
	}
	if !h.Rules.IsZero() {
		if err := h.Rules.Validate(); err != nil {
			return fmt.Errorf("%w%.0w", refuse(ErrBadRequest, "%v", err), err)
		}
	}
	for _, seat := range h.Seats {
		if seat < 0 || seat >= lockstep.MaxSeats {
			return refuse(ErrBadRequest, "there is no seat %d: seats count from 0, up to %d", seat, lockstep.MaxSeats-1)
		}
	}
	switch {
	case lockstep.Seats(h.Seats...).Len() != len(h.Seats):
		return refuse(ErrBadRequest, "a seat is asked for twice")
	case h.LocalPlayers < 0 || h.LocalPlayers > lockstep.MaxSeats:
		return refuse(ErrBadRequest, "%d local players: there may be 1 to %d", h.LocalPlayers, lockstep.MaxSeats)
	case h.LocalPlayers > 0 && len(h.Seats) > 0 && h.LocalPlayers != len(h.Seats):
		return refuse(ErrBadRequest, "%d local players cannot sit in %d seats", h.LocalPlayers, len(h.Seats))
	case h.Spectate && h.LocalPlayers+len(h.Seats) > 0:
		return refuse(ErrBadRequest, "a spectator takes no seat")
	}
	return nil
}

// seatCount returns how many seats the client asks for.
func (h *hello) seatCount() int {
	if h.Spectate {
		return 0
	}
	return max(1, h.LocalPlayers, len(h.Seats))
}

// suits reports whether the seats are an answer to what the client asks for.
func (h *hello) suits(seats lockstep.SeatSet) bool {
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

func checkName(kind, name string) error {
	switch {
	case len(name) > maxName:
		return fmt.Errorf("the %s's name has %d bytes, and the limit is %d", kind, len(name), maxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the %s's name %q must be UTF-8 without control characters", kind, name)
	}
	return nil
}
