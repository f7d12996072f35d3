package lockstep

import "time"

const (
	// earlyTime is how long before it is due a turn may be confirmed. Without a
	// limit, players' inputs would set the pace instead of the clock.
	earlyTime = 50 * time.Millisecond
	// holdSlack is how far past a deadline the Sequencer may act before the
	// match clock counts as having stood still.
	holdSlack = 35 * time.Millisecond
	// maxMercy is the longest that forcing is put off after such a hold.
	maxMercy = 500 * time.Millisecond
)

// A matchClock places turns on the Sequencer's own clock.
type matchClock struct {
	origin time.Duration // when tick 0 is due
	mercy  time.Duration // nobody is forced before this
}

func (q *Sequencer) due(turn int64) time.Duration {
	return q.timing.origin + q.base.duration(q.base.firstTick(turn))
}

func (q *Sequencer) graceEnd(turn int64) time.Duration {
	return q.due(turn) + q.base.duration(int64(q.rules.Grace))
}

func (q *Sequencer) deadline(turn int64) time.Duration { return max(q.graceEnd(turn), q.timing.mercy) }

// standstill returns how long the match clock has stood at the next turn: for
// want of inputs, or because the Sequencer itself was not being run.
func (q *Sequencer) standstill() time.Duration {
	turn := q.log.next()
	if q.phase != Running || q.now <= q.deadline(turn)+holdSlack {
		return 0
	}
	return q.now - q.graceEnd(turn)
}

// confirmDue confirms every turn whose time has come.
func (q *Sequencer) confirmDue() {
	for q.phase == Running && q.flags&flagEnd == 0 && q.reached(q.confirmTime()) {
		if held := q.standstill(); held > 0 {
			// Go on from here, and give what is still in flight, or unread in a
			// socket, time to come in.
			q.timing = matchClock{q.timing.origin + held, q.now + min(held, maxMercy)}
			q.status.Holds++
			q.roomChanged = true
			if q.rules.Late == Deadline {
				continue
			}
		}
		q.confirm()
	}
	if q.flags&flagEnd != 0 {
		q.confirm()
	}
}

// confirmTime returns when the next turn may be confirmed, on the inputs so far.
func (q *Sequencer) confirmTime() time.Duration {
	turn := q.log.next()
	var played, awaited, missing bool
	for i := range q.seats {
		s := &q.seats[i]
		if s.member == nil {
			continue
		}
		played = played || s.inputs.End() > turn
		if s.inputs.Next() == turn {
			missing = true
			awaited = awaited || !s.lagging && q.last.present.Has(i)
		}
	}
	switch {
	case !played:
		return never // a match never plays itself
	case awaited && q.rules.Late == Wait:
		return q.deadline(turn) + q.rules.WaitTimeout
	case awaited:
		return q.deadline(turn)
	case missing:
		return q.due(turn)
	}
	return q.due(turn) - earlyTime
}

// confirm decides the next turn.
func (q *Sequencer) confirm() {
	turn, r := q.log.next(), &q.next
	r.repeat(&q.last)
	for i := range q.seats {
		s := &q.seats[i]
		switch input, ok := s.inputs.Get(turn); {
		case ok:
			r.set(i, input)
			s.misses = 0
		case s.member == nil && q.now >= s.keptUntil:
			r.vacate(i)
		case r.present.Has(i):
			r.force(i, q.rules.Buttons)
			q.status.Forced++
			if s.misses++; s.misses >= maxMisses || q.rules.Late == Wait && q.flags&flagEnd == 0 {
				q.lag(i)
			}
		}
		if len(s.commands) > 0 {
			r.commands = s.takeCommands(r.commands, q.rules.CommandBytes)
		}
	}
	r.flags, q.flags = q.flags, 0
	if q.openRound(turn + 1) {
		r.flags |= flagSnapshot
	}
	q.commit()
	q.obeyLast()
}

// obeyLast pauses or ends the match if the latest turn says so.
func (q *Sequencer) obeyLast() {
	switch {
	case q.last.flags&flagEnd != 0:
		q.ended()
	case q.last.flags&flagPause != 0:
		q.setPhase(Paused)
	}
}

// commit seals q.next as the next turn.
func (q *Sequencer) commit() {
	q.scratch = q.sealer.sealRecord(q.scratch[:0], q.charter, q.cfg.Epoch, q.log.next(), &q.next)
	q.extendLog(q.scratch)
	q.status.Frames++
}

// extendLog appends a sealed record, which q.next holds decoded.
func (q *Sequencer) extendLog(sealed []byte) {
	turn := q.log.next()
	q.log.append(sealed)
	for i := range q.seats {
		q.seats[i].inputs.Trim(turn + 1)
	}
	if q.cfg.OnFrame != nil {
		for tick := q.base.firstTick(turn); tick < q.base.firstTick(turn+1); tick++ {
			q.next.fill(&q.frame, q.base, tick, q.last.present)
			q.cfg.OnFrame(&q.frame)
		}
	}
	q.last, q.next = q.next, q.last
	q.forward.confirmed, q.audit.due = true, true
	if len(q.log.data) > q.cfg.MaxLog {
		q.trimLog(q.log.start + int64(len(q.log.ends))/2)
	}
}
