package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

func (q *Sequencer) roomNews() wire.Room {
	return wire.Room{
		Phase: wire.Phase(q.phase), Turns: q.log.Next(), Snapshot: q.log.Snapshot().Turn,
		Origin: q.schedule.Origin(), Charter: q.log.SealedCharter(),
	}
}

func (q *Sequencer) seatNews(seat int) wire.SeatNews {
	news := wire.SeatNews{Seat: seat, Profile: q.board.Profile(seat)}
	news.Lagging, _ = q.table.Lagging(seat)
	if m := q.holder(seat); m != nil {
		news.Occupied = true
		news.Ready = m.ready
		news.Loaded = m.following()
		news.Role = m.role
		news.Name = m.name
	}
	return news
}

// announce tells everybody what has changed.
func (q *Sequencer) announce() {
	if q.roomChanged {
		q.roomChanged = false
		q.broadcast(q.roomNews())
	}
	for seat := range q.board.Changed().All() {
		if !q.waitFor(q.board.NextAt(seat)) {
			size := q.broadcast(q.seatNews(seat))
			q.board.Announced(q.now, seat, size)
		}
	}
}

// broadcast sends news to every member that has been welcomed, and returns its size.
func (q *Sequencer) broadcast(news wire.Message) (size int) {
	q.scratch = news.Append(q.scratch[:0])
	written := &wire.Envelope{Type: news.Kind(), Body: q.scratch}
	for _, m := range q.members {
		if m.welcomed() {
			m.stream.Send(written)
		}
	}
	return len(q.scratch)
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
	heard := &wire.Heard{From: from.seats.First(), Name: from.name, Data: say.Data}
	for _, m := range q.members {
		if m.welcomed() && m != from && (say.To == 0 || m.seats&say.To != 0) {
			m.stream.Send(heard)
		}
	}
}
