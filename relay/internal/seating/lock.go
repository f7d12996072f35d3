package seating

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

// ownSeats returns the seats that the applicant may take although the room is locked:
// those that its token names, or that it was the last to have. previous is the place that
// its subject has, or nil.
func (r Room) ownSeats(a *Applicant, previous *Member) (own lockstep.SeatSet) {
	if a.hasAssignedSeats() {
		own |= lockstep.Seats(a.grant.Seats...)
	}
	if a.hasTicketFor(r) {
		own |= r.Roster.stillOwned(a.Ticket.Place)
	}
	if previous != nil {
		return own | previous.Seats
	}
	for _, d := range slices.Backward(r.Roster.departures) {
		if a.isSubjectOf(d.Place) {
			return own | r.Roster.stillOwned(d.Place)
		}
	}
	return own
}

// stillOwned returns the seats of an ended place that no later place has had. A place that
// was never confirmed does not count: it may be the owner's own, whose ticket never arrived.
func (r *Roster) stillOwned(p proto.Place) lockstep.SeatSet {
	seats := p.Seats
	for _, d := range r.departures {
		if d.ID > p.ID && d.Cause != ErrNeverConfirmed {
			seats &^= d.Seats
		}
	}
	return seats
}

// refuseLocked turns a stranger away. A rebuild may yet show that the room is in its lobby.
func (r Room) refuseLocked() (Decision, error) {
	if r.Rebuilding && r.Roster.anyConnected() {
		return refuse(proto.ErrRetry, "room %q is waiting for its players to return", r.Name)
	}
	return refuse(proto.ErrRoomLocked, "room %q is locked: only the last holder of a seat may take it", r.Name)
}
