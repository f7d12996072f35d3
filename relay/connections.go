package relay

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/budget"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// A connection is one member, as the roster, the session and the Sequencer know it.
type connection struct {
	member   *seating.Member
	peer     *session.Peer
	attached *lockstep.Member
	charge   *budget.Charge
	mode     proto.Mode // in which its client chose the room
	credit   seating.Credit

	playedAt       time.Time // when its Session was last heard, if ever
	loadsInSilence bool

	noticeAt      time.Time // when it was last sent a ticket
	relays        []string  // the list that came with that ticket
	edition       uint64    // of the room's state in that ticket
	ticketsPaidAt time.Time
}

// connections are those of a room's members who are not away. To visit them in a
// repeatable order, go through the roster.
type connections struct {
	byPeer   map[*session.Peer]*connection
	byMember map[*seating.Member]*connection
}

func newConnections() connections {
	return connections{byPeer: map[*session.Peer]*connection{}, byMember: map[*seating.Member]*connection{}}
}

func (cs connections) add(c *connection) {
	cs.byPeer[c.peer] = c
	cs.byMember[c.member] = c
}

func (cs connections) remove(c *connection) {
	delete(cs.byPeer, c.peer)
	delete(cs.byMember, c.member)
}

func (cs connections) empty() bool { return len(cs.byPeer) == 0 }

func (cs connections) byAttached(attached *lockstep.Member) *connection {
	for _, c := range cs.byPeer {
		if c.attached == attached {
			return c
		}
	}
	return nil
}

// reachable reports whether a member is connected and has been heard lately.
func (cs connections) reachable(m *seating.Member) bool {
	c := cs.byMember[m]
	return c != nil && c.peer.Reachable()
}

func (cs connections) anyReachable() bool {
	for peer := range cs.byPeer {
		if peer.Reachable() {
			return true
		}
	}
	return false
}
