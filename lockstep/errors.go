package lockstep

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// These errors end a participant's part in a room. Session.Update returns
// them, and SequencerConfig.OnDrop is given them.
var (
	ErrLeft       = errors.New("left the room")
	ErrKicked     = errors.New("kicked from the room by its host")
	ErrReplaced   = errors.New("the seat was taken back from another connection")
	ErrTooSlow    = errors.New("dropped for not keeping up with the match: join again")
	ErrNoSnapshot = errors.New("the frames needed to catch up are gone, and there is no usable snapshot: join the next match")
	ErrDesync     = errors.New("the game's states differ between participants")
	ErrProtocol   = errors.New("the other side broke the lockstep protocol, or needs a later version of it")
)

// dropErrors gives the error for each cause in a goodbye.
var dropErrors = [...]error{
	wire.CauseProtocol:   ErrProtocol,
	wire.CauseLeft:       ErrLeft,
	wire.CauseKicked:     ErrKicked,
	wire.CauseReplaced:   ErrReplaced,
	wire.CauseTooSlow:    ErrTooSlow,
	wire.CauseNoSnapshot: ErrNoSnapshot,
	wire.CauseDesync:     ErrDesync,
}

// These errors refuse one call, and leave the Session as it was.
var (
	ErrNotAllowed  = errors.New("not allowed")
	ErrNotRunning  = errors.New("no match is running")
	ErrNotYourSeat = errors.New("not a seat of this session")
	ErrTooLarge    = errors.New("too large")
	ErrBacklog     = errors.New("too much is waiting to be sent: try again later")
)

// These errors refuse a configuration.
var (
	ErrInvalidRules  = errors.New("invalid rules")
	ErrInvalidConfig = errors.New("invalid configuration")
	ErrBadCheckpoint = errors.New("the checkpoint is damaged, of another format version or of another room")
)

// A DesyncError halts a Session under the Halt policy. It matches ErrDesync.
type DesyncError struct{ Desync }

func (e *DesyncError) Error() string {
	const remedy = "to find the cause, save Session.WriteDesyncReport and give it to locksteptest.Explain"
	if e.Culprits == 0 {
		return fmt.Sprintf("%v after tick %d; %s", ErrDesync, e.Tick, remedy)
	}
	return fmt.Sprintf("%v after tick %d: seats %v are outvoted; %s", ErrDesync, e.Tick, e.Culprits, remedy)
}

// Unwrap returns ErrDesync.
func (e *DesyncError) Unwrap() error { return ErrDesync }

func tooLarge(what string, size, limit int) error {
	return fmt.Errorf("%s of %d bytes is %w: the limit is %d", what, size, ErrTooLarge, limit)
}

func invalidRule(field, reason string) error {
	return fmt.Errorf("%w: %s %s", ErrInvalidRules, field, reason)
}
