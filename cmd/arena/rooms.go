package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

const (
	pageSize = 100
	// A long list outlasts the relay's allowance of pages, which is renewed in 10 s.
	pageRetry   = 2 * time.Second
	pageRetries = 6
)

type roomsCommand struct {
	URL   string       `arg:"" help:"The relay's invite URL."`
	Token string       `placeholder:"JWT" env:"ARENA_TOKEN" help:"A token with the grant \"list\", for a relay that asks for one."`
	JSON  cli.JSONFlag `help:"Print the rooms as JSON."`
}

func (*roomsCommand) Help() string {
	return "A room is listed only if it was opened with --listed.\n\n" + cli.Examples(`arena rooms "$(relay invite)"`)
}

// Validate is called by kong.
func (c *roomsCommand) Validate() error {
	if c.URL == "" {
		return nil // kong reports a missing argument after this
	}
	_, err := session.ParseURL(c.URL)
	return err
}

type roomReport struct {
	Name   string            `json:"name"`
	Seats  int               `json:"seats"`
	Free   int               `json:"free"`
	Phase  string            `json:"phase"`
	Tag    string            `json:"tag,omitempty"`
	Values map[string]string `json:"values,omitempty"`
}

func (c *roomsCommand) Run(ctx context.Context, con *cli.Console) error {
	rooms := []roomReport{}
	for after, more := "", true; more; more = after != "" {
		page, err := c.fetch(ctx, after)
		if err != nil {
			return explained(err)
		}
		for _, r := range page.Rooms {
			rooms = append(rooms, roomReport{r.Name, r.Rules.Seats, r.Free, r.Phase.String(), r.Tag, r.Values})
		}
		after = page.Next
	}
	return con.Report(map[string][]roomReport{"rooms": rooms}, func(w io.Writer) { printRooms(w, rooms) })
}

func (c *roomsCommand) fetch(ctx context.Context, after string) (relay.Page, error) {
	for retries := 0; ; retries++ {
		page, err := relay.List(ctx, c.URL, relay.ListOptions{After: after, Limit: pageSize, Token: c.Token})
		if after == "" || !errors.Is(err, session.ErrLimit) || retries == pageRetries {
			return page, err
		}
		if err := pause(ctx, pageRetry); err != nil {
			return page, err
		}
	}
}

func printRooms(w io.Writer, rooms []roomReport) {
	if len(rooms) == 0 {
		fmt.Fprintln(w, "No rooms are listed.")
		return
	}
	const row = "%5v %4v  %-10v %v\n" // the name is last, so that it need not be cut
	fmt.Fprintf(w, row, "seats", "free", "phase", "name")
	for _, r := range rooms {
		fmt.Fprintf(w, row, r.Seats, r.Free, r.Phase, cli.Printable(r.Name))
	}
}
