package relay

import (
	"time"

	"github.com/stepwire/stepwire/relay/internal/opening"
	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

// A roomLife is where one epoch of a room stands. It only ever moves down this
// list, and the last three states are final.
type roomLife uint8

const (
	// roomWaiting has yet to be reached by the login that opened it, and so stays
	// open although it is empty.
	roomWaiting roomLife = iota
	// roomOpen closes when its last place ends.
	roomOpen
	// roomResumed is open, and a player has come back to it from an earlier epoch.
	// Its match therefore never gives way to another room of its name.
	roomResumed

	// roomClosed is over, unless a sleeper comes back. Its match is reported, and the
	// store is told.
	roomClosed
	// roomHandedOver goes on in a later epoch, which its players look for.
	roomHandedOver
	// roomAbandoned was a lobby whose name the store had given to another room.
	// Its players join that one as newcomers.
	roomAbandoned
)

func (l roomLife) running() bool { return l < roomClosed }

// stopWaiting leads from roomWaiting to roomOpen.
func (l *roomLife) stopWaiting() {
	if *l == roomWaiting {
		*l = roomOpen
	}
}

// resume leads from roomOpen to roomResumed.
func (l *roomLife) resume() {
	if *l == roomOpen {
		*l = roomResumed
	}
}

// close leads to roomClosed. With a store, the room keeps its name until the
// store knows, so that no relay takes it for lost and brings it back.
func (r *room) close(now time.Time, code session.Code, reason string) {
	if !r.life.running() {
		return
	}
	r.stop(now, roomClosed, code, reason)
	r.sequencer.Close()
	r.releaseMemory()
	r.noteClosing()
	if r.rebuilt() || len(r.sleepers.Sleepers) > 0 {
		r.server.planner.Closed(r.ID, r.sleepers.Reopening)
	}
	if r.server.cluster == nil {
		r.server.rooms.remove(r)
	}
}

// handOver leads to roomHandedOver. A room that has stopped already only gives up
// its name.
func (r *room) handOver(now time.Time, reason string) {
	if r.life.running() {
		r.server.totals.add(func(s *Stats) { s.RoomsLost++ })
		r.stop(now, roomHandedOver, proto.ErrMoved, reason)
	}
	r.server.rooms.remove(r)
}

// shutDown is handOver for a relay that is stopping. A match that has ended is
// reported first, with the results that are in: its players may never come back
// to let another epoch report it.
func (r *room) shutDown(now time.Time) {
	owesOutcome := r.life.running() && r.awaitsResults()
	r.handOver(now, "the relay is stopping")
	if owesOutcome {
		r.sequencer.Close()
	}
}

// abandon leads to roomAbandoned.
func (r *room) abandon(now time.Time) {
	r.stop(now, roomAbandoned, proto.ErrStartOver, "another relay has opened a room of this name")
	r.server.rooms.remove(r)
}

// stop enters a final state, and ends every connection with the code and reason.
func (r *room) stop(now time.Time, final roomLife, code session.Code, reason string) {
	r.life = final
	r.public.withdraw()
	r.log.Info("room stopped", "reason", reason)
	r.count(now)
	for _, m := range r.roster.Members() {
		if c := r.connections.byMember[m]; c != nil {
			c.peer.Disconnect(code, reason)
			r.forget(now, c)
		}
	}
	r.match.stopRecording()
	r.account.close()
}

// The events below, with those in room.go and shutdown.go, are all that stop a room.

// fenceBy hands the room over if the ticket is from a later epoch of it.
func (r *room) fenceBy(now time.Time, t *proto.Ticket) {
	if t.Room.ID == r.ID && r.epoch.Compare(t.Epoch) < 0 {
		r.handOver(now, "a later epoch has the room")
	}
}

// giveWayTo stops the room if the applicant's ticket shows that it should not be
// running. One that is being rebuilt first finds out whether it has a match.
func (r *room) giveWayTo(now time.Time, a *seating.Applicant) {
	r.fenceBy(now, a.Ticket)
	if r.life.running() && r.contestedBy(now, a) && !r.sequencer.Status().Rebuilding {
		r.server.planner.Displace(r.epoch)
		r.close(now, proto.ErrStartOver, "the room that had this name before the relay restarted is back")
	}
}

func (r *room) contestedBy(now time.Time, a *seating.Applicant) bool {
	return r.server.planner.Contests(now, a, opening.Occupant{
		ID: r.ID, Source: r.source, Earlier: r.earlier, Opened: r.opened,
		Started: r.match.hasStarted(), Resumed: r.life == roomResumed,
	})
}

// fencedByStore acts on the store's refusal of an update. head is the one that
// the store has instead, if it could be read.
func (r *room) fencedByStore(now time.Time, head *proto.Head) {
	// Another room can take the name while the store does not know this one.
	otherRoom := head != nil && head.RoomID != r.ID
	if otherRoom && r.life.running() {
		if !r.match.hasStarted() {
			r.abandon(now)
			return
		}
		if r.connections.anyReachable() {
			return // the match has nowhere else to go, so it is played out here
		}
	}
	r.handOver(now, "another relay has taken the room over")
}
