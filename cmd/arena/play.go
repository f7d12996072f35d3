package main

import (
	"context"
	"errors"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
)

type playCommand struct {
	Invite  string `arg:"" optional:"" name:"url" help:"The relay's invite URL."`
	Offline bool   `help:"Play on this machine alone, against bots or a second person at the keyboard."`
	roomFlags
}

// Validate is called by kong.
func (c *playCommand) Validate() error {
	switch {
	case c.Offline:
		return c.validateOffline()
	case c.Invite == "":
		return errors.New(`expected "<url>": give the relay's invite, or use --offline`)
	}
	return c.validateFor(c.Invite)
}

func (*playCommand) Help() string {
	return "Without a room, it shows a menu. " +
		"Steer with the arrows or WASD: two pressed together make a diagonal. Space kicks, E boosts, X stops and Q quits. " +
		"Even seats are blue, and attack to the right.\n\n" +
		cli.Examples(`arena play "$(relay invite)"`, `arena play "$(relay invite)" --room friday`, "arena play --offline")
}

func (c *playCommand) Run(ctx context.Context, con *cli.Console) error {
	if !con.Interactive() {
		return cli.Usagef("play needs a terminal; without one, use 'arena bot'")
	}
	if c.Offline {
		return c.offline(ctx, con)
	}
	if !c.findsRoom() {
		return c.fromMenu(ctx, con)
	}
	return c.take(ctx, con, c.visit())
}

// visit plays from the keyboard. Whoever creates a room is its host.
func (c *playCommand) visit() visit {
	keyboard := new(screen.Keyboard)
	return visit{
		hosts:    c.Create,
		controls: func(*game.World, lockstep.Tick, int) game.Pad { return keyboard.Pad(time.Now()) },
		attend: func(ctx context.Context, p *player.Player) error {
			s := show{ticks: c.Ticks, players: []*player.Player{p}, inRoom: true}
			if !c.Spectate {
				s.keyboard = keyboard
			}
			keyboard.OnKey = func(letter rune) {
				if letter == ' ' {
					_ = p.Start() // it does nothing but for a host, in the lobby
				}
			}
			return s.onScreen(ctx)
		},
	}
}
