package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/tickets"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// roomRetry keeps a waiting spectator well within a relay's limit on logins.
const roomRetry = 2 * time.Second

// roomFlags are shared by the commands that join a room on somebody's relay.
type roomFlags struct {
	URL      string `arg:"" help:"The relay's invite URL."`
	Room     string `placeholder:"NAME" help:"The room to join or open. Required, unless --token names it."`
	Seat     *int   `placeholder:"K" xor:"seat" help:"The seat to take, from 0 (default: any free one)."`
	Spectate bool   `xor:"seat" help:"Watch without a seat. Without --players, any size of room will do."`
	Token    string `placeholder:"JWT" env:"ARENA_TOKEN" help:"A join token, for a relay that asks for one."`
	Direct   bool   `help:"Also send inputs straight to the players who ask for it too. They learn your address."`
	matchFlags
	Ticks  lockstep.Tick `placeholder:"N" help:"Stop once ticks 0 to N-1 are confirmed (default: play on)."`
	Frames string        `placeholder:"FILE" help:"Write the confirmed frames as text."`
	Record string        `placeholder:"FILE" help:"Write a replay."`
}

// Validate is called by kong.
func (f *roomFlags) Validate() error {
	if f.URL == "" {
		return nil // kong reports a missing argument after this
	}
	if _, err := session.ParseURL(f.URL); err != nil {
		return err
	}
	if err := cmp.Or(f.validate(), validateTicks(f.Ticks)); err != nil {
		return err
	}
	switch {
	case f.Room == "" && f.Token == "":
		return errors.New("name the room with --room")
	case f.Seat != nil && (*f.Seat < 0 || *f.Seat >= f.seats()):
		return fmt.Errorf("--seat must be from 0 to %d with --players %d, not %d", f.seats()-1, f.seats(), *f.Seat)
	}
	return nil
}

// visit is one stay in a room, as a command wants it.
type visit struct {
	controls player.Controls
	reads    string // a file that no output may overwrite
	attend   func(ctx context.Context, p *player.Player) error
}

// take joins the room, has v attend the match, leaves, and reports.
func (f *roomFlags) take(ctx context.Context, con *cli.Console, v visit) (err error) {
	opts := f.playerOptions()
	opts.Controls = v.controls
	files := outputs{inUse: []string{v.reads}}
	defer func() { err = cmp.Or(err, files.close()) }()
	if opts.Frames, err = files.open("--frames", f.Frames); err != nil {
		return err
	}
	if opts.Record, err = files.open("--record", f.Record); err != nil {
		return err
	}
	holder := f.keepTicket(con, &opts)
	p, err := f.join(ctx, con, opts)
	if err != nil {
		holder.Release()
		return err
	}

	err = v.attend(ctx, p)
	report, stopped := p.Report(), errors.Is(err, context.Canceled)
	closeErr := p.Close()
	if err != nil && !stopped {
		holder.Release()
		return fmt.Errorf("at tick %d: %w", report.Ticks, err)
	}
	holder.Discard()
	if f.Ticks == 0 {
		err = nil // stopping is the only way that such a match ends
	}
	return cmp.Or(con.Report(report, func(w io.Writer) {
		printSummary(w, report)
		fmt.Fprintf(w, "\n%d ticks confirmed.\n", report.Ticks)
		if f.Direct {
			fmt.Fprintln(w, directVerdict(report))
		}
	}), closeErr, err)
}

func (f *roomFlags) playerOptions() player.Options {
	opts := f.options(f.Room)
	opts.Ticks, opts.Join.Token, opts.Join.Spectate = f.Ticks, f.Token, f.Spectate
	opts.Join.Direct = f.Direct
	if f.Seat != nil {
		opts.Join.Seats = []int{*f.Seat}
	}
	if f.Spectate && f.Players == nil {
		opts.Join.Rules = lockstep.Rules{}
	}
	return opts
}

// join waits for the room to open, if opts has no rules to open it with.
func (f *roomFlags) join(ctx context.Context, con *cli.Console, opts player.Options) (*player.Player, error) {
	for first := true; ; first = false {
		p, err := player.Join(ctx, f.URL, opts)
		if !errors.Is(err, relay.ErrNoRoom) {
			return p, err
		}
		if first {
			fmt.Fprintf(con.Err, "waiting for a player to open room %q\n", f.Room)
		}
		select {
		case <-time.After(roomRetry):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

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
	holder, err := f.claimTicket()
	if warn(err); err != nil {
		return nil
	}
	opts.Join.Ticket = holder.Ticket
	opts.OnTicket = func(seat int, ticket string) { warn(holder.Save(seat, ticket)) }
	return holder
}

func (f *roomFlags) claimTicket() (*tickets.Holder, error) {
	url, err := session.ParseURL(f.URL)
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	seat := tickets.AnySeat
	if f.Seat != nil {
		seat = *f.Seat
	}
	// The relays of a cluster share a fingerprint, and honour each other's tickets.
	room := cmp.Or(url.Fingerprint, url.Host) + "/" + cmp.Or(f.Room, f.Token)
	return tickets.Claim(filepath.Join(cache, "stepwire", "arena"), room, seat)
}
