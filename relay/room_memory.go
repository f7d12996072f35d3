package relay

import (
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// keepMemo hears from the Sequencer that its memo has changed.
func (r *room) keepMemo(memo []byte) { r.roster.SetMemo(memo) }

// recallMemo gives the Sequencer the memo from an earlier epoch, if there is one.
func (r *room) recallMemo() {
	state, _ := r.roster.State()
	if state.Memo == nil {
		return
	}
	if err := r.sequencer.LoadMemo(state.Memo); err != nil {
		r.log.Warn("the room's lock is forgotten", "error", err)
	}
}

// learnFrom takes in what a ticket of this room knows, before its bearer is judged. After
// a restart, those who come back first may have the oldest tickets.
func (r *room) learnFrom(now time.Time, t *proto.Ticket) {
	if t.Epoch != r.epoch && r.roster.Merge(t.State) {
		r.recallMemo()
		for _, m := range r.roster.Banned() {
			r.expel(now, m, proto.ErrKicked, "this player was removed from the room")
		}
	}
	r.roster.NoteTicket(t.Place)
}

// noteSleeper remembers a member whose place is about to run out, unless it is in a match
// with others. If the room then closes, that member's client may open it again.
func (r *room) noteSleeper(m *seating.Member) {
	phase := r.sequencer.Status().Phase
	solo := r.match.hasStarted() && r.match.setup.Seats&^m.Seats == 0 && len(r.roster.Members()) == 1
	mayReturn := phase == lockstep.Lobby || phase == lockstep.Loading || solo
	if mayReturn && (m.Seats != 0 || m.Role == lockstep.Host) {
		r.sleepers = append(r.sleepers[max(0, len(r.sleepers)+1-proto.MaxSleepers):], proto.Sleeper{ID: m.ID})
	}
}

// asNewcomerIfSlept returns the applicant as a newcomer, if its own room closed while it
// slept and this one has taken the name. A client never follows a lower epoch than its own.
func (r *room) asNewcomerIfSlept(a *seating.Applicant) *seating.Applicant {
	t := a.Ticket
	if t == nil || t.Room.ID == r.ID || !r.server.planner.Slept(t) || r.epoch.Compare(t.Epoch) < 0 {
		return a
	}
	newcomer := *a
	newcomer.Hello.Resuming = false
	newcomer.Ticket = nil
	return &newcomer
}
