package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/udp/netsim"
)

type demoCommand struct {
	matchFlags
	Link   netsim.Profile `default:"loss5" placeholder:"PROFILE" help:"Each player's link: clean, loss5 (the default), loss20, outage, narrow, wander, or a list such as delay=80ms,jitter=20ms,loss=3%."`
	Mode   string         `default:"lockstep" enum:"lockstep,authority" help:"How the match is run: ${enum}."`
	Inputs string         `placeholder:"FILE" help:"Play recorded inputs: one line a tick, one hex field a seat."`
	Ticks  lockstep.Tick  `default:"900" help:"The match's length, at 60 ticks a second; 0 plays on until you stop it."`
	Seed   uint64         `placeholder:"N" help:"Chooses the links' losses and delays."`
	JSON   cli.JSONFlag   `help:"Print the result as JSON."`
}

func (*demoCommand) Help() string {
	return "The relay and the players are real, and talk over loopback sockets through an impaired link. " +
		"The demo fails unless every player ends with the same hash. In authority mode a host runs the game instead, " +
		"you can take over seat 0, and every player must end up agreeing with the host.\n\n" +
		cli.Examples("arena demo --players 4 --link loss20", "arena demo --mode authority --ticks 0")
}

func (c *demoCommand) Validate() error {
	if c.Mode == "authority" && (c.Delay != nil || c.StepCost != 0 || c.Late != lockstep.Deadline) {
		return errors.New("--delay, --late and --step-cost belong to lockstep: leave them out with --mode authority")
	}
	return cmp.Or(c.validate(), validateTicks(c.Ticks))
}

func (c *demoCommand) Run(ctx context.Context, con *cli.Console) error {
	controls, err := recordedControls(c.Inputs)
	if err != nil {
		return err
	}
	stage := &stage{link: c.Link, seed: c.Seed}
	defer stage.close()
	fmt.Fprintf(con.Err, "%s logging in over link %v\n", count(c.seats(), "player"), c.Link)
	if c.Mode == "authority" {
		return c.runAuthority(ctx, con, stage, controls)
	}
	return c.runLockstep(ctx, con, stage, controls)
}

// unlessWatched returns the error that stopped a demo, unless stopping it was
// the only or the natural way to end it.
func (c *demoCommand) unlessWatched(con *cli.Console, stopped error) error {
	if con.Interactive() || c.Ticks == 0 {
		return nil
	}
	return stopped
}

func (c *demoCommand) runLockstep(ctx context.Context, con *cli.Console, stage *stage, controls player.Controls) (err error) {
	opts := c.options("demo")
	opts.Ticks, opts.Controls = c.Ticks, controls
	if err := stage.openLockstep(ctx, opts); err != nil {
		return err
	}

	s := show{title: fmt.Sprintf("arena · %s · link %v", count(c.seats(), "bot"), c.Link), ticks: c.Ticks, players: stage.players}
	if con.Interactive() {
		err = s.onScreen(ctx)
	} else {
		err = s.asProgress(ctx, con)
	}
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, lockstep.ErrDesync) {
		return err
	}
	result := compare(reportsOf(stage.players), func(seat int, ticks lockstep.Tick) (player.Hash, bool) {
		return stage.players[seat].Hash(ticks)
	})
	if w := stage.players[0].World(); w != nil {
		result.Score = w.Score
	}
	if reportErr := con.Report(result, result.print); reportErr != nil {
		return reportErr
	}
	switch {
	case errors.Is(err, lockstep.ErrDesync):
		return err
	case result.Ticks > 0 && !result.Agreed:
		return errors.New("the players' hashes differ")
	}
	return c.unlessWatched(con, err)
}

type demoResult struct {
	Agreed  bool            `json:"agreed"`
	Ticks   lockstep.Tick   `json:"ticks"`
	Score   [2]uint32       `json:"score"` // blue's, then orange's
	Players []player.Report `json:"players"`
}

// compare takes each player's hash after the last tick that all have confirmed.
func compare(reports []player.Report, hashAfter func(seat int, ticks lockstep.Tick) (player.Hash, bool)) demoResult {
	result := demoResult{Agreed: true, Players: reports}
	result.Ticks = slices.MinFunc(result.Players, func(a, b player.Report) int { return cmp.Compare(a.Ticks, b.Ticks) }).Ticks
	for seat := range reports {
		r := &reports[seat]
		if hash, ok := hashAfter(seat, result.Ticks); ok {
			r.Ticks, r.Hash = result.Ticks, hash
		}
		result.Agreed = result.Agreed && r.Ticks > 0 && r.Ticks == result.Ticks && r.Hash == result.Players[0].Hash
	}
	return result
}

func (r demoResult) print(w io.Writer) {
	if r.Ticks == 0 {
		fmt.Fprintln(w, "Stopped before the first tick.")
		return
	}
	printSummary(w, r.Players...)
	verdict := "the hashes agree"
	if !r.Agreed {
		verdict = "THE HASHES DIFFER"
	}
	fmt.Fprintf(w, "\n%s. After %s, %s.\n", scoreline(r.Score), count(int(r.Ticks), "tick"), verdict)
}

func scoreline(score [2]uint32) string {
	return fmt.Sprintf("Blue %d, orange %d", score[game.Blue], score[game.Orange])
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
