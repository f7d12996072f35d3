package seating

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

// ownSeats returns the seats that the applicant may take although the room is locked:
// those that its token names, or that it is known to have had. previous is the place that
// its subject has, or nil.
func (r Room) ownSeats(a *Applicant, previous *Member) (own lockstep.SeatSet) {
	if a.hasAssignedSeats() {
		own |= lockstep.Seats(a.grant.Seats...)
	}
	if a.Ticket != nil && a.Ticket.Room.ID == r.ID {
		own |= a.Ticket.Place.Seats
	}
	if previous != nil {
		return own | previous.Seats
	}
	for _, d := range slices.Backward(r.Roster.departures) {
		if a.isSubjectOf(d.Place) {
			return own | d.Seats
		}
	}
	return own
}

// refuseLocked turns a stranger away. A rebuild may yet show that the room is in its lobby.
func (r Room) refuseLocked() (Decision, error) {
	if r.Rebuilding && r.Roster.anyConnected() {
		return refuse(proto.ErrRetry, "room %q is waiting for its players to return", r.Name)
	}
	return refuse(proto.ErrRoomLocked, "room %q is locked: only those who have had a seat in it may take one", r.Name)
}
