package lockstep

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/news"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// listeningTime is how long after a member was last heard it is still sent news. A
// Session pings at least twice a second. For one that has stopped, news would only pile
// up in the connection, ahead of the frames that it needs when it comes back.
const listeningTime = 2 * time.Second

// A ratedLink knows how many bytes a second it can carry, or 0 if it has met no
// limit. *session.Peer is one.
type ratedLink interface {
	Throughput() (available int, accepted uint64)
}

// sendRoom tells m the state of the room.
func (q *Sequencer) sendRoom(m *Member) {
	if m.showing.Active() {
		return
	}
	m.prospect = m.sync.Prospect(q.supplyFor(m))
	m.stream.Send(wire.Room{
		Phase: wire.Phase(q.phase), Turns: q.turnsFor(m), Snapshot: m.prospect,
		Origin: q.originFor(m), Charter: q.log.SealedCharter(),
	})
}

// welcome tells m all about the room.
func (q *Sequencer) welcome(m *Member) {
	room := newsFor{q, m}
	q.sendRoom(m)
	for seat := range q.rules.Seats {
		m.stream.Send(room.Seat(seat))
	}
	if !m.speaksVersion2() {
		return
	}
	m.stream.Send(room.Access())
	for seat, c := range q.connections {
		if c != (wire.Connection{}) {
			m.stream.Send(room.Connection(seat))
		}
	}
	m.news.SpectatorCame()
}

// announce makes news of what has changed.
func (q *Sequencer) announce() {
	q.announceLock()
	if q.roomChanged {
		q.roomChanged = false
		for _, m := range q.members {
			if m.welcomed() {
				q.sendRoom(m)
			}
		}
	}
	for seat := range q.board.Changed().All() {
		if !q.waitFor(q.board.NextAt(seat)) {
			q.announceSeat(seat)
		}
	}
}

func (q *Sequencer) announceSeat(seat int) {
	q.scratch = q.seatNews(seat).Append(q.scratch[:0])
	q.board.Announced(q.now, seat, len(q.scratch))
	for _, m := range q.members {
		if m.welcomed() {
			m.news.TouchSeat(seat)
		}
	}
	q.announceConnection(seat)
}

func (q *Sequencer) seatNews(seat int) wire.SeatNews {
	shown := wire.SeatNews{Seat: seat, Profile: q.board.Profile(seat)}
	shown.Lagging, _ = q.table.Lagging(seat)
	if m := q.holder(seat); m != nil {
		shown.Occupied = true
		shown.Ready = m.ready
		shown.Loaded = m.following()
		shown.Role = m.role
		shown.Name = m.name
	}
	return shown
}

// Observe tells the room the state of m's link; call it a few times a second. Everybody
// sees that in Session.Players, and no match starts with a player who is cut off. A
// spectator who is observed is not dropped for standing still, as in a hidden tab.
func (q *Sequencer) Observe(now time.Time, m *Member, c Connection) {
	q.setTime(now)
	m.observed = true
	if m.reading.Update(q.now, c.toWire()) {
		for seat := range m.seats.All() {
			q.announceConnection(seat)
		}
	}
}

func (q *Sequencer) announceConnection(seat int) {
	c := wire.Connection{CutOff: q.table.Away().Has(seat)}
	if m := q.holder(seat); m != nil {
		c = m.reading.Connection
	}
	if c == q.connections[seat] {
		return
	}
	q.connections[seat] = c
	for _, m := range q.members {
		if m.speaksVersion2() {
			m.news.TouchConnection(seat)
		}
	}
}

// sendNews sends m as much of its news as its link can spare.
func (q *Sequencer) sendNews(m *Member) {
	if m.news.DueAt() == wire.Never || q.now-m.heardAt > listeningTime {
		return
	}
	for m.stream.Retry() {
		msg := m.news.Next(q.now, newsFor{q, m})
		if msg == nil {
			q.wakeAt(m.news.DueAt())
			return
		}
		q.scratch = msg.Append(q.scratch[:0])
		encoded := wire.Envelope{Type: msg.Kind(), Body: q.scratch}
		route := m.newsLink()
		if route.AffordsCopies(len(encoded.Body)) {
			m.stream.Send(encoded)
		} else {
			m.stream.SendBulk(encoded)
		}
		m.news.Sent(q.now, len(encoded.Body), route)
	}
	q.wakeSoon()
}

func (m *Member) newsLink() news.Link {
	l := news.Link{Loss: m.reading.Loss}
	if rated, ok := m.stream.Conn().(ratedLink); ok {
		l.Capacity, _ = rated.Throughput()
	}
	return l
}

// newsFor is the room as one member's news.Queue reads it.
type newsFor struct {
	q *Sequencer
	m *Member
}

func (n newsFor) Access() wire.Access {
	return wire.Access{Role: n.m.role, Locked: n.q.locked()}
}

func (n newsFor) Seat(seat int) wire.SeatNews { return n.q.seatNews(seat) }

func (n newsFor) Connection(seat int) wire.ConnectionNews {
	return wire.ConnectionNews{Seat: seat, Connection: n.q.connections[seat]}
}

func (n newsFor) SpectatorAfter(id uint64) (next wire.SpectatorNews, found bool) {
	for _, m := range n.q.members {
		if m.spectatorID > id && (!found || m.spectatorID < next.ID) {
			next = wire.SpectatorNews{ID: m.spectatorID, Present: true, Name: m.name}
			found = true
		}
	}
	return next, found
}

// listSpectator gives m an id and tells the room, if m is a spectator. The id includes
// the epoch, so that one which a host has kept from before a rebuild names nobody else.
func (q *Sequencer) listSpectator(m *Member) {
	if m.role != wire.Spectator {
		return
	}
	q.spectators++
	m.spectatorID = q.cfg.Epoch.Number<<32 + q.spectators
	for _, other := range q.members {
		if other.speaksVersion2() {
			other.news.SpectatorCame()
		}
	}
}

// unlistSpectator undoes listSpectator.
func (q *Sequencer) unlistSpectator(m *Member) {
	if m.spectatorID == 0 {
		return
	}
	for _, other := range q.members {
		other.news.SpectatorWent(m.spectatorID)
	}
	m.spectatorID = 0
}

func (q *Sequencer) receiveProfile(m *Member, in *codec.Reader) {
	msg := wire.ParseSetProfile(in)
	if in.Err() != nil || !m.seats.Has(msg.Seat) {
		in.Fail()
		return
	}
	q.board.SetProfile(1<<msg.Seat, msg.Profile)
}

func (q *Sequencer) receiveSay(from *Member, in *codec.Reader) {
	say := wire.ParseSay(in)
	if in.Err() != nil || !from.allowance.Spend(q.now, len(say.Data), link.ReceiverBurst) {
		in.Fail()
		return
	}
	line := &wire.Heard{From: from.seats.First(), Name: from.name, Data: bytes.Clone(say.Data)}
	for _, m := range q.members {
		if m.welcomed() && m != from && (say.To == 0 || m.seats&say.To != 0) {
			q.status.ChatShed += m.news.AddChat(line, from.role == wire.Spectator)
		}
	}
}
