package main

import (
	"context"

	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/internal/cli"
)

type botCommand struct {
	Invite string `arg:"" name:"url" help:"The relay's invite URL."`
	roomFlags
	Inputs string       `placeholder:"FILE" help:"Play recorded inputs: one line a tick, one hex field a seat."`
	JSON   cli.JSONFlag `help:"Print the result as JSON."`
}

// Validate is called by kong.
func (c *botCommand) Validate() error { return c.validateFor(c.Invite) }

func (*botCommand) Help() string {
	return "Started again after a crash, a bot takes its seat back.\n\n" +
		cli.Examples(`arena bot "$(relay invite)" --room friday --ticks 600 --record friday.replay`, `arena bot "$(relay invite)" --quick`)
}

func (c *botCommand) Run(ctx context.Context, con *cli.Console) error {
	if !c.findsRoom() {
		return cli.Usagef("name the room with --room, or use --quick or --create")
	}
	controls, err := recordedControls(c.Inputs)
	if err != nil {
		return err
	}
	return c.take(ctx, con, visit{controls: controls, reads: c.Inputs, attend: func(ctx context.Context, p *player.Player) error {
		return show{ticks: c.Ticks, players: []*player.Player{p}}.asProgress(ctx, con)
	}})
}
