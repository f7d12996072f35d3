package relay

import (
	"context"
	"errors"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/session"
)

// Explain returns a plain English sentence for a player about an error from this
// package or from a lockstep.Session, and "" for nil. It never holds a name, an
// address or any text from the network. Log the error itself for the developer. To
// translate, switch on the causes with errors.Is.
func Explain(err error) string {
	if err == nil {
		return ""
	}
	for _, e := range explanations {
		for _, cause := range e.causes {
			if errors.Is(err, cause) {
				return e.sentence
			}
		}
	}
	return "Something went wrong. Please try again."
}

type explanation struct {
	sentence string
	causes   []error
}

func because(sentence string, causes ...error) explanation { return explanation{sentence, causes} }

// explanations are in order of precedence, since an error may have several causes: a
// lost relay wraps the last failure to reach it, and every close is also ErrClosed.
var explanations = []explanation{
	because("The connection to the server was lost.", ErrRelayLost),

	because("There is no room with that name or code. Check it and try again.", ErrNoRoom),
	because("There is already a room with that name. Choose another.", ErrRoomExists),
	because("That room is full.", ErrRoomFull),
	because("That room is not taking new players.", ErrRoomLocked),
	because("That room does not allow spectators.", ErrNoSpectators),
	because("Somebody else has that seat.", ErrSeatTaken),
	because("That room is playing another version of the game, or with other settings.", ErrRulesDiffer),
	because("The room has closed.", ErrRoomClosed),
	because("That name or setting cannot be used. It may be too long.", ErrBadRequest),

	because("The host removed you from the room.", lockstep.ErrKicked, proto.ErrKicked),
	because("You have joined this room from somewhere else.", lockstep.ErrReplaced, proto.ErrReplaced),
	because("Your game fell too far behind the match. Join again to carry on.", lockstep.ErrTooSlow, ErrDropped),
	because("It is too late to join this match. Wait for the next one.", lockstep.ErrNoSnapshot),
	because("The players' games went out of step, so the match has stopped.", lockstep.ErrDesync),
	because("You have left the room.", lockstep.ErrLeft),

	because("The invite is incomplete. Copy all of it and try again.", session.ErrBadURL),
	because("The invite is wrong or out of date. Ask for a new one.", session.ErrBadKey),
	because("The server is not the one that the invite is for. Ask for a new invite.", session.ErrFingerprint),
	because("The server did not accept your sign-in. Sign in again.", ErrBadToken),
	because("Your sign-in has expired. Sign in again.", ErrTokenExpired),
	because("You are not allowed to do that.", ErrForbidden, lockstep.ErrNotAllowed, lockstep.ErrNotYourSeat),
	because("The server did not let you in.", session.ErrRefused),

	because("The server is full. Try again in a few minutes.", ErrTooManyRooms, ErrBusy, ErrLowMemory),
	because("The server is busy. Try again in a moment.", session.ErrLimit, proto.ErrRetry, proto.ErrRedirect, proto.ErrConnected),
	because("The server is restarting. Try again in a moment.", ErrDraining, session.ErrShutdown),
	because("The server is having trouble. Try again in a few minutes.", ErrStoreDown),
	because("The game and the server are different versions. One of them needs an update.",
		session.ErrVersion, session.ErrUnknownPath, session.ErrViolation, lockstep.ErrProtocol),
	because("That address is not a server for this game.", session.ErrWrongProtocol),

	because("Your network blocks the game's traffic. Try another network.", session.ErrNoUDP),
	because("The server cannot be reached. Check your connection and try again.", session.ErrUnreachable),
	because("The server is not answering. Check your connection and try again.", session.ErrTimeout, context.DeadlineExceeded),
	because("The connection to the server was lost.", session.ErrNoSession, session.ErrUndelivered, session.ErrNotReady),

	because("That is too long to send.", lockstep.ErrTooLarge, session.ErrTooLarge),
	because("That could not be sent yet. Try again in a moment.", lockstep.ErrBacklog, session.ErrBackPressure),
	because("The match is not running.", lockstep.ErrNotRunning),
	because("The game's settings are not valid.", lockstep.ErrInvalidRules, lockstep.ErrInvalidConfig),
	because("That was cancelled.", context.Canceled),
	because("The connection has closed.", session.ErrClosed),
}
