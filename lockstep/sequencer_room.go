package lockstep

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// startLead is the time from a start or a resume until the first turn is
	// due, for the news to reach everybody.
	startLead     = 400 * time.Millisecond
	resultTimeout = 5 * time.Second
	// votePatience is how long a seat must have lagged before votes go on without
	// it. Otherwise one player's vote would be carried by the other's next hiccup.
	votePatience = 10 * time.Second
)

// lobby is the state of a room's life around the running match.
type lobby struct {
	loadBy   time.Duration
	recount  bool    // votes may have been carried by somebody's leaving
	pausedBy *Member // the host that paused, if one did
	deserted bool    // the match ended because every player had left

	outcome  *Outcome // until OnEnd has had it
	resultBy time.Duration
	again    bool // a rematch waits for the results
}

func (q *Sequencer) request(m *Member, v verb, seat int) {
	switch by := q.lobby.pausedBy; {
	case m.attachment.Role != Player:
		if v == verbPause && q.phase == Running {
			q.lobby.pausedBy = m
		}
		q.carryOut(v, seat)
	case v == verbResume && (by == nil || by.gone):
		q.carryOut(v, seat)
	default:
		m.vote, q.lobby.recount = v, true
	}
}

// countVotes carries out what all the players ask. One who has stopped playing
// cannot block a pause or the end.
func (q *Sequencer) countVotes() {
	var agreed verb
	for _, m := range q.members {
		switch {
		case m.seats() == 0:
		case m.vote == 0 && q.phase == Running && q.lagging(m):
			if !q.reached(q.seats[m.seats().First()].laggedAt + votePatience) {
				q.lobby.recount = true
				return
			}
		case m.vote == 0, agreed != 0 && m.vote != agreed:
			return
		default:
			agreed = m.vote
		}
	}
	if by := q.lobby.pausedBy; agreed != verbResume || by == nil || by.gone {
		q.carryOut(agreed, 0)
	}
}

func (q *Sequencer) carryOut(v verb, seat int) {
	switch {
	case v == verbKick && seat >= 0 && seat < len(q.seats):
		q.kick(seat)
	case v == verbStart && q.phase == Lobby && q.occupied() != 0:
		q.closeLobby()
	case v == verbPause && q.phase == Running:
		q.flags |= flagPause
	case v == verbResume && q.phase == Paused:
		q.lobby.pausedBy = nil
		q.run()
	case v == verbEnd && (q.phase == Running || q.phase == Paused):
		q.flags |= flagEnd
	case v == verbRematch && q.phase == Ended:
		q.lobby.again = true
	}
}

func (q *Sequencer) occupied() (seats SeatSet) {
	for _, m := range q.members {
		seats |= m.seats()
	}
	return seats
}

// advanceLobby moves the room on to its next phase when that is due.
func (q *Sequencer) advanceLobby() {
	if q.lobby.recount {
		q.lobby.recount = false
		q.countVotes()
		if (q.phase == Running || q.phase == Paused) && q.deserted() {
			q.flags |= flagEnd
			q.lobby.deserted = true
		}
	}
	switch q.phase {
	case Lobby:
		unready := func(m *Member) bool { return m.seats() != 0 && !m.ready }
		if q.occupied().Len() >= q.rules.MinPlayers && !q.anyMember(unready) {
			q.closeLobby()
		}
	case Loading:
		loaded := q.anyMember(func(m *Member) bool { return m.seats() != 0 && m.following })
		loading := q.anyMember(func(m *Member) bool { return m.seats() != 0 && !m.following })
		if loaded && (!loading || q.reached(q.lobby.loadBy)) {
			q.start()
		} else if !loaded && !loading {
			q.openLobby(q.charter.Match + 1)
		}
	case Ended:
		if q.lobby.outcome != nil && (!q.anyMember(q.owesResult) || q.reached(q.lobby.resultBy)) {
			q.finish()
		}
		if q.lobby.again && q.lobby.outcome == nil {
			q.rematch()
		}
	}
}

func (q *Sequencer) setPhase(p Phase) {
	q.phase, q.roomChanged = p, true
	for _, m := range q.members {
		if m.vote != verbEnd || p != Paused && p != Running {
			m.vote = 0
		}
	}
	q.soon()
}

func (q *Sequencer) setCharter(c *charter) {
	q.charter, q.sealedCharter, q.frame.Seed = c, q.sealer.sealCharter(c), c.Seed
	q.roomChanged, q.stored.stale = true, true
}

// openLobby clears away the last match.
func (q *Sequencer) openLobby(match uint64) {
	q.setCharter(&charter{Setup: Setup{Match: match, Rules: *q.rules}, eras: []era{{epoch: q.cfg.Epoch}}})
	q.setPhase(Lobby)
	q.lobby, q.log, q.flags = lobby{}, frameLog{}, 0
	q.audit, q.snapshots, q.forward, q.last = audit{}, snapshots{}, forwarder{}, newRecord(q.rules)
	for _, m := range q.members {
		m.ready, m.participation = false, participation{}
	}
	for i := range q.seats {
		s := &q.seats[i]
		s.reset(0)
		if s.member == nil {
			s.tenure = tenureUnknown // a holder who is away is no player of the new match
		}
	}
	q.seatsChanged = q.rules.allSeats()
}

func (q *Sequencer) closeLobby() {
	c := *q.charter
	c.frozen, c.Seed, c.Seats, c.Choices = true, q.random(sealsSeed, c.Match), q.occupied(), make([][]byte, len(q.seats))
	for i := range c.Seats.All() {
		c.Choices[i] = q.seats[i].choice
	}
	q.setCharter(&c)
	q.setPhase(Loading)
	q.lobby.loadBy = q.now + q.cfg.LoadTimeout
}

// start confirms turn 0, in which the seats that have loaded are present.
func (q *Sequencer) start() {
	if q.cfg.OnStart != nil {
		q.cfg.OnStart(q.charter.clone())
	}
	q.run()
	q.next.repeat(&q.last)
	for _, m := range q.members {
		if m.following {
			q.next.present |= m.seats()
		}
	}
	q.commit()
	q.snapshots.routineAt = q.now + q.cfg.SnapshotInterval
}

// run sets the clock going from the next turn.
func (q *Sequencer) run() {
	q.timing = matchClock{origin: q.now + startLead - q.base.duration(q.base.firstTick(q.log.next()))}
	q.setPhase(Running)
}

// ended starts collecting results.
func (q *Sequencer) ended() {
	q.setPhase(Ended)
	outcome := &Outcome{Setup: q.charter.clone(), Ticks: Tick(q.base.firstTick(q.log.next()))}
	for i := range q.seats {
		outcome.Results = append(outcome.Results, Result{Seat: i})
	}
	q.lobby.outcome, q.lobby.resultBy = outcome, q.now+resultTimeout
}

func (q *Sequencer) owesResult(m *Member) bool {
	if m.isReferee() {
		return q.lobby.outcome.Referee == nil
	}
	return m.seats()&q.last.present != 0 && !q.lobby.outcome.Results[m.seats().First()].Reported
}

func (q *Sequencer) receiveResult(m *Member, in *codec.Reader) {
	sum, data := in.Uint64(), bytes.Clone(in.Bytes(maxResult))
	outcome := q.lobby.outcome
	if in.Err() != nil || outcome == nil {
		return
	}
	for i := range m.seats().All() {
		outcome.Results[i] = Result{i, true, sum, data}
	}
	if m.isReferee() {
		outcome.Referee = &Result{-1, true, sum, data}
	}
}

func (q *Sequencer) finish() {
	if q.lobby.outcome != nil && q.cfg.OnEnd != nil {
		q.cfg.OnEnd(*q.lobby.outcome)
	}
	q.lobby.outcome = nil
}

func (q *Sequencer) rematch() {
	q.finish()
	q.openLobby(q.charter.Match + 1)
}
