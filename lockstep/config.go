package lockstep

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/rollback"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	maxWindow = 240
	maxDelay  = 240
)

// A Delay is how many ticks pass between sampling a local input and running
// it. More delay means shallower rollbacks for this player, and changes nothing
// for the others.
//
// The zero value is 2 ticks at 60 Hz, scaled with the tick rate. It grows while
// rollbacks take longer than a refresh of the screen, or the round trip is longer than
// Config.Window. With Config.NoPrediction it covers the round trip.
type Delay struct {
	least, most int
	set         bool
}

// FixedDelay is a delay of that many ticks, up to 240, whatever rollbacks cost.
func FixedDelay(ticks int) Delay { return Delay{ticks, ticks, true} }

// AdaptiveDelay follows the connection, within the given bounds. It is half the round
// trip, or with Config.NoPrediction the whole round trip plus Rules.Grace. Within the
// bounds, it also grows for the same reasons as the zero Delay.
func AdaptiveDelay(least, most int) Delay { return Delay{least, most, true} }

func (d Delay) validate() error {
	if d.least < 0 || d.most < d.least || d.most > maxDelay {
		return fmt.Errorf("%w: Delay is %d to %d ticks, and must lie from 0 to %d", ErrInvalidConfig, d.least, d.most, maxDelay)
	}
	return nil
}

func (d Delay) fixed() bool { return d.set && d.least == d.most }

// within returns the delay that d allows which is nearest to that many ticks.
func (d Delay) within(ticks float64) float64 {
	if !d.set {
		return min(ticks, maxDelay)
	}
	return max(float64(d.least), min(ticks, float64(d.most)))
}

// usualDelay returns the default delay, in ticks.
func usualDelay(rules *wire.Rules) float64 { return float64(wire.From60Hz(2, rules.TickRate)) }

// Config is one participant's own choices. Callbacks are optional, and run
// inside Update. They may call any of the Session's methods but Update.
type Config struct {
	// Input writes a local seat's controls to dst, which comes zeroed and is
	// valid during the call. It is called at least once for each tick and each
	// Update, even while the simulation waits, so it may be asked for one tick
	// several times: the last sample wins, except that Rules.Buttons accumulate.
	// The tick is the one that the sample is for. Without Input, every input is
	// neutral.
	Input func(tick Tick, seat int, dst []byte)
	// Delay is the input delay; Session.SetDelay changes it.
	Delay Delay
	// Predict guesses another seat's input for a tick, when none has arrived. It is
	// given that seat's input for the tick before, which may itself be a guess, and
	// changes it in place. Without Predict, the guess is that the input stays the same.
	// It may be called twice for one tick, so use only the arguments, and not the
	// game's state. It never affects a confirmed frame.
	Predict func(tick Tick, seat int, input []byte)
	// NoFairDuel turns off the sharing of rollback in a duel. Otherwise the player who
	// is nearer to the relay takes on up to 4 ticks of the other player's rollback.
	NoFairDuel bool

	// Clock, usually time.Now, lets the session time the game's steps. Without it
	// the session reads no clock, and infers their cost from late calls of Update.
	Clock func() time.Time
	// StepBudget is how long the steps of one Update should take at most, with
	// their saves and loads. It needs a Clock. Zero means that they may take any
	// time that does not make the game miss a refresh of the screen.
	StepBudget time.Duration

	// Window is how many ticks may be run on guesses, up to 240. It should
	// cover the round trip and Rules.Grace. Zero means 16 at 60 Hz.
	Window int
	// NoPrediction runs confirmed frames only, and never rolls back.
	NoPrediction bool
	// MaxSteps is the most new ticks in one Update, however cheap they are; a
	// rollback adds up to Window more. Zero means 16 at 60 Hz.
	MaxSteps int
	// SaveConfirmedOnly keeps one saved state, the latest confirmed, and runs
	// the predicted ticks again whenever it moves. It suits a game whose saves
	// cost much more than its steps.
	SaveConfirmedOnly bool
	// ExtraRollback repeats that many ticks in each Update that steps, up to
	// 240, to show what rollback costs a game.
	ExtraRollback int
	// JumpAfter is how far a session may fall behind, without catching up, before it
	// asks for a snapshot. Zero means 3 s, and a negative time never. A session that is
	// joining also asks for one if that is quicker than running the frames.
	JumpAfter time.Duration
	// StopAt, if positive, is the number of ticks to run. Status.Done says when
	// all are confirmed. The match itself goes on.
	StopAt Tick
	// DesyncMemory limits the bytes in which the last seconds' states are kept for
	// Session.WriteDesyncReport. Zero means 32 MiB, and a negative number keeps none.
	// A SlotGame that takes its own checksums must be serialised just for this, so its
	// states are kept only up to 8 KiB each. A limit above 32 MiB keeps larger ones too.
	DesyncMemory int

	// Lobby makes each match wait until this session has called SetReady(true).
	Lobby bool
	// NewGame builds the game for each match, if NewSession was given none.
	NewGame func(Setup) (Stepper, error)
	// Result is called when the match has ended and the game is in its final
	// state. Up to 4,096 bytes are copied to the server's OnEnd.
	Result func() []byte

	// OnStart is called once for each match, before its first step.
	OnStart func(Setup)
	// OnConfirmed sees each confirmed frame once, in order. The checksum is of
	// the state after it, or 0 if none was taken. The game may be further on.
	// After a Restored notice it goes on from that tick, even if that is earlier.
	OnConfirmed func(f *Frame, checksum uint64)
	// OnEvent hears of what steps emit; see Frame.Emit.
	OnEvent func(EventReport)
	// OnNotice hears news from outside the simulation.
	OnNotice func(Notice)
}

func (c *Config) validate() error {
	switch {
	case c.Window < 0 || c.Window > maxWindow:
		return fmt.Errorf("%w: Window is %d, and must be from 0 to %d", ErrInvalidConfig, c.Window, maxWindow)
	case c.ExtraRollback < 0 || c.ExtraRollback > maxWindow:
		return fmt.Errorf("%w: ExtraRollback is %d, and must be from 0 to %d", ErrInvalidConfig, c.ExtraRollback, maxWindow)
	case c.MaxSteps < 0:
		return fmt.Errorf("%w: MaxSteps is %d, and must not be negative", ErrInvalidConfig, c.MaxSteps)
	case c.StepBudget < 0:
		return fmt.Errorf("%w: StepBudget is %v, and must not be negative", ErrInvalidConfig, c.StepBudget)
	case c.StepBudget > 0 && c.Clock == nil:
		return fmt.Errorf("%w: StepBudget needs a Clock, such as time.Now", ErrInvalidConfig)
	case c.StopAt < 0:
		return fmt.Errorf("%w: StopAt is %d, and must not be negative", ErrInvalidConfig, c.StopAt)
	}
	return c.Delay.validate()
}

// statesOf finds out how game saves, and refuses one that cannot do the
// rollbacks that c asks for.
func (c *Config) statesOf(game Stepper) (*rollback.States, error) {
	states := rollback.NewStates(game)
	if !states.CanRewind() && (!c.NoPrediction || c.ExtraRollback > 0) {
		return nil, fmt.Errorf("%w: for rollback, %T needs Save(dst []byte) []byte and Load(state []byte) error, "+
			"or SaveSlot(int) and LoadSlot(int); without them, set NoPrediction", ErrInvalidConfig, game)
	}
	return states, nil
}

// simulation returns the choices that concern rollback, with their defaults.
func (c *Config) simulation(rules *wire.Rules) rollback.Options {
	usual := wire.From60Hz(16, rules.TickRate)
	opts := rollback.Options{
		ExtraRollback: wire.Tick(c.ExtraRollback), MaxSteps: cmp.Or(wire.Tick(c.MaxSteps), usual),
		StopAt: cmp.Or(wire.Tick(c.StopAt), wire.NoTick), SaveConfirmedOnly: c.SaveConfirmedOnly,
	}
	if !c.NoPrediction {
		opts.Window = cmp.Or(wire.Tick(c.Window), usual)
	}
	return opts
}

// clock reads the Clock. Without one, no time passes.
func (c *Config) clock() time.Time {
	if c.Clock == nil {
		return time.Time{}
	}
	return c.Clock()
}

func (c *Config) notify(n Notice) {
	if c.OnNotice != nil {
		c.OnNotice(n)
	}
}
