package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// sendRoom tells m the state of the room.
func (q *Sequencer) sendRoom(m *Member) {
	m.prospect = m.sync.Prospect(q.supply())
	m.stream.Send(wire.Room{
		Phase: wire.Phase(q.phase), Turns: q.log.Next(), Snapshot: m.prospect,
		Origin: q.schedule.Origin(), Charter: q.log.SealedCharter(),
	})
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
	written := &wire.Envelope{Type: wire.KindSeat, Body: q.scratch} // once, for all of them
	for _, m := range q.members {
		if m.welcomed() {
			m.stream.Send(written)
		}
	}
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
