package lockstep

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func (q *Sequencer) receiveChecksums(m *Member, in *codec.Reader) {
	batch := wire.ParseChecksums(in)
	if in.Err() != nil || batch.First+wire.SumIndex(batch.Len()) > q.rules.SumsIn(q.confirmedTicks()) {
		in.Fail()
		return
	}
	if verdict := q.audit.Submit(q.voters(), slices.Index(q.members, m), batch); verdict != nil {
		q.enforce(verdict)
	}
}

// receiveEvidence passes a player's state on to the other side of a tie, and keeps nothing.
func (q *Sequencer) receiveEvidence(m *Member, in *codec.Reader) {
	evidence := wire.ParseEvidence(in)
	if in.Err() != nil || !m.dispute.Give(evidence.Tick) {
		return
	}
	for _, other := range q.members {
		if other.dispute.Get(m.dispute) {
			other.stream.Send(wire.OtherEvidence{Evidence: evidence})
		}
	}
}

// advanceAudit judges every checksum for which enough members have been heard.
func (q *Sequencer) advanceAudit() {
	for q.audit.Pending(q.confirmedTicks()) {
		if verdict := q.audit.Judge(q.confirmedTicks(), q.last.Present, q.voters()); verdict != nil {
			q.enforce(verdict)
		}
	}
}

// enforce tells the room of a desync, and applies the rules' policy. Those who
// differ halt unless they can be repaired. After a tie under Halt, everybody does.
func (q *Sequencer) enforce(v *vote.Verdict) {
	var culprits wire.Seats
	for _, i := range v.Differing {
		q.members[i].sync.Outvoted(q.now, q.log.Next())
		if !v.Tied {
			culprits |= q.members[i].seats
		}
	}
	haltAll := v.Tied && !q.rules.Repair
	for i, m := range q.members {
		differs := slices.Contains(v.Differing, i)
		// If only spectators differ, the others need not know.
		if !m.following() || !differs && !v.Tied && culprits == 0 {
			continue
		}
		repairable := q.rules.Repair && m.sync.CanSerialize() && q.phase != Ended
		halt := haltAll || differs && !repairable
		if halt {
			m.sync.Halt(q.now)
		}
		if v.Tied && m.seats != 0 && m.version >= wire.Version2 {
			m.dispute = vote.NewDispute(v.Tick, differs)
		}
		m.stream.Send(wire.Desync{Tick: v.Tick, Culprits: culprits, Differs: differs, Halt: halt})
	}
	if haltAll {
		q.round.Abandon() // so that the last turn can ask for the states to compare
		q.carryOut(wire.Request{Verb: wire.VerbEnd})
		q.wakeSoon()
	}
	q.status.Desyncs++
	if q.cfg.OnDesync != nil {
		q.cfg.OnDesync(Desync{Tick: Tick(v.Tick), Culprits: SeatSet(culprits)})
	}
}
