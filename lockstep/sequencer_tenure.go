package lockstep

// A tenure says whether a seat belongs to somebody. It is apart from the seat's
// connection: a holder keeps the seat through a Detach.
type tenure uint8

const (
	// tenureUnknown: nobody has been in the seat for this match, as far as this
	// Sequencer knows. After a rebuild, the latest frame decides.
	tenureUnknown tenure = iota
	// tenureHeld: the holder is attached or may return, so the match goes on.
	tenureHeld
	// tenureReleased: the holder has given the seat up, and left nothing behind.
	tenureReleased
)

// Reserve says that seats have holders who have yet to attach. An owner that
// remembers its players through a rebuild calls it, so that the match does not
// end without them. Attach implies it.
func (q *Sequencer) Reserve(seats SeatSet) {
	for i := range (seats & q.rules.allSeats()).All() {
		q.seats[i].tenure = tenureHeld
	}
}

// Release says that the holders of seats will not return. Their choices and
// values are forgotten, and a match ends once all its seats are released.
// Session.Leave and a kick imply it. It skips a seat whose member is attached,
// so Detach first, and Advance afterwards. A hook may call it.
func (q *Sequencer) Release(seats SeatSet) {
	for i := range (seats & q.rules.allSeats()).All() {
		s := &q.seats[i]
		if s.member != nil || s.tenure == tenureReleased {
			continue
		}
		s.release()
		q.seatsChanged |= 1 << i
		q.lobby.recount = true
		q.soon()
	}
}

func (s *seat) release() {
	s.tenure = tenureReleased
	s.profile = profile{}
	s.keptUntil = 0
	s.lagging = false
	s.laggedAt = 0
}

// kick takes a seat from its holder, who need not be attached.
func (q *Sequencer) kick(seat int) {
	if m := q.seats[seat].member; m != nil {
		q.drop(m, ErrKicked)
		return
	}
	q.Release(Seats(seat))
	if q.cfg.OnKickAway != nil {
		q.cfg.OnKickAway(seat)
	}
}

// deserted reports whether no seat has a holder.
func (q *Sequencer) deserted() bool {
	for i := range q.seats {
		if q.seats[i].tenure == tenureHeld {
			return false
		}
	}
	return true
}
