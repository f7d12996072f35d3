package session

import (
	"time"

	"github.com/stepwire/stepwire/session/internal/timing"
	"github.com/stepwire/stepwire/session/internal/wire"
)

const (
	closeRepeat = 100 * time.Millisecond
	lastCopies  = 3 // of a close that will not be repeated
)

type closeState uint8

const (
	// closeAsking began at this end. Once its reliable messages are acked, it
	// repeats its close until a reply ends the connection.
	closeAsking closeState = iota
	// closeReplying has had the other end's close. It replies and ends once its
	// own reliable messages are acked.
	closeReplying
	// closeReplied has given its reply to a carrier, which sends in its own time.
	// It waits a moment before it ends.
	closeReplied
)

// A closeStep is what a closing connection must do now.
type closeStep struct {
	copies    int // of the close to send
	end       bool
	delivered bool // if it ends: the other end has confirmed everything
}

// A closer runs the closing handshake. In any state, its deadline ends the connection.
type closer struct {
	state    closeState
	why      ClosedError
	deadline time.Time
	repeatAt time.Time
	written  *Control // the control channel that has had the close
}

func newCloser(why *ClosedError, deadline time.Time) closer {
	return closer{state: closeAsking, why: *why, deadline: deadline}
}

// endBy brings the deadline forward.
func (c *closer) endBy(deadline time.Time) { c.deadline = timing.Earliest(c.deadline, deadline) }

// heardClose takes the other end's close.
func (c *closer) heardClose() {
	if c.state == closeAsking {
		c.state = closeReplying
	}
}

func (c *closer) message() wire.Close {
	return wire.Close{Reply: c.state != closeAsking, Code: string(c.why.Code), Reason: c.why.Reason}
}

// advance is told whether every reliable message is acked, and whether a carrier is in use.
func (c *closer) advance(a *timing.Agenda, acked, carried bool) closeStep {
	done := acked && c.state != closeAsking
	switch {
	case a.Await(c.deadline) || done && !carried:
		c.written = nil // the channel may have had our close, but not our reply
		return closeStep{copies: lastCopies, end: true, delivered: done}
	case done && c.state == closeReplying:
		c.state = closeReplied
		c.deadline = a.Now.Add(closeRepeat)
		a.WakeAt(c.deadline)
		return closeStep{copies: lastCopies}
	case acked && c.state == closeAsking && a.Await(c.repeatAt):
		c.repeatAt = a.Now.Add(closeRepeat)
		a.WakeAt(c.repeatAt)
		return closeStep{copies: 1}
	}
	return closeStep{}
}
