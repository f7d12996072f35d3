package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/hold"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// receiveRequest carries out a host's request at once, and takes a player's as a
// vote. Any one player may resume, unless a host has paused.
func (q *Sequencer) receiveRequest(m *Member, in *codec.Reader) {
	switch request := wire.ParseRequest(in); {
	case in.Err() != nil || !m.role.May(request.Verb):
		in.Fail()
	case request.Verb == wire.VerbPause && q.mayPauseAlone(m):
		if q.phase == Running {
			q.lobby.pausedBy = m
			q.lobby.pauseChargedTo = q.now - hold.PauseCost
		}
		q.carryOut(request)
	case request.Verb != wire.VerbPause && m.role.GivesOrders():
		q.carryOut(request)
	case request.Verb == wire.VerbResume && !q.pausedByHost():
		q.carryOut(request)
	default:
		m.ballot.Request = request.Verb
		q.lobby.recount = true
	}
}

// pausedByHost reports whether a host who is still there has paused the match.
func (q *Sequencer) pausedByHost() bool {
	m := q.lobby.pausedBy
	return m != nil && !m.gone() && m.role.GivesOrders()
}

// recount carries out what all the players ask, and ends a match that has none left.
func (q *Sequencer) recount() {
	agreed, recountAt := vote.CountRequests(q.now, q.phase == Running, q.voters())
	q.lobby.recount = recountAt != wire.Never
	q.wakeAt(recountAt)
	if agreed != wire.VerbResume || !q.pausedByHost() {
		q.carryOut(wire.Request{Verb: agreed})
	}
	if q.inMatch() && q.table.Deserted() {
		q.confirmLastCommands()
		q.nextFlags |= wire.FlagEnd
		q.lobby.deserted = true
	}
}

// carryOut does what is asked, if the phase allows it.
func (q *Sequencer) carryOut(r wire.Request) {
	switch {
	case r.Verb == wire.VerbKick && r.Seat < q.rules.Seats:
		q.kick(r.Seat)
	case r.Verb == wire.VerbStart && q.phase == Lobby && q.census().Playable() != 0:
		q.closeLobby()
	case r.Verb == wire.VerbPause && q.phase == Running:
		q.nextFlags |= wire.FlagPause
		q.notePause()
	case r.Verb == wire.VerbResume && q.phase == Paused:
		q.run()
	case r.Verb == wire.VerbEnd && q.inMatch():
		q.nextFlags |= wire.FlagEnd
	case r.Verb == wire.VerbRematch && q.phase == Ended:
		q.lobby.rematchAsked = true
	}
}
