package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/tickets"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/session"
)

// quickKey files the tickets of quick matches. No room's name has a tab.
const quickKey = "\tquick"

// keepTicket makes opts present a saved ticket, and save new ones. Play goes on
// without them if the cache cannot be written.
func (f *roomFlags) keepTicket(con *cli.Console, opts *player.Options) *tickets.Holder {
	if f.Spectate {
		return nil
	}
	warn := func(err error) {
		if err != nil {
			fmt.Fprintf(con.Err, "arena: a restart will not get this seat back, since its ticket cannot be kept: %v\n", err)
		}
	}
	asked := f.ticketKey()
	holder, err := f.claimTicket(asked)
	if warn(err); err != nil {
		return nil
	}
	opts.Join.Ticket = holder.Ticket
	opts.OnTicket = func(room string, seat int, ticket string) {
		// The same command line finds the ticket again, and so does the room's code.
		warn(cmp.Or(holder.Refile(f.onRelay(asked), f.onRelay(room), f.onRelay(strings.ToLower(room))), holder.Save(seat, ticket)))
	}
	return holder
}

// ticketKey stands for the room that the flags ask for.
func (f *roomFlags) ticketKey() string {
	switch {
	case f.Create:
		return rand.Text() // its room is always a new one
	case f.Quick:
		return quickKey + f.Tag
	}
	return cmp.Or(f.roomName(), f.Token)
}

// onRelay tells a room from those of other relays. The relays of a cluster share a
// fingerprint, and honour each other's tickets.
func (f *roomFlags) onRelay(room string) string {
	url, _ := session.ParseURL(f.URL) // Validate has checked it
	return cmp.Or(url.Fingerprint, url.Host) + "/" + room
}

func (f *roomFlags) claimTicket(key string) (*tickets.Holder, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	seat := tickets.AnySeat
	if f.Seat != nil {
		seat = *f.Seat
	}
	return tickets.Claim(filepath.Join(cache, "stepwire", "arena"), f.onRelay(key), seat)
}
