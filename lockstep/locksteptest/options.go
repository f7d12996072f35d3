// Package locksteptest tests a game from go test, without sockets or waiting.
//
// [Check] finds the two faults that split a match, nondeterminism and state
// that a save leaves out, and names the tick and the fields. [Play] runs
// several copies of the game as a match, over a simulated link on virtual time.
// [Explain] names the fields behind a desync that players have reported. Each
// gives the same result for the same [Options]. They call the game on the
// caller's goroutine, and tests may run them in parallel.
package locksteptest

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/fixed"
)

// Options describes a game and how to exercise it. Rules and NewGame are
// required.
type Options struct {
	Rules lockstep.Rules

	// NewGame returns a new copy of the game, which shares nothing with others.
	NewGame func(lockstep.Setup) (lockstep.Stepper, error)

	// Input fills dst, which is zeroed, with a seat's input. It must depend on
	// its arguments alone. Nil means random bytes that change every few ticks.
	Input func(tick lockstep.Tick, seat int, dst []byte)

	// Command returns a command for a seat to issue, or nil. It must depend on
	// its arguments alone. Nil means no commands.
	Command func(tick lockstep.Tick, seat int) []byte

	Choices [][]byte      // each seat's choice in the lobby
	Ticks   lockstep.Tick // the length of the match, unless the game ends it in Play; zero means 600
	Seed    uint64        // for the match, the random inputs and the faults

	// Ignore lists fields to leave out when a fault's fields are named, such as
	// caches. Each is the end of a path, without indexes: "sprites", or
	// "units.route". It hides no fault, since checksums find those.
	Ignore []string

	// Link is for Play: what lies between each player and the relay, written as
	// a profile of package netsim, such as "loss20" or "delay=40ms,loss=2%". Empty
	// means a perfect link.
	Link string

	// StepCost is for Play: how long each step takes on the players' machines. It
	// passes in virtual time, and a frame whose steps are not done misses its refresh.
	StepCost time.Duration

	// Configure is for Play: it may change a seat's configuration, or add hooks.
	Configure func(seat int, cfg *lockstep.Config)
}

func (o Options) withDefaults() (Options, error) {
	if err := o.Rules.Validate(); err != nil {
		return o, err
	}
	switch {
	case o.NewGame == nil:
		return o, errors.New("locksteptest: Options.NewGame is required")
	case o.Ticks < 0:
		return o, fmt.Errorf("locksteptest: Options.Ticks is %d", o.Ticks)
	case o.StepCost < 0:
		return o, fmt.Errorf("locksteptest: Options.StepCost is %v", o.StepCost)
	case len(o.Choices) > o.Rules.Seats:
		return o, fmt.Errorf("locksteptest: %d choices for %d seats", len(o.Choices), o.Rules.Seats)
	}
	o.Rules, o.Ticks = o.Rules.WithDefaults(), cmp.Or(o.Ticks, 600)
	if o.Input == nil {
		o.Input = func(tick lockstep.Tick, seat int, dst []byte) {
			dice := o.dice(tick/lockstep.Tick(3+seat%4), seat)
			for i := range dst {
				dst[i] = byte(dice.Uint64())
			}
		}
	}
	if o.Command == nil {
		o.Command = func(lockstep.Tick, int) []byte { return nil }
	}
	return o, nil
}

// dice returns a generator that depends only on the seed and its arguments.
func (o Options) dice(tick lockstep.Tick, seat int) fixed.Rand {
	mixer := fixed.Rand(o.Seed)
	return fixed.Rand(mixer.Uint64() ^ uint64(tick)<<8 ^ uint64(seat))
}
