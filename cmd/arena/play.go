package main

import (
	"context"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
)

type playCommand struct{ roomFlags }

func (*playCommand) Help() string {
	return "Steer with the arrows or WASD: two pressed together make a diagonal. Space kicks, E boosts, X stops and Q quits. " +
		"Even seats are blue, and attack to the right.\n\n" +
		cli.Examples(`arena play "$(relay invite)" --room friday`)
}

func (c *playCommand) Run(ctx context.Context, con *cli.Console) error {
	if !con.Interactive() {
		return cli.Usagef("play needs a terminal; without one, use 'arena bot'")
	}
	keyboard := new(screen.Keyboard)
	return c.take(ctx, con, visit{
		controls: func(*game.World, lockstep.Tick, int) game.Pad { return keyboard.Pad(time.Now()) },
		attend: func(ctx context.Context, p *player.Player) error {
			s := show{title: "arena · room " + p.Room(), ticks: c.Ticks, players: []*player.Player{p}}
			if !c.Spectate {
				s.keyboard = keyboard
			}
			return s.onScreen(ctx)
		},
	})
}
