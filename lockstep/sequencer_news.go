package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// welcome ends m's handshake with the whole state of the room.
func (q *Sequencer) welcome(m *Member) {
	m.welcomed = true
	m.stream.send(q.view().encode(m.stream.begin(kindRoom)))
	for i := range q.seats {
		m.stream.send(q.appendSeat(m.stream.begin(kindSeat), i))
	}
}

func (q *Sequencer) view() roomView {
	return roomView{q.phase, q.log.next(), q.snapshots.latest.turn, q.timing.origin, q.sealedCharter}
}

func (q *Sequencer) appendSeat(dst []byte, i int) []byte {
	s := &q.seats[i]
	info := SeatInfo{Lagging: s.lagging, Choice: s.choice, Values: s.values}
	if m := s.member; m != nil {
		info.Occupied, info.Ready, info.Loaded = true, m.ready, m.following
		info.Name, info.Role = m.attachment.Name, m.attachment.Role
	}
	return info.encode(append(dst, byte(i)))
}

// announce tells everybody what has changed. A seat's news is spaced by its
// size, so that one player cannot fill the others' links.
func (q *Sequencer) announce() {
	if q.roomChanged {
		q.roomChanged = false
		q.broadcast(kindRoom, q.view().encode(q.scratch[:0]))
	}
	for i := range q.seatsChanged.All() {
		if s := &q.seats[i]; q.reached(s.announceAt) {
			q.seatsChanged &^= 1 << i
			q.scratch = q.appendSeat(q.scratch[:0], i)
			s.announceAt = q.now + time.Duration(len(q.scratch)+sayOverhead)*time.Second/sayRate
			q.broadcast(kindSeat, q.scratch)
		}
	}
}

func (q *Sequencer) broadcast(k kind, body []byte) {
	for _, m := range q.members {
		if m.welcomed {
			m.stream.post(k, body)
		}
	}
}

func (q *Sequencer) receiveProfile(m *Member, in *codec.Reader) {
	i, p := int(in.Byte()), readProfile(in)
	if in.Err() != nil || !m.seats().Has(i) {
		in.Fail()
		return
	}
	q.seats[i].profile = p
	q.seatsChanged |= 1 << i
}

func (q *Sequencer) receiveSay(from *Member, in *codec.Reader) {
	to, data := SeatSet(in.Uvarint()), in.Bytes(maxMessage)
	// The burst is larger than a Session's own, since an outage bunches messages.
	if in.Err() != nil || !from.chatter.spend(q.now, len(data), 4*sayBurst) {
		in.Fail()
		return
	}
	body := codec.AppendInt(q.scratch[:0], from.seats().First()+1)
	q.scratch = codec.AppendBytes(codec.AppendBytes(body, []byte(from.attachment.Name)), data)
	for _, m := range q.members {
		if m.welcomed && m != from && (to == 0 || m.seats()&to != 0) {
			m.stream.post(kindHeard, q.scratch)
		}
	}
}
