package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// maxLastTurns bounds the turns that are added for the commands of players who have
// all left. Under the default rules, that is room for a full backlog.
const maxLastTurns = 512

// confirmDue confirms every turn whose time has come. The last turn of a match
// waits for nothing.
func (q *Sequencer) confirmDue() {
	if q.nextFlags.Has(wire.FlagEnd) {
		q.confirm()
	}
	for q.phase == Running {
		if q.waitFor(q.schedule.ConfirmAt(q.log.Next(), q.table.Inputs(q.last.Present))) {
			return
		}
		if standstill := q.standstill(); standstill > 0 {
			q.schedule.Hold(q.now, standstill)
			q.status.Holds++
			q.roomChanged = true
			if !q.rules.Wait {
				continue // the deadline has moved; under Wait, the timeout has been served
			}
		}
		q.confirm()
	}
}

// confirmLastCommands confirms turns for the commands that are waiting, when no
// player is left whose inputs would bring those turns about.
func (q *Sequencer) confirmLastCommands() {
	for n := 0; n < maxLastTurns && q.table.HasCommands(); n++ {
		q.table.Decide(q.now, &q.next, &q.last, 0)
		q.commit()
	}
}

// standstill returns how long a running match has been stuck at its next turn.
func (q *Sequencer) standstill() time.Duration {
	if q.phase != Running {
		return 0
	}
	return q.schedule.Standstill(q.now, q.log.Next())
}

// confirm decides the next turn.
func (q *Sequencer) confirm() {
	if lagged := q.table.Decide(q.now, &q.next, &q.last, q.nextFlags); lagged != 0 {
		q.stoppedWaiting(lagged)
	}
	q.nextFlags = 0
	q.status.Forced += q.next.Forced.Len()
	if q.openRound() {
		q.next.Flags |= wire.FlagSnapshot
	}
	q.commit()
	q.obeyLast()
}

// commit seals q.next into the log.
func (q *Sequencer) commit() {
	q.log.Seal(&q.next)
	q.status.Frames++
	q.logged()
}

// logged does what follows from q.next having joined the log.
func (q *Sequencer) logged() {
	if q.cfg.OnFrame != nil {
		for tick := q.base.FirstTick(q.log.Next() - 1); tick < q.confirmedTicks(); tick++ {
			q.frame.fill(q.base, tick, &q.next, q.last.Present)
			q.cfg.OnFrame(&q.frame)
		}
	}
	q.last, q.next = q.next, q.last
	q.table.Confirmed(q.log.Next())
	q.audit.Touch()
}
