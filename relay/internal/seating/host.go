package seating

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
)

// hostPatience is how long a host may be cut off before its role passes on. It is long
// enough to switch to another app and send somebody the room's code.
const hostPatience = 30 * time.Second

// PassHost gives the host's role to the longest-seated member who asked for it, if the
// room's host has gone. That heir is awaited as long as a host would be, or else the role
// would go to whoever was heard first after an outage. A room that never had a host gets none.
func (r *Roster) PassHost(now time.Time, reachable func(*Member) bool) {
	if r.state.Host == 0 {
		return
	}
	var heir *Member
	hosted := false
	for _, m := range r.members {
		if reachable(m) {
			m.reachedAt = now
		}
		awaited := now.Sub(m.reachedAt) < hostPatience
		if m.Role == lockstep.Host {
			hosted = hosted || awaited
		} else if m.Heir && awaited && (heir == nil || m.ID < heir.ID) {
			heir = m
		}
	}
	if heir != nil && reachable(heir) && !hosted && !r.awaitsHost(now) {
		r.appoint(heir)
	}
}

// awaitsHost reports whether the host had its place in an earlier epoch, and may yet
// bring its ticket.
func (r *Roster) awaitsHost(now time.Time) bool {
	return !r.state.HostGone && r.byID(r.state.Host) == nil && now.Sub(r.began) < hostPatience
}

func (r *Roster) appoint(m *Member) {
	r.state.Host = m.ID
	r.state.HostGone = false
	r.revise()
	r.assignRoles()
}

// noteHost keeps the state in step with a member who has just been put on the roster.
func (r *Roster) noteHost(m *Member, by Verdict) {
	switch {
	case m.Role == lockstep.Host && by == Enrol && (r.state.Host == 0 || r.state.HostGone):
		r.appoint(m)
	case m.Role == lockstep.Host && r.state.Host == 0:
		r.state.Host = m.ID // its ticket is from the first release
	default:
		r.assignRoles()
	}
}

// assignRoles makes a host of the heir that the state names, and of no other. The role of
// a member who is no heir is its token's, and never changes.
func (r *Roster) assignRoles() {
	for _, m := range r.members {
		switch {
		case !m.Heir:
		case m.ID == r.state.Host:
			m.Role = lockstep.Host
		case m.Seats != 0:
			m.Role = lockstep.Player
		default:
			m.Role = lockstep.Spectator
		}
	}
}

// isHeir reports whether an applicant who enrols in that role may be given the host's
// later. A token for the room itself settles its bearer's role for good. Somebody without
// a seat is an heir only if it opens the room, or did, and could stay on as a spectator.
func (r Room) isHeir(a *Applicant, role lockstep.Role) bool {
	if !a.asksToHost || a.isSubject() && a.grant.Room != "" {
		return false
	}
	if !a.Hello.Spectate {
		return true
	}
	opened := a.hasTicketFor(r) && a.Ticket.Place.Heir && a.Ticket.Place.Seats == 0
	return (role == lockstep.Host || opened) && !r.Settings.Policy.NoSpectators
}

// State returns the room's state, which is valid until the roster changes, and a number
// that rises whenever it does.
func (r *Roster) State() (state proto.State, edition uint64) { return r.state, r.edition }

// SetMemo keeps the Sequencer's memo.
func (r *Roster) SetMemo(memo []byte) {
	r.state.Memo = memo
	r.revise()
}

// NoteFirstMatch records that no match with a lower number has started.
func (r *Roster) NoteFirstMatch(match uint64) {
	if match > max(1, r.state.FirstMatch) {
		r.state.FirstMatch = match
		r.stateChanged()
	}
}

// Merge takes in the state in a ticket of this room, which may know of decisions that
// this epoch does not. It reports whether anything was new.
func (r *Roster) Merge(s proto.State) (changed bool) {
	before := r.edition
	for _, b := range s.Bans {
		r.ban(b)
	}
	r.NoteFirstMatch(s.FirstMatch)
	if s.Revision > r.state.Revision {
		s.Bans = r.state.Bans
		s.FirstMatch = r.state.FirstMatch
		r.state = s
		r.assignRoles()
		r.stateChanged()
	}
	return r.edition != before
}

// revise counts on from the time at which this epoch began. That is beyond the revisions
// of earlier epochs, which it may never have seen.
func (r *Roster) revise() {
	r.state.Revision = max(r.state.Revision, uint64(max(0, r.began.UnixMicro()))) + 1
	r.stateChanged()
}

func (r *Roster) stateChanged() {
	r.edition++
	r.changed = true
}
