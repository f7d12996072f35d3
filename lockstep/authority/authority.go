// Package authority runs a game whose one true world lives on a host. It suits
// games that cannot be deterministic, or that must keep secrets from players.
//
// On the server, a [Host] hands the game one input a tick from each [Seat] and
// publishes states. A player's [Client] applies its own input at once, and
// replays it on top of each state that arrives. Around those two:
//
//   - [Stepper] turns real time into fixed ticks, on both sides.
//   - [Playout] and [Interpolator] draw other bodies smoothly, a little in the past.
//   - [History] lets the host judge a shot against the world that the shooter saw.
//   - Package entity replicates worlds too large to publish whole.
//
// Nothing here does I/O, reads a clock or starts a goroutine, and no type is safe
// for concurrent use. The game polls its [lockstep.Transport], passes each message
// to the Receive methods, which ignore channels that are not theirs, and flushes
// the transport once a tick.
package authority

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
)

// Channel carries inputs to the host and states back. Entities use the next two.
const Channel = 6

// Limits that both sides enforce.
const (
	MaxPending   = 128      // inputs that a client may be ahead of the host
	MaxStateSize = 16 << 10 // bytes in one published state
)

const defaultTickRate = 60

var (
	// ErrMalformed reports a message that breaks the protocol, and so changed nothing.
	ErrMalformed = errors.New("malformed message")
	// ErrTooLarge reports something of the game's that is over a stated limit.
	ErrTooLarge = errors.New("too large")
	// ErrConfig reports an option or argument that is out of range.
	ErrConfig = errors.New("invalid configuration")
	// ErrStalled reports that a client is as far ahead of its host as it may be.
	// It passes once the host is heard from again.
	ErrStalled = errors.New("waiting for the host to catch up")
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("authority: %w: %w", ErrMalformed, fmt.Errorf(format, args...))
}

func checkInputSize(size int) error {
	if size < 1 || size > lockstep.MaxInputSize {
		return fmt.Errorf("authority: %w: InputSize is %d, use 1 to %d", ErrConfig, size, lockstep.MaxInputSize)
	}
	return nil
}
