package relay

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
)

// A ticket can bring its room back on a relay that knows no better, so it is
// short-lived, and renewed for as long as its holder is connected.
const (
	ticketLifetime = time.Hour
	ticketRenewal  = ticketLifetime / 3
)

// A ticket is an auth.Ticket in this package's types.
type ticket struct {
	identity
	place
	epoch lockstep.Epoch
}

// readTicket returns nil for a ticket that is absent, damaged or expired.
func (s *Server) readTicket(now time.Time, text string) *ticket {
	signed, err := s.opts.TicketKey.Verify(text, now)
	if err != nil {
		return nil
	}
	t := &ticket{
		identity: identity{name: signed.Room, id: signed.RoomID, game: signed.Game},
		place:    place{ID: signed.Member, Player: signed.Player, Subject: signed.Subject, Seats: lockstep.Seats(signed.Seats...)},
		epoch:    lockstep.Epoch{Number: signed.Epoch, Relay: signed.Relay},
	}
	if json.Unmarshal(signed.Rules, &t.rules) != nil || t.Role.UnmarshalText([]byte(signed.Role)) != nil {
		return nil
	}
	return t
}

// noticeFor returns what the member needs in order to find its place again.
func (r *room) noticeFor(now time.Time, m *member) notice {
	// Only malformed JSON in Rules could make signing fail.
	text, _ := r.server.opts.TicketKey.Sign(auth.Ticket{
		Room: r.name, RoomID: r.id, Rules: encode(r.rules), Game: r.game, Epoch: r.epoch.Number, Relay: r.epoch.Relay,
		Member: m.ID, Player: m.Player, Subject: m.Subject, Seats: slices.Collect(m.Seats.All()), Role: m.Role.String(),
		Expires: now.Add(ticketLifetime).UTC().Truncate(time.Second),
	})
	return notice{Ticket: text, Relays: r.server.cluster.view().relays}
}

// refresh sends a connected member a notice if its last one is out of date.
func (r *room) refresh(now time.Time, m *member) {
	if now.Sub(m.ticketAt) < ticketRenewal && slices.Equal(m.relays, r.server.cluster.view().relays) {
		return
	}
	if n := r.noticeFor(now, m); m.peer.Send(noticeChannel, encode(n)) == nil {
		m.ticketAt, m.relays = now, n.Relays
	}
}

// noticed handles a member's notice.
func (r *room) noticed(now time.Time, msg []byte) {
	var n notice
	if len(msg) > 2*maxTicket || json.Unmarshal(msg, &n) != nil {
		r.ignored++
	} else if t := r.server.readTicket(now, n.Ticket); t != nil {
		r.heed(now, t)
	}
}

// heed stops this epoch if the ticket is of a later one.
func (r *room) heed(now time.Time, t *ticket) {
	if t.id == r.id && r.epoch.Compare(t.epoch) < 0 {
		r.surrender(now, "a later epoch has the room")
	}
}
