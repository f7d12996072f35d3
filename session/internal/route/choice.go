// Package route decides how a connection's messages travel. It sends nothing:
// its methods take what was heard, and return what to do.
//
// A [Prober] judges whether datagrams work, [Addresses] knows where to send them,
// and a [Sizer] how large they may be. [Conditions] makes the choice between
// datagrams and the WebSocket. None of them is safe for concurrent use.
package route

import (
	"time"

	"github.com/stepwire/stepwire/ack"
)

// A Policy is what the client asked for at login.
type Policy uint8

// The policies.
const (
	PreferDatagrams Policy = iota // and fall back to the WebSocket
	DatagramsOnly
	WebSocketOnly
	Hybrid // reliable messages by WebSocket, and the others by datagram
)

// A WebSocketState says whether the control channel can carry messages.
type WebSocketState uint8

// The states of the WebSocket.
const (
	WebSocketDown    WebSocketState = iota // there is none, or it has not been answered yet
	WebSocketStalled                       // a confirmation is overdue
	WebSocketWorking
)

// Conditions are all that the choice of route depends on.
type Conditions struct {
	Policy Policy

	KeyLive          bool // packets can be sealed
	CanSendDatagrams bool // they can also leave, answered or not
	Datagrams        Health
	FailedSince      time.Time // see [Prober.FailedSince]

	WebSocket WebSocketState
	Confirmed time.Time // when the WebSocket last confirmed something; zero if it is down
}

// confirmedSinceFailure reports whether the WebSocket got through when datagrams did not.
func (c Conditions) confirmedSinceFailure() bool { return c.Confirmed.After(c.FailedSince) }

// fallbackWorks reports whether the WebSocket has taken over from the datagrams.
func (c Conditions) fallbackWorks() bool {
	return c.Policy != DatagramsOnly && c.WebSocket == WebSocketWorking && c.confirmedSinceFailure()
}

// Route returns the lanes that messages should take.
func (c Conditions) Route() ack.Route {
	switch {
	case c.Policy == DatagramsOnly && c.CanSendDatagrams:
		return ack.Datagrams
	case c.Policy == DatagramsOnly:
		return ack.None
	case c.Datagrams == Healthy && c.Policy == Hybrid && c.WebSocket == WebSocketWorking:
		return ack.Hybrid
	case c.Datagrams == Healthy:
		return ack.Datagrams
	case c.WebSocket == WebSocketDown:
		return ack.None
	case c.CanSendDatagrams && !c.confirmedSinceFailure():
		// The whole link is silent, as a cellular one often is. When it returns,
		// datagrams flow at once, and TCP only after its back-off.
		return ack.Datagrams
	}
	return ack.Stream
}

// Working returns Route if that is being answered, and otherwise ack.None.
func (c Conditions) Working() ack.Route {
	route := c.Route()
	if route == ack.Stream && c.WebSocket != WebSocketWorking || route == ack.Datagrams && c.Datagrams != Healthy {
		return ack.None
	}
	return route
}

// Explain says, for people, why Working is what it is.
func (c Conditions) Explain() string {
	switch working := c.Working(); {
	case working == ack.Datagrams && c.Policy == Hybrid:
		return "the control channel is not answering"
	case working == ack.Hybrid:
		return "datagrams and the control channel both answer"
	case c.Datagrams == Healthy:
		return "datagrams are answered"
	case working == ack.Stream && c.Datagrams == Untried:
		return "the control channel is open"
	case c.Policy != WebSocketOnly && !c.KeyLive:
		return "the packet key expired while the control channel was down"
	case working == ack.Stream:
		return "datagrams are not answered"
	}
	return "nothing is answered"
}

// GiveUpAfter returns how long a connection may go unanswered. That is the resume
// window, and the time that it takes to find a way back once an outage is over.
func GiveUpAfter(resumeWindow time.Duration) time.Duration {
	return resumeWindow + min(max(resumeWindow/4, 2*time.Second), 6*time.Second)
}
