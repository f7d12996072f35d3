package relay

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/session"
)

// The roster decides who has a place. Every place ends in this file, which tells
// the Sequencer, so the two cannot disagree about a seat.

// shareRoster tells a new Sequencer what the room remembers from earlier epochs.
func (r *room) shareRoster() {
	held, _ := r.roster.occupancy(nil)
	r.sequencer.Reserve(held)
	if r.rebuilt {
		r.sequencer.Release(allSeats(r.rules) &^ held &^ r.roster.unclaimed)
	}
}

// release ends the place of a member that is not connected.
func (r *room) release(m *member, cause session.Code) {
	r.roster.remove(m, cause)
	r.sequencer.Release(m.Seats)
}

// releaseUnclaimed stops keeping seats for unknown ticket holders.
func (r *room) releaseUnclaimed(seats lockstep.SeatSet) {
	if seats == 0 {
		return
	}
	r.roster.unclaimed &^= seats
	r.roster.changed = true
	r.sequencer.Release(seats)
}

// kickedAway hears from the Sequencer that a host has kicked a seat which has no
// connection.
func (r *room) kickedAway(seat int) {
	if m := r.roster.find(func(m *member) bool { return m.Seats.Has(seat) }); m != nil {
		r.log.Info("member dropped", "player", m.Player, "cause", lockstep.ErrKicked)
		r.release(m, errKicked)
	} else if r.roster.unclaimed.Has(seat) {
		unknown := place{ID: r.roster.nextID(r.server.listener.Now()), Seats: lockstep.Seats(seat)}
		r.roster.lastID = unknown.ID
		r.roster.depart(departure{place: unknown, Cause: errKicked, Unclaimed: true})
		r.releaseUnclaimed(unknown.Seats)
	}
}

// learnOfKick puts a name to the kick of an unclaimed seat, when the ticket for
// that seat turns up.
func (r *room) learnOfKick(t *ticket) {
	if _, known := r.roster.departed(t.ID); known || !r.roster.kickedUnclaimed(t.place) {
		return
	}
	r.roster.depart(departure{place: t.place, Cause: errKicked})
	r.releaseUnclaimed(t.Seats & r.roster.unclaimed)
}

// expirePlaces ends the places whose holders have had their time to return.
func (r *room) expirePlaces(now time.Time) {
	r.settleUnclaimed(now)
	for i := len(r.roster.members) - 1; i >= 0; i-- { // releasing one shifts only those after it
		switch m := r.roster.members[i]; {
		case m.peer == nil && now.Sub(m.lostAt) >= r.server.opts.Limits.SeatHold:
			r.release(m, session.ErrTimeout)
		case m.peer != nil && !m.arrived && m.peer.Stats().Silence >= loginTimeout:
			// It may have died without its ticket, and could never take the seat back.
			m.peer.Disconnect(errMoved, "the welcome was not confirmed")
			r.detach(now, m)
			r.release(m, session.ErrTimeout)
		}
	}
}
