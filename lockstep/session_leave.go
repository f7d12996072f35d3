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
	// leaving has commands that must go before its leave message.
	leaving
	// left has put the leave message in its stream.
	left
)

// Leave gives up the session's seats at once, without the wait that follows a
// lost connection. Close the transport gracefully afterwards. Update then
// returns ErrLeft.
//
// The queued commands are sent first. If UnsentCommands is not zero afterwards,
// either the transport is full, and each further Update sends more, or the session
// was rejoining, and they cannot be sent.
func (s *Session) Leave() {
	s.fail(ErrLeft)
	if s.presence == staying && s.join.Greeted() {
		s.presence = leaving
	}
	s.goOnLeaving()
}

// goOnLeaving sends as much as the transport takes of what Leave has to send.
func (s *Session) goOnLeaving() {
	if s.presence == staying {
		return
	}
	if s.presence == leaving && s.sendLastCommands() {
		if s.match != nil {
			s.sendChecksums(s.match)
		}
		s.join.Send(wire.Leave{})
		s.presence = left
	}
	s.join.Retry()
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
