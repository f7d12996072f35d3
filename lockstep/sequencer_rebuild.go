package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func (q *Sequencer) beginReport(m *Member, hello wire.Hello) {
	if report := q.rebuild.BeginReport(m.seats, hello); report != nil {
		m.report = report
	} else if len(hello.Charter) > 0 {
		q.status.BadMessages++
	}
}

// receiveHeld takes in one part of a report. A report that comes too late is ignored.
func (q *Sequencer) receiveHeld(m *Member, kind wire.Kind, in *codec.Reader) {
	if q.rebuild == nil {
		return
	}
	if kind == wire.KindHeldAll {
		m.handshake.EndReport()
		m.reported = true
	}
	if m.handshake != link.Reporting || m.report == nil {
		return
	}
	switch kind {
	case wire.KindHeldFrames:
		run := wire.ParseRun(in)
		if in.Err() != nil || !q.rebuild.AddFrames(m.report, run) {
			m.handshake.EndReport()
			in.Fail()
		}
	case wire.KindHeldInputs:
		q.rebuild.AddInputs(m.report, in)
	case wire.KindHeldCommand:
		held := wire.ParseHeldCommand(in, &q.rules)
		if in.Err() == nil && !m.report.AddCommand(held.Command) {
			in.Fail()
		}
	}
}

func (q *Sequencer) advanceRebuild() {
	reportingSince := wire.Never
	for _, m := range q.members {
		if m.reported && q.opensRebuild(m) {
			q.rebuild.Window.Open(q.now)
		}
		if m.seats != 0 && m.handshake != link.Answered {
			reportingSince = min(reportingSince, m.attachedAt)
		}
	}
	over, next := q.rebuild.Window.Advance(q.now, q.table.Occupied() == q.rules.AllSeats(), reportingSince)
	q.wakeAt(next)
	if over {
		q.endRebuild()
	}
}

// endRebuild puts the room in the phase that the reports show. If nobody has shown
// a charter, or only an outdated one, or only part of a match that is over, it stays
// in the lobby that it was opened with.
func (q *Sequencer) endRebuild() {
	rebuild := q.rebuild
	q.rebuild = nil
	var reports []*history.Report
	for _, m := range q.members {
		if m.report != nil {
			reports = append(reports, m.report)
		}
		m.report = nil
	}
	charter := rebuild.Charter()
	if charter == nil || charter.Match < max(q.cfg.Finished, q.cfg.Reached) {
		return
	}
	if !charter.Frozen {
		q.openLobby(max(charter.Match, q.match()))
		return
	}
	switch plan := rebuild.Plan(wire.Epoch(q.cfg.Epoch), reports); {
	case charter.Match == q.cfg.Finished && !plan.EndsMatch():
	case plan.End == 0:
		q.load(plan.Charter)
	default:
		q.recoverMatch(plan)
	}
}

// recoverMatch fills the log as the plan says, and sets the match going.
func (q *Sequencer) recoverMatch(plan *history.Plan) {
	q.beginLog(plan.Charter, plan.Start)
	q.log.Keep(plan.Snapshot, wire.NoTurn)
	q.reportStart()
	q.last = plan.Before()
	for q.log.Next() < plan.End {
		if decidedAnew := plan.Replay(&q.log, &q.next, &q.last); decidedAnew {
			q.status.Frames++
		}
		q.logged()
	}
	q.audit = vote.NewAudit(&q.rules, q.confirmedTicks())
	q.stoppedWaiting(q.table.Recover(q.now, q.log.Next(), q.last.Present))
	q.run()
	q.obeyLast()
}
