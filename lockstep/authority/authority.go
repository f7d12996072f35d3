// Package authority runs a game whose one true world lives on a host. It suits
// games that cannot be deterministic, or that must keep secrets from players.
//
// On the server, a [Host] hands the game one input a tick from each [Seat] and
// publishes states. A player's [Client] applies its own input at once, and
// replays it on top of each state that arrives. Around those two:
//
//   - [Pacer] turns real time into fixed ticks, on both sides. A client steers its own, so
//     that its inputs wait on the host no longer than its link needs.
//   - [Playout] and [Interpolator] draw other bodies smoothly, a little in the past.
//   - [History] lets the host judge a shot against the world that the shooter saw.
//   - Package entity replicates worlds too large to publish whole.
//
// Nothing here does I/O, reads a clock or starts a goroutine, and no type is safe
// for concurrent use. The game polls its connection, such as a *session.Conn,
// passes each message to the Receive methods, and flushes once a tick. Authority
// mode uses channels 6 to 8, and Receive ignores those that are not its own.
//
// The errors are those of package lockstep. One from Receive matches
// [lockstep.ErrProtocol], and means that the two sides were not built alike or that
// one is hostile: close the connection, with the error's text as the reason.
//
// The guide is docs/authority.md; the wire format is docs/authority-protocol.md.
package authority

import (
	"fmt"

	"github.com/stepwire/stepwire/lockstep"
)

// MaxPending is the most inputs that a client may be ahead of the host.
const MaxPending = 128

// An InputNumber counts a client's inputs, from 0 in each life of its seat. A new life
// begins with each [Seat.Restart]. Both sides give an input the same number, so a shot and
// its outcome can name the input that fired it.
type InputNumber int64

const defaultTickRate = 60

func invalid(format string, args ...any) error {
	return fmt.Errorf("authority: %w: %s", lockstep.ErrInvalidConfig, fmt.Sprintf(format, args...))
}

func checkInputSize(size int) error {
	if size < 1 || size > lockstep.MaxInputSize {
		return invalid("InputSize is %d, use 1 to %d", size, lockstep.MaxInputSize)
	}
	return nil
}
