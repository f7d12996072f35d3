package proto

import (
	"errors"
	"fmt"

	"github.com/stepwire/stepwire/session"
)

// Codes that package relay exports and explains, under the same names.
const (
	ErrBadToken     session.Code = "bad-token"
	ErrTokenExpired session.Code = "token-expired"
	ErrForbidden    session.Code = "forbidden"
	ErrBadRequest   session.Code = "bad-request"
	ErrNoRoom       session.Code = "no-room"
	ErrRoomExists   session.Code = "room-exists"
	ErrRoomFull     session.Code = "room-full"
	ErrRoomLocked   session.Code = "room-locked"
	ErrNoSpectators session.Code = "no-spectators"
	ErrSeatTaken    session.Code = "seat-taken"
	ErrRulesDiffer  session.Code = "rules-differ"
	ErrTooManyRooms session.Code = "too-many-rooms"
	ErrBusy         session.Code = "busy"
	ErrLowMemory    session.Code = "low-memory"
	ErrDraining     session.Code = "draining"
	ErrStoreDown    session.Code = "store-down"
	ErrDropped      session.Code = "dropped"
	ErrRoomClosed   session.Code = "room-closed"
)

// Codes that a client reports under lockstep's names.
const (
	ErrKicked   session.Code = "kicked"
	ErrReplaced session.Code = "replaced"
)

// Codes that a client acts on by itself.
const (
	ErrRedirect  session.Code = "redirect"        // log in at the relay that the detail names
	ErrRetry     session.Code = "retry"           // log in again shortly
	ErrConnected session.Code = "still-connected" // the silent connection is alive at the relay's end: wait for it
	ErrMoved     session.Code = "moved"           // the room goes on under another epoch: look for it
	ErrStartOver session.Code = "start-over"      // the room gave way to another: join as a newcomer
	ErrPage      session.Code = "page"            // the detail is the page of rooms that was asked for
)

// Refuse returns the error that refuses a login with a code and a reason.
func Refuse(code session.Code, format string, args ...any) error {
	return &session.RefusedError{Code: code, Reason: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code that a login was refused or a connection closed with,
// if any.
func CodeOf(err error) session.Code {
	code, _ := errors.AsType[session.Code](err)
	return code
}
