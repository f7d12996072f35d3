package main

import (
	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/input"
)

// held is what the user is doing now, by keys or by touch.
type held struct {
	X, Y               float64 // of the stick, from -1 to 1, with Y up
	Kick, Boost, Brake bool
	Bot                bool // play for the user
}

// controls turn what the user does into a seat's input.
type controls struct {
	held held
	// A thumb is never still. Snapped, its input seldom changes, so the others predict it well.
	stick input.Snapper
}

func (c *controls) pad(w *game.World, _ lockstep.Tick, seat int) game.Pad {
	if c.held.Bot {
		return game.Bot(w, seat)
	}
	tilt := c.stick.Snap(c.held.X, c.held.Y)
	return game.Pad{
		Move:    game.StickToward(c.stick.Grid.Vec(tilt)),
		Buttons: when(c.held.Kick, game.Kick) | when(c.held.Boost, game.Boost) | when(c.held.Brake, game.Brake),
	}
}

func when(held bool, buttons game.Buttons) game.Buttons {
	if held {
		return buttons
	}
	return 0
}
