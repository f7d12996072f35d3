package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrBadTicket means that a ticket is damaged, expired or signed with another
// key.
var ErrBadTicket = errors.New("invalid ticket")

const ticketPrefix = "t1." // the format's version

// A Ticket is a relay's signed record of a place in a room. It holds all that
// a relay with no memory of the room needs to give the place back.
type Ticket struct {
	Room   string          `json:"room"`
	RoomID uint64          `json:"room_id,string"` // tells apart the rooms that have had this name
	Rules  json.RawMessage `json:"rules"`
	Game   string          `json:"game,omitempty"`
	// Settings are what else the room was opened with, in the relay's own encoding.
	Settings []byte `json:"settings,omitempty"`
	// State is what has been decided in the room since, likewise.
	State json.RawMessage `json:"state,omitempty"`

	Epoch uint64 `json:"epoch"`
	Relay uint64 `json:"relay,string"` // the id of the epoch's owner

	Member  uint64 `json:"member,string"` // grows with each admission to the room
	Player  string `json:"player,omitempty"`
	Subject bool   `json:"subject,omitempty"` // a token vouched for Player
	Seats   []int  `json:"seats,omitempty"`
	Role    string `json:"role"`
	Heir    bool   `json:"heir,omitempty"` // the host's role may pass to and from the place

	Expires time.Time `json:"expires"`
}

// A TicketKey signs and verifies tickets. Relays that honour each other's
// tickets share one. It is safe for concurrent use.
type TicketKey [32]byte

// Sign returns the ticket as one word of URL-safe text. Its holder can read
// it, but not change it.
func (k TicketKey) Sign(t Ticket) (string, error) {
	body, err := json.Marshal(t)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadTicket, err)
	}
	signed := ticketPrefix + base64.RawURLEncoding.EncodeToString(body)
	text := signed + "." + k.tag(signed)
	if err := checkSize(text); err != nil {
		return "", fmt.Errorf("%w: %w", ErrBadTicket, err)
	}
	return text, nil
}

// Verify returns the ticket that text stands for, ignoring spaces around it.
func (k TicketKey) Verify(text string, now time.Time) (Ticket, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	rest, versioned := strings.CutPrefix(text, ticketPrefix)
	encoded, tag, tagged := strings.Cut(rest, ".")
	if !versioned || !tagged || len(text) > maxCredential {
		return Ticket{}, fmt.Errorf("%w: unknown format", ErrBadTicket)
	}
	if !hmac.Equal([]byte(tag), []byte(k.tag(ticketPrefix+encoded))) {
		return Ticket{}, fmt.Errorf("%w: wrong signature", ErrBadTicket)
	}
	var t Ticket
	body, err := base64.RawURLEncoding.DecodeString(encoded)
	if err == nil {
		err = json.Unmarshal(body, &t)
	}
	if err != nil {
		return Ticket{}, fmt.Errorf("%w: %w", ErrBadTicket, err)
	}
	if !now.Before(t.Expires) {
		return Ticket{}, fmt.Errorf("%w: it expired at %s", ErrBadTicket, t.Expires.Format(time.RFC3339))
	}
	return t, nil
}

func (k TicketKey) tag(signed string) string {
	mac := hmac.New(sha256.New, k[:])
	mac.Write([]byte(signed))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
