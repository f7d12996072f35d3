package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
)

// roomRetry keeps a waiting spectator well within a relay's limit on logins.
const roomRetry = 2 * time.Second

// roomFlags are shared by the commands that join a room on somebody's relay.
type roomFlags struct {
	URL string `kong:"-"` // each command's argument, which only some require
	findFlags
	Seat     *int `placeholder:"K" xor:"seat" help:"The seat to take, from 0 (default: any free one)."`
	Spectate bool `xor:"seat" help:"Watch without a seat. Without --players, any size of room will do."`
	Direct   bool `help:"Also send inputs straight to the players who ask for it too. They learn your address."`
	matchFlags
	Ticks  lockstep.Tick `placeholder:"N" help:"Stop once ticks 0 to N-1 are confirmed (default: play on)."`
	Frames string        `placeholder:"FILE" help:"Write the confirmed frames as text."`
	Record string        `placeholder:"FILE" help:"Write a replay."`
}

// validateFor takes the URL, and checks the flags.
func (f *roomFlags) validateFor(url string) error {
	f.URL = url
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
	case f.Quick && (f.Spectate || f.Seat != nil):
		return errors.New("--quick takes any free seat, so it goes with neither --seat nor --spectate")
	case f.Seat != nil && !f.adoptsRules() && (*f.Seat < 0 || *f.Seat >= f.seats()):
		return fmt.Errorf("--seat must be from 0 to %d with --players %d, not %d", f.seats()-1, f.seats(), *f.Seat)
	}
	return nil
}

// visit is one stay in a room, as a command wants it.
type visit struct {
	controls player.Controls
	reads    string // a file that no output may overwrite
	hosts    bool   // asks for the host's role
	attend   func(ctx context.Context, p *player.Player) error
}

// take joins the room, has v attend the match, leaves, and reports.
func (f *roomFlags) take(ctx context.Context, con *cli.Console, v visit) error {
	end, err := f.stay(ctx, con, v)
	if err != nil {
		return err
	}
	return f.conclude(con, end)
}

// An ending is how a stay in a room ended, if it did not fail.
type ending struct {
	report  player.Report
	stopped error // by the user, if not nil
	unsaved error // why a file is incomplete, if not nil
}

// stay joins the room, has v attend the match, and leaves.
func (f *roomFlags) stay(ctx context.Context, con *cli.Console, v visit) (end ending, err error) {
	opts := f.playerOptions()
	opts.Controls = v.controls
	opts.Join.Host = v.hosts
	files := outputs{inUse: []string{v.reads}}
	defer func() { end.unsaved = cmp.Or(end.unsaved, files.close()) }()
	if opts.Frames, err = files.open("--frames", f.Frames); err != nil {
		return end, err
	}
	if opts.Record, err = files.open("--record", f.Record); err != nil {
		return end, err
	}
	holder := f.keepTicket(con, &opts)
	p, err := f.join(ctx, con, opts)
	if err != nil {
		holder.Release()
		return end, explained(err)
	}
	if f.Create {
		fmt.Fprintf(con.Err, "room code: %s\n", cli.Printable(p.Room()))
	}

	err = v.attend(ctx, p)
	end.report = p.Report()
	end.unsaved = p.Close()
	if err != nil && !errors.Is(err, context.Canceled) {
		holder.Release()
		return end, fmt.Errorf("at tick %d: %w", end.report.Ticks, err)
	}
	holder.Discard()
	end.stopped = err
	return end, nil
}

// conclude reports on a stay.
func (f *roomFlags) conclude(con *cli.Console, end ending) error {
	if f.Ticks == 0 {
		end.stopped = nil // stopping is the only way that such a match ends
	}
	return cmp.Or(con.Report(end.report, func(w io.Writer) {
		printSummary(w, end.report)
		fmt.Fprintf(w, "\n%d ticks confirmed in room %s.\n", end.report.Ticks, cli.Printable(end.report.Room))
		if f.Direct {
			fmt.Fprintln(w, directVerdict(end.report))
		}
	}), end.unsaved, end.stopped)
}

// explained puts the sentence for players before the error for developers.
func explained(err error) error { return fmt.Errorf("%s\n%w", relay.Explain(err), err) }

func (f *roomFlags) playerOptions() player.Options {
	opts := f.options("")
	f.apply(&opts.Join)
	opts.Ticks = f.Ticks
	opts.Join.Spectate = f.Spectate
	opts.Join.Direct = f.Direct
	if f.Seat != nil {
		opts.Join.Seats = []int{*f.Seat}
	}
	if f.adoptsRules() {
		opts.Join.Rules = lockstep.Rules{}
	}
	return opts
}

// adoptsRules reports whether any room's rules will do.
func (f *roomFlags) adoptsRules() bool {
	return f.Players == nil && (f.Join != "" || f.Spectate && !f.Create)
}

// join waits for the room to open, if opts has no rules to open it with.
func (f *roomFlags) join(ctx context.Context, con *cli.Console, opts player.Options) (*player.Player, error) {
	for first := true; ; first = false {
		p, err := player.Join(ctx, f.URL, opts)
		if !errors.Is(err, relay.ErrNoRoom) || f.Join != "" || !opts.Join.Rules.IsZero() {
			return p, err
		}
		if first {
			fmt.Fprintf(con.Err, "waiting for a player to open room %q\n", f.Room)
		}
		if err := pause(ctx, roomRetry); err != nil {
			return nil, err
		}
	}
}

// pause waits, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
