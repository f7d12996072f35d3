package proto

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/names"
)

// A ticket can bring its room back on a relay that has no other knowledge of it,
// so it is short-lived, and renewed for as long as its holder is connected.
const (
	TicketLifetime = time.Hour
	TicketRenewal  = TicketLifetime / 3
)

// A Room is what stays the same through a room's epochs.
type Room struct {
	Name  string
	ID    uint64 // random: tells apart the rooms that have had this name
	Game  string
	Rules lockstep.Rules

	Settings Settings
}

// CheckGame refuses a hello that means to play something else.
func (r Room) CheckGame(h *Hello) error {
	if !names.Same(h.Game, r.Game) {
		return Refuse(ErrRulesDiffer, "room %q plays the game %q, not %q", r.Name, r.Game, h.Game)
	}
	if diff := r.Rules.Diff(h.Rules); diff != "" && !h.Rules.IsZero() {
		return Refuse(ErrRulesDiffer, "in room %q %s", r.Name, diff)
	}
	return nil
}

// FrameKey returns the key that seals the room's frames. With it, whichever relay
// rebuilds the room can tell confirmed frames from those that a player made up.
func (r Room) FrameKey(key auth.TicketKey) []byte {
	mac := hmac.New(sha256.New, key[:])
	fmt.Fprintf(mac, "frames %d %s", r.ID, r.Name)
	return mac.Sum(nil)
}

// A Place is what one member has in a room: a name, a role and any seats.
type Place struct {
	ID      uint64           `json:"id,string"` // a later admission has a greater one
	Player  string           `json:"player,omitempty"`
	Subject bool             `json:"subject,omitempty"` // a token vouched for Player
	Seats   lockstep.SeatSet `json:"seats,string"`
	Role    lockstep.Role    `json:"role"`
	Heir    bool             `json:"heir,omitempty"`        // it asked for the host's role, which may pass to it and from it
	Mark    uint64           `json:"mark,omitempty,string"` // stands for a holder without a token; not in tickets
}

// A Ticket is a relay's signed statement that its bearer has a place in a room.
type Ticket struct {
	Room   Room
	Place  Place
	State  State
	Epoch  lockstep.Epoch // that issued it
	Issued time.Time      // to the second
}

// Sign returns the ticket as it travels, with as many of the latest bans as fit.
func (t Ticket) Sign(key auth.TicketKey) string {
	for bans := maxTicketBans; ; bans /= 2 {
		t.State = t.State.withBans(bans)
		if text := t.sign(key); text != "" && len(text) <= MaxTicket || bans == 0 {
			return text
		}
	}
}

func (t Ticket) sign(key auth.TicketKey) string {
	state := encode(t.State)
	if string(state) == "{}" {
		state = nil
	}
	// Only malformed JSON in Rules could make signing fail.
	text, _ := key.Sign(auth.Ticket{
		Room: t.Room.Name, RoomID: t.Room.ID, Rules: encode(t.Room.Rules), Game: t.Room.Game, Settings: t.Room.Settings.pack(),
		Epoch: t.Epoch.Number, Relay: t.Epoch.Relay,
		Member: t.Place.ID, Player: t.Place.Player, Subject: t.Place.Subject,
		Seats: slices.Collect(t.Place.Seats.All()), Role: t.Place.Role.String(), Heir: t.Place.Heir, State: state,
		Expires: t.Issued.Add(TicketLifetime).UTC().Truncate(time.Second),
	})
	return text
}

// ParseTicket returns nil for a ticket that is absent, damaged or expired.
func ParseTicket(now time.Time, key auth.TicketKey, text string) *Ticket {
	signed, err := key.Verify(text, now)
	if err != nil {
		return nil
	}
	t := &Ticket{
		Room:   Room{Name: signed.Room, ID: signed.RoomID, Game: signed.Game},
		Place:  Place{ID: signed.Member, Player: signed.Player, Subject: signed.Subject, Heir: signed.Heir, Seats: lockstep.Seats(signed.Seats...)},
		Epoch:  lockstep.Epoch{Number: signed.Epoch, Relay: signed.Relay},
		Issued: signed.Expires.Add(-TicketLifetime),
	}
	if json.Unmarshal(signed.Rules, &t.Room.Rules) != nil || t.Place.Role.UnmarshalText([]byte(signed.Role)) != nil {
		return nil
	}
	if signed.Settings != nil && json.Unmarshal(signed.Settings, &t.Room.Settings) != nil {
		return nil
	}
	if signed.State != nil && json.Unmarshal(signed.State, &t.State) != nil {
		return nil
	}
	return t
}
