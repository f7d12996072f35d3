package lockstep

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/gallery"
	"github.com/stepwire/stepwire/lockstep/internal/gate"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/hold"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// resultTimeout is how long an ended match waits for the players' results.
const resultTimeout = 5 * time.Second

// lobby is the state of a room's life around the running match.
type lobby struct {
	closeBy  time.Duration // while the Lobby waits only for players who are cut off
	loadBy   time.Duration // while Loading
	recount  bool          // the players' requests, or who is there to make them, have changed
	pausedBy *Member       // the host that paused, if one did
	deserted bool          // the match ended because every player had left

	// For Policy.HoldLimit.
	meter          hold.Meter
	pauseChargedTo time.Duration

	// While Ended.
	outcome      *Outcome // nil once OnEnd has had it
	resultsBy    time.Duration
	rematchAsked bool
}

func (q *Sequencer) inMatch() bool { return q.phase == Running || q.phase == Paused }

// advancePhase makes the changes of phase that no record causes.
func (q *Sequencer) advancePhase() {
	if q.lobby.recount {
		q.recount()
	}
	switch q.phase {
	case Lobby:
		q.advanceLobby()
	case Loading:
		switch q.census().AfterLoading(q.log.Charter().Seats, q.rules.MinPlayers, !q.waitFor(q.lobby.loadBy)) {
		case gate.Start:
			q.start()
		case gate.Reopen:
			q.openLobby(q.match() + 1)
		}
	case Ended:
		if q.lobby.outcome != nil && slices.ContainsFunc(q.members, q.owesResult) && q.waitFor(q.lobby.resultsBy) {
			return
		}
		q.reportOutcome()
		if q.lobby.rematchAsked {
			q.rematch()
		}
	}
}

// advanceLobby closes a lobby that is ready. It waits for those who are cut off, but not for ever.
func (q *Sequencer) advanceLobby() {
	census := q.census()
	if !census.EnoughAreReady(q.rules.MinPlayers) {
		q.lobby.closeBy = 0
		return
	}
	q.lobby.closeBy = cmp.Or(q.lobby.closeBy, q.now+gate.Patience)
	if census.CutOff == 0 || !q.waitFor(q.lobby.closeBy) {
		q.closeLobby()
	}
}

func (q *Sequencer) census() gate.Census {
	c := gate.Census{Attached: q.table.Occupied(), Released: q.table.Released()}
	for _, m := range q.members {
		if m.reading.CutOff {
			c.CutOff |= m.seats
		}
		if m.ready {
			c.Ready |= m.seats
		}
		if m.following() {
			c.Loaded |= m.seats
		}
	}
	return c
}

func (q *Sequencer) setPhase(p Phase) {
	q.phase = p
	q.roomChanged = true
	for _, m := range q.members {
		// A request for the end outlasts a pause. Others are about the phase that is over.
		if m.ballot.Request != wire.VerbEnd || !q.inMatch() {
			m.ballot.Request = wire.NoVerb
		}
	}
	q.wakeSoon()
}

// beginLog starts an empty log under a new charter.
func (q *Sequencer) beginLog(c *wire.Charter, start wire.Turn) {
	q.log = history.NewLog(q.sealer, c, start, q.cfg.MaxLog)
	q.recall = recall{}
	q.gallery = gallery.New(q.base, q.cfg.Policy.SpectatorDelay)
	q.frame.Seed = c.Seed
}

// openLobby clears away the last match, and enters Lobby.
func (q *Sequencer) openLobby(match uint64) {
	q.beginLog(&wire.Charter{Match: match, Rules: q.rules, Eras: []wire.Era{{Epoch: wire.Epoch(q.cfg.Epoch)}}}, 0)
	q.lobby = lobby{}
	q.last = wire.NewRecord(&q.rules)
	q.nextFlags = 0
	q.audit = vote.NewAudit(&q.rules, 0)
	q.round = vote.NewRound(q.cfg.SnapshotInterval, q.cfg.MaxSnapshot)
	q.table.NewMatch()
	q.board.Touch(q.rules.AllSeats())
	for _, m := range q.members {
		m.resetMatch()
	}
	q.setPhase(Lobby)
}

// closeLobby freezes the set-up, and enters Loading.
func (q *Sequencer) closeLobby() {
	c := *q.log.Charter()
	c.Frozen = true
	c.Seed = q.random(history.ForSeed, c.Match)
	c.Seats = q.census().Playable()
	c.Choices = make([][]byte, q.rules.Seats)
	for i := range c.Seats.All() {
		c.Choices[i] = q.board.Profile(i).Choice
	}
	q.load(&c)
}

// load enters Loading.
func (q *Sequencer) load(c *wire.Charter) {
	q.beginLog(c, 0)
	q.lobby.loadBy = q.now + q.cfg.LoadTimeout
	q.setPhase(Loading)
}

// start enters Running with turn 0, in which the seats that have loaded are present.
func (q *Sequencer) start() {
	q.reportStart()
	q.run()
	q.next.Repeat(&q.last)
	census := q.census()
	q.next.Present |= census.Loaded & census.Playable()
	q.commit()
	q.round.Postpone(q.now)
}

func (q *Sequencer) reportStart() {
	if q.cfg.OnStart != nil {
		q.cfg.OnStart(setupOf(q.log.Charter()))
	}
}

// run enters Running, and sets the clock going from the next turn.
func (q *Sequencer) run() {
	q.schedule.Start(q.now, q.log.Next(), q.longestTrip())
	q.lobby.pausedBy = nil
	q.lobby.meter = hold.Meter{}
	q.lobby.pauseChargedTo = q.now
	q.setPhase(Running)
}

// obeyLast enters Ended or Paused if the latest turn says so.
func (q *Sequencer) obeyLast() {
	switch {
	case q.last.Flags.Has(wire.FlagEnd):
		q.end()
	case q.last.Flags.Has(wire.FlagPause):
		q.setPhase(Paused)
	}
}

// end enters Ended, and starts to collect results.
func (q *Sequencer) end() {
	outcome := &Outcome{Setup: setupOf(q.log.Charter()), Ticks: Tick(q.confirmedTicks())}
	for i := range q.rules.Seats {
		outcome.Results = append(outcome.Results, Result{Seat: i})
	}
	q.lobby.outcome = outcome
	q.lobby.resultsBy = q.now + resultTimeout
	q.beginEnding()
	q.setPhase(Ended)
}

// rematch goes from Ended to the next match's Lobby.
func (q *Sequencer) rematch() {
	q.reportOutcome()
	q.openLobby(q.match() + 1)
}

func (q *Sequencer) owesResult(m *Member) bool {
	if m.role == wire.Referee {
		return q.lobby.outcome.Referee == nil
	}
	return m.seats&q.last.Present != 0 && !q.lobby.outcome.Results[m.seats.First()].Reported
}

func (q *Sequencer) receiveResult(m *Member, in *codec.Reader) {
	msg, outcome := wire.ParseResult(in), q.lobby.outcome
	if in.Err() != nil || outcome == nil {
		return
	}
	data := bytes.Clone(msg.Data)
	for i := range m.seats.All() {
		outcome.Results[i] = Result{Seat: i, Reported: true, Checksum: msg.Checksum, Data: data}
	}
	if m.role == wire.Referee {
		outcome.Referee = &Result{Seat: -1, Reported: true, Checksum: msg.Checksum, Data: data}
	}
}

func (q *Sequencer) reportOutcome() {
	if q.lobby.outcome != nil && q.cfg.OnEnd != nil {
		q.cfg.OnEnd(*q.lobby.outcome)
	}
	q.lobby.outcome = nil
}
