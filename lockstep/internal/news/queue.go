// Package news holds what one member has yet to hear from outside the simulation,
// and lets it out no faster than that member's link can spare. News of a state, such
// as a seat's, is merged while it waits. Chat is shed. So whatever the others send,
// a member's frames get through and its queue stays bounded.
//
// Nothing is safe for concurrent use.
package news

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A Room supplies each piece of news as it stands when it is sent.
type Room interface {
	Access() wire.Access
	Seat(seat int) wire.SeatNews
	Connection(seat int) wire.ConnectionNews
	// SpectatorAfter returns the spectator with the least id above id, if there is one.
	SpectatorAfter(id uint64) (wire.SpectatorNews, bool)
}

// A topic is a kind of news. Topics take turns, so that none starves another.
type topic uint8

const (
	access topic = iota
	seats
	connections
	spectators
	playersChat
	spectatorsChat
	topics
)

// A Queue is one member's news, on one stream. The zero value is empty.
type Queue struct {
	waiting uint8 // a bit for each topic that may have news
	turn    topic

	seats, connections rota
	toldUpTo           uint64   // the member knows of the spectators with ids up to this
	departed           []uint64 // those among them who have gone
	players            fairChat
	watchers           chat

	link    share  // for all news
	gallery bucket // for spectators' chat
}

// TouchAccess notes that the member's role or the room's lock has changed.
func (q *Queue) TouchAccess() { q.touch(access) }

// TouchSeat notes that a seat has changed.
func (q *Queue) TouchSeat(seat int) {
	q.seats.owed |= 1 << seat
	q.touch(seats)
}

// TouchConnection notes that a seat's link has changed.
func (q *Queue) TouchConnection(seat int) {
	q.connections.owed |= 1 << seat
	q.touch(connections)
}

// SpectatorCame notes that the room has spectators whom the member has not heard of.
func (q *Queue) SpectatorCame() { q.touch(spectators) }

// SpectatorWent notes that one has gone, which is news only if the member knew of it.
func (q *Queue) SpectatorWent(id uint64) {
	if id <= q.toldUpTo {
		q.departed = append(q.departed, id)
		q.touch(spectators)
	}
}

// AddChat queues a line, which other queues may share, and returns how many older
// lines it has pushed out. Spectators' lines never push out anybody else's.
func (q *Queue) AddChat(line *wire.Heard, fromSpectator bool) (shed int) {
	if fromSpectator {
		q.touch(spectatorsChat)
		q.watchers.push(line)
		return q.watchers.trim(maxSpectatorsChat)
	}
	q.touch(playersChat)
	return q.players.push(line)
}

// Memory returns about how many bytes the queue holds, not counting the lines that it shares.
func (q *Queue) Memory() int {
	return 8 * (cap(q.players.rationed.lines) + cap(q.players.excess.lines) + cap(q.watchers.lines) + cap(q.departed))
}

// ChatBytes returns the size of the lines that wait.
func (q *Queue) ChatBytes() int { return q.players.bytes() + q.watchers.bytes }

func (q *Queue) touch(t topic) { q.waiting |= 1 << t }

// DueAt returns when Next may have something, or Never.
func (q *Queue) DueAt() time.Duration {
	switch q.waiting {
	case 0:
		return wire.Never
	case 1 << spectatorsChat:
		return max(q.link.openAt(), q.gallery.openAt())
	}
	return q.link.openAt()
}

// Next removes and returns the news to send now, or nil. Call Sent for each.
func (q *Queue) Next(now time.Duration, room Room) wire.Message {
	for q.DueAt() <= now {
		q.turn = (q.turn + 1) % topics
		if q.waiting&(1<<q.turn) == 0 || q.turn == spectatorsChat && now < q.gallery.openAt() {
			continue
		}
		if msg := q.take(now, room); msg != nil {
			return msg
		}
		q.waiting &^= 1 << q.turn
	}
	return nil
}

// take returns the next news of the topic whose turn it is, or nil if it has none.
func (q *Queue) take(now time.Duration, room Room) wire.Message {
	switch {
	case q.turn == access:
		q.waiting &^= 1 << access
		return room.Access()
	case q.turn == seats && q.seats.owed != 0:
		return room.Seat(q.seats.take())
	case q.turn == connections && q.connections.owed != 0:
		return room.Connection(q.connections.take())
	case q.turn == spectators:
		return q.takeSpectator(room)
	case q.turn == playersChat && q.players.bytes() > 0:
		return q.players.pop()
	case q.turn == spectatorsChat && len(q.watchers.lines) > 0:
		line := q.watchers.pop()
		q.gallery.spend(now, sizeOf(line), galleryRate)
		return line
	}
	return nil
}

func (q *Queue) takeSpectator(room Room) wire.Message {
	if last := len(q.departed) - 1; last >= 0 {
		gone := wire.SpectatorNews{ID: q.departed[last]}
		q.departed = q.departed[:last]
		return gone
	}
	next, ok := room.SpectatorAfter(q.toldUpTo)
	if !ok {
		return nil
	}
	q.toldUpTo = next.ID
	return next
}

// Sent charges a message of that size to the member's link.
func (q *Queue) Sent(now time.Duration, size int, link Link) {
	q.link.spend(now, size+overhead, link)
}

// A rota hands out the seats that are owed in rising order, and then starts again,
// so that a seat which is always changing does not hide those above it.
type rota struct {
	owed wire.Seats
	next int
}

func (r *rota) take() int {
	seat := (r.owed >> r.next << r.next).First()
	if seat < 0 {
		seat = r.owed.First()
	}
	r.owed &^= 1 << seat
	r.next = seat + 1
	return seat
}
