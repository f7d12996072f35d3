package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/arena/internal/screen"
	"github.com/stepwire/stepwire/cmd/internal/cli"
	"github.com/stepwire/stepwire/lockstep"
)

const (
	guestHelp   = "player 2: IJKL steer   N kick   O boost   M stop"
	offlineHelp = "WASD steer   space kick   E boost   X stop   P pause   Q quit"
)

// guestKeys gives the first player's key for each of the second's.
var guestKeys = map[rune]rune{'i': 'w', 'j': 'a', 'k': 's', 'l': 'd', 'n': ' ', 'o': 'e', 'm': 'x'}

// A sofa is the people at one keyboard. Seat 0 is the first's. Bots play the others, until
// a second person presses a key and takes seat 1.
type sofa struct {
	first, second screen.Keyboard
	shared        atomic.Bool
}

func (s *sofa) press(letter rune) {
	if same, ok := guestKeys[letter]; ok {
		s.shared.Store(true)
		s.second.Press(time.Now(), same)
	}
}

func (s *sofa) controls(w *game.World, _ lockstep.Tick, seat int) game.Pad {
	switch {
	case seat == 0:
		return s.first.Pad(time.Now())
	case seat == 1 && s.shared.Load():
		return s.second.Pad(time.Now())
	}
	return game.Bot(w, seat)
}

// validateOffline refuses the flags that are about a relay.
func (c *playCommand) validateOffline() error {
	findsRoom := c.roomName() != "" || c.Quick || c.Create || c.Listed || c.Tag != ""
	if c.Invite != "" || findsRoom || c.Seat != nil || c.Spectate || c.Direct {
		return errors.New("--offline plays on this machine alone, so it takes no URL, room or seat")
	}
	return cmp.Or(c.validate(), validateTicks(c.Ticks))
}

// offline plays a match without a relay.
func (c *playCommand) offline(ctx context.Context, con *cli.Console) (err error) {
	people, opts := new(sofa), c.options("")
	opts.Ticks = c.Ticks
	opts.Controls = people.controls
	var files outputs
	defer func() { err = cmp.Or(err, files.close()) }()
	if opts.Frames, err = files.open("--frames", c.Frames); err != nil {
		return err
	}
	if opts.Record, err = files.open("--record", c.Record); err != nil {
		return err
	}
	p, err := player.Offline(opts)
	if err != nil {
		return err
	}
	people.first.OnKey = func(letter rune) {
		people.press(letter)
		if letter == 'p' {
			_ = p.TogglePause() // it does nothing once the match is over
		}
	}

	s := show{title: "arena · offline", ticks: c.Ticks, players: []*player.Player{p}, keyboard: &people.first, help: []string{offlineHelp}}
	if c.seats() > 1 {
		s.help = []string{guestHelp, offlineHelp}
	}
	err = s.onScreen(ctx)
	if errors.Is(err, context.Canceled) && c.Ticks == 0 {
		err = nil // stopping is the only way that such a match ends
	}
	report := p.Report()
	fmt.Fprintf(con.Out, "%d ticks played offline, ending with hash %v.\n", report.Ticks, report.Hash)
	return cmp.Or(p.Close(), err)
}
