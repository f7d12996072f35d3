package lockstep

import (
	"math"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A presence says how far a Session has come with leaving.
type presence uint8

const (
	// staying has not called Leave.
	staying presence = iota
	// sendingCommands has commands that must go before its leave message.
	sendingCommands
	// sendingLeave has the leave message waiting in its stream.
	sendingLeave
	// left has sent everything, and uses the transport no more.
	left
)

// Leave gives up the session's seats at once, without the wait that follows a
// lost connection. Close the transport gracefully afterwards. Update then
// returns ErrLeft.
//
// The queued commands are sent first. If UnsentCommands is not zero afterwards,
// the transport may be full, in which case each further Update sends more. But a
// session that is cut off or catching up never sends them, so wait only briefly.
func (s *Session) Leave() {
	s.fail(ErrLeft)
	if s.presence == staying && s.join.Greeted() {
		s.presence = sendingCommands
	}
	s.goOnLeaving()
}

// goOnLeaving sends as much as the transport takes of what Leave has to send.
func (s *Session) goOnLeaving() {
	if s.presence == staying || s.presence == left {
		return
	}
	if s.presence == sendingCommands && s.sendLastCommands() {
		if s.match != nil {
			s.sendChecksums(s.match)
		}
		s.join.Send(wire.Leave{})
		s.presence = sendingLeave
	}
	allSent := s.join.Retry()
	if allSent && s.presence == sendingLeave {
		s.presence = left
	}
	s.transport.Flush()
}

// sendLastCommands reports whether every command that can be sent has been.
func (s *Session) sendLastCommands() bool {
	m := s.match
	if m == nil {
		return true
	}
	s.sendCommands(m, math.MaxInt)
	return !m.sync.MaySendCommands() || s.UnsentCommands() == 0
}
