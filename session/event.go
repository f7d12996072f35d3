package session

import (
	"slices"
	"time"
)

// An EventKind is a sort of change to a connection.
type EventKind string

// The kinds of event. None asks anything of the application.
const (
	PathChanged EventKind = "path-changed" // messages take another path
	Moved       EventKind = "moved"        // the other end has a new address or port
	ControlLost EventKind = "control-lost" // the control channel broke; the client redials
	Resumed     EventKind = "resumed"      // it is back
	Resized     EventKind = "resized"      // the largest datagram changed
)

// maxEvents limits unread events; the oldest is shed.
const maxEvents = 64

// An Event tells how a connection has adapted to its network.
type Event struct {
	Time   time.Time
	Kind   EventKind
	Path   Path   // in use at that time
	Reason string // for people
}

func (p *Peer) report(kind EventKind, reason string) {
	if len(p.events) == maxEvents {
		p.NextEvent()
	}
	p.events = append(p.events, Event{Time: p.group.now, Kind: kind, Path: p.path, Reason: reason})
}

// NextEvent returns the oldest event that has not been read, if there is one.
// The latest 64 are kept.
func (p *Peer) NextEvent() (Event, bool) {
	if len(p.events) == 0 {
		return Event{}, false
	}
	event := p.events[0]
	p.events = slices.Delete(p.events, 0, 1)
	return event, true
}
