package lockstep

import (
	"fmt"
	"time"
)

const (
	maxSpectatorDelay = 10 * time.Minute
	maxHoldLimit      = time.Hour
)

// A Policy says when a room locks, and limits its spectators and pauses. The Sequencer
// alone enforces it, so players need not agree on it as they must on Rules. The zero
// Policy restricts nothing.
type Policy struct {
	// LockAtStart locks the room whenever it leaves the lobby; see Session.SetLocked.
	LockAtStart bool
	// NoSpectators refuses everybody in the Spectator role.
	NoSpectators bool
	// SpectatorDelay keeps spectators that far behind the players, up to 10 minutes.
	SpectatorDelay time.Duration
	// HoldLimit is how long, in all of one match, each player may hold the others up:
	// by pausing as a Host, or by being late under Wait. After that the match no longer
	// waits for the player, whose Pause is only a vote. It may be up to an hour, and
	// zero means no limit.
	HoldLimit time.Duration
}

// Validate names the first field that is out of range, in an error that matches
// ErrInvalidConfig.
func (p Policy) Validate() error {
	switch {
	case p.SpectatorDelay < 0 || p.SpectatorDelay > maxSpectatorDelay:
		return fmt.Errorf("%w: SpectatorDelay is %v, and must be from 0 to %v", ErrInvalidConfig, p.SpectatorDelay, maxSpectatorDelay)
	case p.HoldLimit < 0 || p.HoldLimit > maxHoldLimit:
		return fmt.Errorf("%w: HoldLimit is %v, and must be from 0 to %v", ErrInvalidConfig, p.HoldLimit, maxHoldLimit)
	}
	return nil
}
