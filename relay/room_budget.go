package relay

import (
	"net/netip"
	"time"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay/internal/admission"
	"github.com/stepwire/stepwire/relay/internal/budget"
	"github.com/stepwire/stepwire/relay/internal/seating"
	"github.com/stepwire/stepwire/session"
)

const (
	// meterInterval is how stale the charges of a room that has traffic may be.
	meterInterval = 100 * time.Millisecond
	// About what a room, a place in it and a connection take, whatever they do.
	roomOverhead       = 24 << 10
	placeOverhead      = 1 << 10
	connectionOverhead = 56 << 10
	// A connection that has left its room is no longer charged, so it may wait for its
	// last messages to arrive only if they are less than this.
	lingerBytes = 128 << 10
)

// A roomAccount is a room's charges, apart from its connections'. The room's lock guards it.
type roomAccount struct {
	*budget.Room
	snapshots, frames, other *budget.Charge
	meterAt                  time.Time
}

func newRoomAccount(b *budget.Budget, opener netip.Addr) roomAccount {
	r := b.NewRoom()
	a := roomAccount{
		Room: r, snapshots: r.Charge(budget.Snapshots, opener), frames: r.Charge(budget.Match, opener), other: r.Charge(budget.Match, opener),
	}
	a.other.Set(roomOverhead)
	return a
}

// mayHoldSnapshots answers the Sequencer. What a refusal frees is measured at once, so
// that rooms which are uploading at the same time do not all give up.
func (a *roomAccount) mayHoldSnapshots(bytes int) bool {
	allowed := a.snapshots.Request(bytes)
	if !allowed {
		a.meterAt = time.Time{}
	}
	return allowed
}

func (a *roomAccount) close() {
	a.snapshots.Close()
	a.frames.Close()
	a.other.Close()
}

// checkCapacity refuses an applicant whom seating would admit, if the relay is too full.
func (r *room) checkCapacity(a *seating.Applicant, d seating.Decision) error {
	var entry admission.Entry
	switch {
	case d.Verdict == seating.Return && r.connections.byMember[d.Member] != nil:
		return nil // one connection takes the place of another
	case d.Verdict != seating.Enrol:
		entry = admission.Return
	case d.Place.Seats == 0 || r.sequencer.Status().Phase > lockstep.Lobby:
		entry = admission.Latecomer
	default:
		entry = admission.Player
	}
	return r.server.capacity.check(entry, a.Addr, r.account.Share())
}

// charge starts to count a new connection.
func (r *room) charge(c *connection, from netip.Addr) {
	c.charge = r.account.Charge(budget.Connection, from)
	c.charge.Set(connectionOverhead)
	r.server.capacity.strain.AddMembers(1)
}

// discharge stops counting a connection that is closing, or has ended.
func (r *room) discharge(c *connection) {
	if c.peer.Stats().QueuedBytes > lingerBytes {
		c.peer.DisconnectNow(session.ErrClosed, "")
	}
	c.charge.Close()
	r.server.capacity.strain.AddMembers(-1)
}

// meter brings the room's charges up to date, if it is time to.
func (r *room) meter(now time.Time) {
	if now.Before(r.account.meterAt) {
		return
	}
	r.account.meterAt = now.Add(meterInterval)
	if alarming := r.measure(); alarming {
		r.server.capacity.alarm()
	}
}

func (r *room) measure() (alarming bool) {
	set := func(c *budget.Charge, bytes int) {
		c.Set(bytes)
		alarming = alarming || c.Alarming()
	}
	memory := r.sequencer.Memory()
	set(r.account.snapshots, memory.Snapshots)
	set(r.account.frames, memory.Frames+r.match.backlogBytes())
	set(r.account.other, roomOverhead+memory.Other+len(r.roster.Members())*placeOverhead)
	for _, c := range r.connections.byPeer {
		set(c.charge, connectionOverhead+c.peer.Memory()+c.attached.Memory())
	}
	return alarming
}

// A holding is a charge that could be shed.
type holding struct {
	room       *room
	charge     *budget.Charge
	bytes      int64       // as last seen under the room's lock
	connection *connection // or nil
}

func (r *room) appendHoldings(dst []holding) []holding {
	if !r.life.running() {
		return dst
	}
	r.measure()
	for _, charge := range [...]*budget.Charge{r.account.snapshots, r.account.frames, r.account.other} {
		dst = append(dst, holding{room: r, charge: charge, bytes: charge.Bytes()})
	}
	for _, m := range r.roster.Members() {
		if c := r.connections.byMember[m]; c != nil {
			dst = append(dst, holding{room: r, charge: c.charge, bytes: c.charge.Bytes(), connection: c})
		}
	}
	return dst
}

// free gives up one of the room's holdings. Only the last case ends the match.
func (r *room) free(now time.Time, h holding) {
	r.server.totals.add(func(s *Stats) { s.MemoryShed += uint64(h.bytes) })
	switch {
	case h.connection != nil:
		r.log.Warn("member dropped for want of memory", "player", h.connection.member.Player, "bytes", h.bytes)
		h.connection.peer.DisconnectNow(ErrDropped, "the relay has no memory for all that waits on this connection")
		r.detach(now, h.connection)
	case h.charge == r.account.snapshots:
		r.log.Warn("snapshots dropped for want of memory", "bytes", h.bytes)
		r.sequencer.DropSnapshots()
	case h.charge == r.account.frames:
		r.log.Warn("older frames dropped for want of memory", "bytes", h.bytes)
		r.sequencer.TrimLog()
		r.match.shedBacklog()
	default:
		r.close(now, ErrRoomClosed, "the relay has no memory for all that this room holds")
		return
	}
	r.measure()
}

// releaseMemory frees what a room that has closed still holds. Its connections keep the
// room itself alive for a few seconds more.
func (r *room) releaseMemory() {
	r.sequencer.DropSnapshots()
	r.sequencer.TrimLog()
}
