package proto

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// A Welcome admits a client.
type Welcome struct {
	Notice
	Room  string         `json:"room"`
	Rules lockstep.Rules `json:"rules"`
	Seats []int          `json:"seats,omitempty"`
	Epoch lockstep.Epoch `json:"epoch"`
	Relay string         `json:"relay"` // the sender's own URL
}

// Encode returns the welcome as it travels.
func (w Welcome) Encode() []byte { return encode(w) }

// ParseWelcome returns a welcome that has a ticket.
func ParseWelcome(data []byte) (Welcome, error) {
	var w Welcome
	if json.Unmarshal(data, &w) != nil || w.Ticket == "" {
		return Welcome{}, fmt.Errorf("relay: malformed welcome: %w", session.ErrViolation)
	}
	return w, nil
}

// A Notice from the relay gives a member what it needs to come back. From the
// client, an empty one confirms the welcome, and one with a ticket shows that
// the room has moved to a later epoch.
type Notice struct {
	Ticket string   `json:"ticket,omitempty"`
	Relays []string `json:"relays,omitempty"`
	// Waiting says that quick match has yet to find the member a match. If it loses
	// its place meanwhile, any other room will do.
	Waiting bool `json:"waiting,omitempty"`
}

// Encode returns the notice as it travels.
func (n Notice) Encode() []byte { return encode(n) }

// ParseRelayNotice reads a notice from a relay, which always has a ticket.
func ParseRelayNotice(data []byte) (n Notice, ok bool) {
	ok = json.Unmarshal(data, &n) == nil && n.Ticket != ""
	return n, ok
}

// ParsePlayerNotice reads a notice from a client.
func ParsePlayerNotice(data []byte) (n Notice, ok bool) {
	ok = len(data) <= maxFromPlayer && json.Unmarshal(data, &n) == nil
	return n, ok
}

// A Redirect sends a login from one relay to another, each named by its URL.
type Redirect struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Refusal returns the refusal that carries the redirect.
func (r Redirect) Refusal() error {
	return &session.RefusedError{Code: ErrRedirect, Reason: "the room is on " + r.To, Detail: encode(r)}
}

// ParseRedirect returns the redirect that a login's error carries, if any.
func ParseRedirect(err error) (r Redirect, ok bool) {
	refusal, refused := errors.AsType[*session.RefusedError](err)
	ok = refused && refusal.Code == ErrRedirect && json.Unmarshal(refusal.Detail, &r) == nil
	return r, ok
}
