package proto

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// How many rooms a page holds, if they fit in a refusal's detail.
const (
	DefaultPage = 20
	MaxPage     = 100
)

// A PageRequest asks for a page of the listed rooms of the hello's game.
type PageRequest struct {
	After string `json:"after,omitempty"` // the Next of the page before
	Limit int    `json:"limit,omitempty"`
}

func (p *PageRequest) validate() error {
	if p == nil {
		return nil
	}
	if p.Limit < 0 || p.Limit > MaxPage {
		return fmt.Errorf("a page of %d rooms was asked for: it may hold 1 to %d", p.Limit, MaxPage)
	}
	return checkText("the page's cursor", p.After, MaxName)
}

// A Listing is what strangers see of a listed room.
type Listing struct {
	Name   string            `json:"name"`
	Rules  lockstep.Rules    `json:"rules"`
	Free   int               `json:"free"`
	Phase  lockstep.Phase    `json:"phase"`
	Tag    string            `json:"tag,omitempty"`
	Values map[string]string `json:"values,omitempty"`
}

// Encode returns the listing as it is stored, and as it travels in a page.
func (l Listing) Encode() []byte { return encode(l) }

// A Page answers a PageRequest. It travels in a refusal, as a redirect does, so that
// it costs the relay no connection.
type Page struct {
	Rooms []json.RawMessage `json:"rooms,omitempty"` // each a Listing
	Next  string            `json:"next,omitempty"`  // empty on the last page

	size int // of Rooms, encoded
}

// pageOverhead allows for the fields' names, and a cursor that is all escapes.
const pageOverhead = 64 + 6*MaxName

// Add appends an encoded listing, and reports whether there was space for it. It
// passes over one that the store has damaged.
func (p *Page) Add(listing []byte) bool {
	if p.size+len(listing)+pageOverhead > session.MaxHello {
		return false
	}
	if json.Valid(listing) {
		p.Rooms = append(p.Rooms, listing)
		p.size += len(listing) + len(",")
	}
	return true
}

// Refusal returns the refusal that carries the page.
func (p Page) Refusal() error {
	return &session.RefusedError{Code: ErrPage, Reason: "this is a page of rooms", Detail: encode(p)}
}

// ParsePage returns the page that a login's error carries, or else that error. It
// leaves out the rooms whose rules this version does not know, and could not play.
func ParsePage(loginErr error) (rooms []Listing, next string, err error) {
	refusal, refused := errors.AsType[*session.RefusedError](loginErr)
	if !refused || refusal.Code != ErrPage {
		return nil, "", loginErr
	}
	var p Page
	if json.Unmarshal(refusal.Detail, &p) != nil {
		return nil, "", fmt.Errorf("relay: malformed page: %w", session.ErrViolation)
	}
	for _, data := range p.Rooms {
		var l Listing
		if json.Unmarshal(data, &l) == nil && l.Rules.Validate() == nil {
			rooms = append(rooms, l)
		}
	}
	return rooms, p.Next, nil
}
