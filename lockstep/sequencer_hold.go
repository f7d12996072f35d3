package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/hold"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// limitHolds enforces Policy.HoldLimit.
func (q *Sequencer) limitHolds() {
	switch {
	case q.cfg.Policy.HoldLimit == 0:
	case q.phase == Running && q.rules.Wait:
		q.limitWait()
	case q.phase == Paused:
		q.limitPause()
	}
}

func (q *Sequencer) holds() hold.Ledger {
	return hold.Ledger{Seats: q.rules.Seats, Limit: q.cfg.Policy.HoldLimit, Used: q.memo.For(q.match()).Held}
}

func (q *Sequencer) chargeHold(seats wire.Seats, d time.Duration) {
	q.memo = q.memo.For(q.match())
	q.memo.Held = q.holds().Charge(seats, d)
	q.reportMemo()
}

// limitWait charges the seats that the match is waiting for. Those with no time left
// are late at the deadline, as they would be under that policy.
func (q *Sequencer) limitWait() {
	missing := q.table.Holding(q.last.Present)
	if culprits, lost := q.lobby.meter.Read(q.schedule.Origin()+q.standstill(), missing); culprits != 0 {
		q.chargeHold(culprits, lost)
	}
	if missing == 0 || q.waitFor(q.schedule.Deadline(q.log.Next())) {
		return
	}
	q.wakeAt(q.now + hold.Interval)
	if spent := q.holds().Spent(missing); spent != 0 {
		q.stoppedWaiting(q.table.StopWaiting(q.now, spent))
		q.wakeSoon()
	}
}

// mayPauseAlone reports whether m's request to pause is an order, and not a vote.
func (q *Sequencer) mayPauseAlone(m *Member) bool {
	limited := q.cfg.Policy.HoldLimit > 0 && m.role == wire.Host
	return m.role.GivesOrders() && (!limited || q.holds().Left(m.seats) > 0)
}

// notePause says in the memo who pays for the pause that is about to begin, so that a
// rebuild does not lift its limit.
func (q *Sequencer) notePause() {
	if q.cfg.Policy.HoldLimit == 0 {
		return
	}
	q.memo = q.memo.For(q.match())
	q.memo.Pause = nil
	if host := q.lobby.pausedBy; host != nil && host.role != wire.Referee {
		q.memo.Pause = &wire.HostPause{Seats: host.seats}
	}
	q.reportMemo()
}

// limitPause charges the host who has paused, if one has, and resumes when it has no time left.
func (q *Sequencer) limitPause() {
	pause := q.memo.For(q.match()).Pause
	if pause == nil {
		return
	}
	q.chargeHold(pause.Seats, q.now-q.lobby.pauseChargedTo)
	q.lobby.pauseChargedTo = q.now
	if left := q.holds().Left(pause.Seats); left > 0 {
		q.wakeAt(q.now + min(left, time.Second))
	} else {
		q.run()
	}
}
