package session

import (
	"errors"
	"strings"
	"unicode"

	"github.com/stepwire/stepwire/ack"
)

// Errors that arise at this end.
var (
	// ErrBadURL is the cause of every error from [ParseURL].
	ErrBadURL = errors.New("session: bad URL")
	// ErrUnreachable means that TCP, TLS or the WebSocket failed before login.
	// The error that wraps it also wraps the cause.
	ErrUnreachable = errors.New("session: cannot reach the server")
	// ErrFingerprint means that the server's key is not the one in the URL.
	ErrFingerprint = errors.New("the server's key does not match the URL's fingerprint")
	// ErrNoUDP means that login on the [UDP] path worked, but no datagram came back.
	ErrNoUDP = errors.New("session: logged in, but UDP got no answer; open the UDP port, or use the auto path")
	// ErrNotReady is returned by a send before [Conn.Ready].
	ErrNotReady = errors.New("session: not logged in yet")
	// ErrUndelivered means that a connection ended before the other end had
	// confirmed every reliable message and the close.
	ErrUndelivered = errors.New("session: closed before the other end confirmed everything")
	// ErrBackPressure means that a message was not queued, because the other end
	// has yet to take earlier ones. Send it again later, or use [Conn.SendWait].
	ErrBackPressure = ack.ErrBackPressure
	// ErrTooLarge means that a message is over the size limit.
	ErrTooLarge = ack.ErrTooLarge
)

// A Code says why a login was refused or a connection ended. It crosses the
// network, and matches with errors.Is at either end. An application may define
// its own, of up to 64 bytes.
type Code string //nolint:errname // as with syscall.Errno, the values are the errors

// Error returns the code.
func (c Code) Error() string { return string(c) }

// The codes that this package uses.
const (
	ErrRefused       Code = "refused"            // the login hook said no
	ErrBadKey        Code = "bad-key"            // the access key is wrong or missing
	ErrVersion       Code = "no-common-version"  // one end needs a version or feature that the other lacks
	ErrWrongProtocol Code = "wrong-protocol"     // the two ends differ in Options.Protocol
	ErrUnknownPath   Code = "unknown-path"       // the server lacks the path's carrier
	ErrLimit         Code = "limit"              // a limit of the server was reached; the reason names it
	ErrNoSession     Code = "no-session"         // the server does not have the connection to resume
	ErrViolation     Code = "protocol-violation" // one end broke the wire protocol
	ErrTimeout       Code = "timeout"            // an outage outlasted the resume window
	ErrShutdown      Code = "shutdown"           // the server is stopping
	ErrClosed        Code = "closed"             // an ordinary close; it also matches every ClosedError
)

// A RefusedError is a server's answer to a login that it will not accept.
type RefusedError struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason,omitempty"` // for people
	Detail []byte `json:"detail,omitempty"` // for programs; at most [MaxHello] bytes
}

func (e *RefusedError) Error() string {
	return "session: login refused: " + describe(e.Code, e.Reason)
}

// Unwrap returns the code.
func (e *RefusedError) Unwrap() error { return e.Code }

// A ClosedError says why a connection ended.
type ClosedError struct {
	Code   Code
	Reason string // for people; cut to 256 bytes on the way
	Remote bool   // the other end closed it
}

func (e *ClosedError) Error() string {
	text := "session: closed"
	if e.Remote {
		text += " by the other end"
	}
	switch {
	case e.Code != ErrClosed:
		return text + ": " + describe(e.Code, e.Reason)
	case e.Reason != "":
		return text + ": " + printable(e.Reason)
	}
	return text
}

// Unwrap returns the code, and [ErrClosed].
func (e *ClosedError) Unwrap() []error { return []error{e.Code, ErrClosed} }

func describe(code Code, reason string) string {
	if reason == "" {
		return printable(string(code))
	}
	return printable(reason + " (" + string(code) + ")")
}

// printable makes a stranger's text safe on a terminal, and one line of a log.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
