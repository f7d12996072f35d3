package relay

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// Why a login is refused. They arrive in a *session.RefusedError, whose reason
// gives the particulars, and match with errors.Is. A wrong access key is
// session.ErrBadKey.
const (
	ErrBadToken     session.Code = proto.ErrBadToken     // the token is malformed, or no key of the relay signed it
	ErrTokenExpired session.Code = proto.ErrTokenExpired // the token is genuine but too old
	ErrForbidden    session.Code = proto.ErrForbidden    // the options ask for more than the token grants
	ErrBadRequest   session.Code = proto.ErrBadRequest   // a name, a seat or the rules are invalid
	ErrNoRoom       session.Code = proto.ErrNoRoom       // there is no such room, and the login cannot open it
	ErrRoomExists   session.Code = proto.ErrRoomExists   // the mode is Create, and the name is in use
	ErrRoomFull     session.Code = proto.ErrRoomFull     // too few seats, or places to watch, are free
	ErrRoomLocked   session.Code = proto.ErrRoomLocked   // the room gives no seat to anybody who has not had it
	ErrNoSpectators session.Code = proto.ErrNoSpectators // the room's policy admits none
	ErrSeatTaken    session.Code = proto.ErrSeatTaken    // another player holds a seat that was asked for
	ErrRulesDiffer  session.Code = proto.ErrRulesDiffer  // the room has other rules, or another game
	ErrTooManyRooms session.Code = proto.ErrTooManyRooms // the relay is at Limits.Rooms
	ErrBusy         session.Code = proto.ErrBusy         // the relay is short of CPU time, and takes on no new rooms or latecomers
	ErrLowMemory    session.Code = proto.ErrLowMemory    // the relay is near Limits.Memory, or the room or the address has its share
	ErrDraining     session.Code = proto.ErrDraining     // the relay is stopping, and opens no rooms
	ErrStoreDown    session.Code = proto.ErrStoreDown    // the relay cannot reach its store, and opens no rooms
)

// Why a [Client] ends. All match with errors.Is. A player who is kicked, or whose
// seat is taken back from elsewhere, gets lockstep.ErrKicked or
// lockstep.ErrReplaced, whether at login or in play.
const (
	ErrDropped    session.Code = proto.ErrDropped    // the player could not follow the match; the ticket is still good
	ErrRoomClosed session.Code = proto.ErrRoomClosed // the room is gone for good
	ErrRelayLost  session.Code = "relay-lost"        // no relay took the player back within JoinOptions.Reconnect
)

// withLockstepCause makes err match the error that a Session gives for the same
// cause, since either may hear of it first.
func withLockstepCause(err error) error {
	switch proto.CodeOf(err) {
	case proto.ErrKicked:
		return fmt.Errorf("%w%.0w", err, lockstep.ErrKicked)
	case proto.ErrReplaced:
		return fmt.Errorf("%w%.0w", err, lockstep.ErrReplaced)
	}
	return err
}
