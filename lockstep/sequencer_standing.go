package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// memberStanding is what a member and its rival have said of their timing.
type memberStanding struct {
	own      wire.Standing
	rival    wire.Standing
	rivalDue bool // it goes with the next pong
}

// receiveStanding notes m's standing. In a duel it is kept for the rival, if that
// has shown with a standing of its own that it shares rollback.
func (q *Sequencer) receiveStanding(m *Member, in *codec.Reader) {
	standing := wire.ParseStanding(in)
	if in.Err() != nil || m.seats == 0 {
		return
	}
	m.standing.own = standing
	if q.table.Occupied().Len() != 2 {
		return
	}
	for _, rival := range q.members {
		if rival != m && rival.standing.own.Shares {
			rival.standing.rival = standing
			rival.standing.rivalDue = true
		}
	}
}

// longestTrip returns the longest round trip that a player has told of.
func (q *Sequencer) longestTrip() (trip time.Duration) {
	for _, m := range q.members {
		trip = max(trip, m.standing.own.Trip)
	}
	return trip
}
