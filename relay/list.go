package relay

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// ListOptions say which page of rooms to fetch.
type ListOptions struct {
	// Game is the JoinOptions.Game of the rooms.
	Game string
	// After is the Next of the page before, or empty for the first.
	After string
	// Limit is the most rooms on the page, up to 100. Zero means 20.
	Limit int

	// Token and Dial are as in [JoinOptions]. A token needs auth.GrantList.
	Token string
	Dial  session.DialOptions
}

// A Page is some of a game's listed rooms, in the order of their names.
type Page struct {
	Rooms []ListedRoom
	// Next is the ListOptions.After that fetches the following page, and is empty on the
	// last page. Any page may have fewer rooms than the limit, so a short one need not be the last.
	Next string
}

// A ListedRoom is what strangers see of a room. Its texts come from a player: escape them.
type ListedRoom struct {
	Name   string
	Rules  lockstep.Rules
	Free   int // the seats that a newcomer could take
	Phase  lockstep.Phase
	Tag    string
	Values map[string]string
}

// List fetches a page of the rooms that were opened with JoinOptions.Listed, on the
// relay at url and on those that share its store. An address may fetch 100 pages in
// 10 s, and then gets session.ErrLimit.
func List(ctx context.Context, url string, opts ListOptions) (Page, error) {
	h := proto.Hello{Game: opts.Game, List: &proto.PageRequest{After: opts.After, Limit: opts.Limit}}
	h.Needs = h.Features()
	if err := h.Validate(); err != nil {
		return Page{}, err
	}
	opts.Dial.Protocol = proto.Name
	opts.Dial.Token = strings.TrimSpace(cmp.Or(opts.Token, opts.Dial.Token))
	opts.Dial.Hello = h.Encode()
	opts.Dial.Path = session.WebSocket // the answer comes before any path is needed
	conn, err := session.Dial(ctx, url, opts.Dial)
	if err == nil {
		conn.Abort()
		return Page{}, fmt.Errorf("relay: the server did not answer with a page: %w", session.ErrViolation)
	}
	listings, next, err := proto.ParsePage(err)
	page := Page{Next: next}
	for _, l := range listings {
		page.Rooms = append(page.Rooms, ListedRoom(l))
	}
	return page, err
}
