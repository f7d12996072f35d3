package relay

import (
	"slices"
	"time"

	"github.com/stepwire/stepwire/relay/internal/proto"
	"github.com/stepwire/stepwire/relay/internal/seating"
)

// The tickets that changes of state cause are held to ticketRate bytes a second, after
// a burst, so that a host who keeps making changes cannot fill the others' links.
const (
	ticketRate  = 256
	ticketBurst = 5 * time.Second
)

// noticeFor returns what the member needs in order to find its place again.
func (r *room) noticeFor(now time.Time, m *seating.Member) proto.Notice {
	state, _ := r.roster.State()
	ticket := proto.Ticket{Room: r.Room, Place: m.Place, State: state, Epoch: r.epoch, Issued: now}
	return proto.Notice{Ticket: ticket.Sign(r.server.opts.TicketKey), Relays: r.server.cluster.view().relays, Waiting: r.public.mayBeWaiting()}
}

// sendNotices sends every connected member a new notice.
func (r *room) sendNotices(now time.Time) {
	for _, c := range r.connections.byMember {
		c.noticeAt = time.Time{}
	}
	r.renewNotices(now)
}

// renewNotices sends a notice to each connected member whose last is out of date.
// One that meets back-pressure is tried again at the next look.
func (r *room) renewNotices(now time.Time) {
	relays := r.server.cluster.view().relays
	_, edition := r.roster.State()
	for _, m := range r.roster.Members() {
		c := r.connections.byMember[m]
		if c == nil {
			continue
		}
		send := c.peer.Send
		if now.Sub(c.noticeAt) < proto.TicketRenewal && slices.Equal(c.relays, relays) {
			if c.edition == edition || !c.mayHearOfState(now) {
				continue
			}
			send = c.peer.SendBulk
		}
		notice := r.noticeFor(now, m)
		if send(proto.NoticeChannel, notice.Encode()) == nil {
			c.noticeAt = now
			c.relays = notice.Relays
			c.edition = edition
			c.ticketsPaidAt = now.Add(max(c.ticketsPaidAt.Sub(now), 0) + time.Duration(len(notice.Ticket))*time.Second/ticketRate)
		}
	}
}

// mayHearOfState reports whether a change of state may cause a ticket now. Notices keep no
// order, so one that was sent before the last had arrived could be overwritten by it.
func (c *connection) mayHearOfState(now time.Time) bool {
	return c.ticketsPaidAt.Sub(now) < ticketBurst && c.peer.Reachable() && c.peer.Unacked(proto.NoticeChannel) == 0
}

// receiveNotice takes in a member's notice, and reports whether it was well formed.
func (r *room) receiveNotice(now time.Time, msg []byte) bool {
	notice, ok := proto.ParsePlayerNotice(msg)
	if !ok {
		return false
	}
	if t := proto.ParseTicket(now, r.server.opts.TicketKey, notice.Ticket); t != nil {
		r.fenceBy(now, t)
	}
	return true
}
