package relay

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// Why a login is refused. They arrive in a *session.RefusedError, whose reason
// gives the particulars, and match with errors.Is. A wrong access key is
// session.ErrBadKey.
const (
	ErrBadToken     session.Code = "bad-token"      // the token is malformed, or no key of the relay signed it
	ErrTokenExpired session.Code = "token-expired"  // the token is genuine but too old
	ErrForbidden    session.Code = "forbidden"      // the options ask for more than the token grants
	ErrBadRequest   session.Code = "bad-request"    // a name, a seat or the rules are invalid
	ErrNoRoom       session.Code = "no-room"        // there is no such room, and no rules to open it with
	ErrRoomFull     session.Code = "room-full"      // too few seats, or places to watch, are free
	ErrSeatTaken    session.Code = "seat-taken"     // another player holds a seat that was asked for
	ErrRulesDiffer  session.Code = "rules-differ"   // the room has other rules, or another game
	ErrTooManyRooms session.Code = "too-many-rooms" // the relay is at Limits.Rooms
	ErrDraining     session.Code = "draining"       // the relay is stopping, and opens no rooms
	ErrStoreDown    session.Code = "store-down"     // the relay cannot reach its store, and opens no rooms
)

// Why a [Client] ends. All match with errors.Is. A player who is kicked, or whose
// seat is taken back from elsewhere, gets lockstep.ErrKicked or
// lockstep.ErrReplaced, whether at login or in play.
const (
	ErrDropped    session.Code = "dropped"     // the player could not follow the match; the ticket is still good
	ErrRoomClosed session.Code = "room-closed" // the room is gone for good
	ErrRelayLost  session.Code = "relay-lost"  // no relay took the player back within JoinOptions.Reconnect
)

// Codes that a Client reports under lockstep's names.
const (
	errKicked   session.Code = "kicked"
	errReplaced session.Code = "replaced"
)

// Codes that a Client acts on by itself.
const (
	errRedirect  session.Code = "redirect"        // log in at the relay that the detail names
	errRetry     session.Code = "retry"           // log in again shortly
	errConnected session.Code = "still-connected" // the silent connection is alive at this end: wait for it
	errMoved     session.Code = "moved"           // the room goes on under another epoch: look for it
	errStartOver session.Code = "start-over"      // the room gave way to another of its name: join as a newcomer
)

func refuse(code session.Code, format string, args ...any) error {
	return &session.RefusedError{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// codeOf returns the code that a login was refused or a connection closed with,
// if any.
func codeOf(err error) session.Code {
	code, _ := errors.AsType[session.Code](err)
	return code
}

// withLockstepCause makes err match the error that a Session gives for the same
// cause, since either may hear of it first.
func withLockstepCause(err error) error {
	switch codeOf(err) {
	case errKicked:
		return fmt.Errorf("%w%.0w", err, lockstep.ErrKicked)
	case errReplaced:
		return fmt.Errorf("%w%.0w", err, lockstep.ErrReplaced)
	}
	return err
}
