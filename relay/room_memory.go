package relay

import (
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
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
