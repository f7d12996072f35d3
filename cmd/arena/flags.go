package main

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/cmd/arena/internal/game"
	"github.com/stepwire/stepwire/cmd/arena/internal/player"
	"github.com/stepwire/stepwire/cmd/internal/inputs"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/session/dtls"
	"github.com/stepwire/stepwire/session/webrtc"
)

const (
	defaultPlayers = 2
	maxDelay       = game.TickRate
	maxStepCost    = 100 * time.Millisecond
)

// matchFlags are shared by every command that plays.
type matchFlags struct {
	Players  *int                `placeholder:"2" help:"Seats in the match, from 1 to 64."`
	Path     session.Path        `default:"auto" enum:"auto,udp,websocket,hybrid,dtls,webrtc" help:"How messages travel: ${enum}."`
	Delay    *int                `placeholder:"TICKS" help:"Input delay, from 0 to 60 (default: 2, or more if steps are heavy)."`
	StepCost time.Duration       `placeholder:"6ms" help:"Make each step take this long, up to 100ms, as a heavy game's would."`
	Late     lockstep.LatePolicy `placeholder:"deadline|wait" help:"Play on without a late input, or wait for it (default: deadline)."`
}

func (f *matchFlags) validate() error {
	switch {
	case f.seats() < 1 || f.seats() > game.MaxSeats:
		return fmt.Errorf("--players must be from 1 to %d, not %d", game.MaxSeats, f.seats())
	case f.Delay != nil && (*f.Delay < 0 || *f.Delay > maxDelay):
		return fmt.Errorf("--delay must be from 0 to %d ticks, not %d", maxDelay, *f.Delay)
	case f.StepCost < 0 || f.StepCost > maxStepCost:
		return fmt.Errorf("--step-cost must be from 0 to %v, not %v", maxStepCost, f.StepCost)
	}
	return nil
}

func (f *matchFlags) seats() int {
	if f.Players == nil {
		return defaultPlayers
	}
	return *f.Players
}

// options returns what the flags say about a player in a room.
func (f *matchFlags) options(room string) player.Options {
	opts := player.Options{StepCost: f.StepCost, Join: relay.JoinOptions{
		Room:  room,
		Rules: game.Rules(f.seats(), f.Late),
		Dial:  session.DialOptions{Options: sessionOptions(), Path: f.Path},
	}}
	if f.Delay != nil {
		opts.Delay = lockstep.FixedDelay(*f.Delay)
	}
	return opts
}

// sessionOptions are the same at both ends of a connection.
func sessionOptions() session.Options {
	return session.Options{Carriers: []session.Carrier{dtls.New(dtls.Options{}), webrtc.New(webrtc.Options{})}}
}

func validateTicks(ticks lockstep.Tick) error {
	if ticks < 0 {
		return fmt.Errorf("--ticks must be positive, or 0 for no end, not %d", ticks)
	}
	return nil
}

// recordedControls plays an inputs file. Without one it returns nil, which
// stands for the built-in bot.
func recordedControls(path string) (player.Controls, error) {
	if path == "" {
		return nil, nil
	}
	table, err := inputs.Load(path)
	if err != nil {
		return nil, err
	}
	return func(_ *game.World, tick lockstep.Tick, seat int) game.Pad {
		return game.DecodePad(table.At(int(tick), seat))
	}, nil
}
