package lockstep

import (
	"bytes"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// framesMessageBytes keeps a run of records within one datagram.
	framesMessageBytes = 1000
	// pongPatience is how many ticks a pong waits for a frame to ride with.
	pongPatience = 2
	// spectatorPatience is how long a spectator may stop taking frames.
	spectatorPatience = 30 * time.Second
)

// A forwarder passes on inputs whose turn is not confirmed yet, so that players
// predict better. Players guess that an input stays the same, so only a change
// is news.
type forwarder struct {
	changed   [MaxSeats]int64 // one more than the latest turn in which each seat's input changed
	news      SeatSet         // changes that have not been sent
	newsAt    time.Duration
	sentAt    time.Duration
	confirmed bool // frames leave in this Advance, so inputs can ride along

	// What this Advance sends.
	sending SeatSet
	seats   SeatSet
	fields  []byte
	spans   [MaxSeats][2]int // of each seat's field
}

// noteInput looks at an input that has just arrived.
func (q *Sequencer) noteInput(i int, turn int64, input []byte) {
	before, known := q.seats[i].inputs.Get(turn - 1)
	if turn == q.log.next() {
		before, known = q.last.input(i), !q.last.forced.Has(i)
	}
	if known && bytes.Equal(before, input) {
		return
	}
	f := &q.forward
	if f.news == 0 {
		f.newsAt = q.now
	}
	f.news |= 1 << i
	f.changed[i] = max(f.changed[i], turn+1)
}

// prepareForward decides which inputs go out in this Advance, and encodes them.
// A duel's go at once. A bigger room's ride with frames, or else wait a little
// for each other and go at most once a tick, so that the packet rate does not
// grow with the room.
func (q *Sequencer) prepareForward() {
	f, next := &q.forward, q.log.next()
	ride := f.confirmed
	f.sending, f.confirmed = 0, false
	for i := range f.news.All() {
		if f.changed[i] <= next {
			f.news &^= 1 << i
		}
	}
	if f.news == 0 {
		return
	}
	if tick := q.base.duration(1); !ride && q.last.present.Len() > 2 {
		if !q.reached(max(f.newsAt+tick/4, f.sentAt+tick)) {
			return
		}
		f.sentAt = q.now
	}
	f.sending, f.news, f.seats, f.fields = f.news, 0, 0, f.fields[:0]
	for i := range q.seats {
		if log := q.seats[i].inputs; f.changed[i] > next && log.End() > next {
			start := len(f.fields)
			f.fields, _ = codec.AppendBundle(append(f.fields, byte(i)), log, log.Tail(next, maxBundleBytes), maxBundleBytes)
			f.spans[i] = [2]int{start, len(f.fields)}
			f.seats |= 1 << i
		}
	}
}

// sendInputs sends m the forwarded inputs, and its pong if there is a packet to
// ride in or it has waited long enough.
func (q *Sequencer) sendInputs(m *Member, ride bool) {
	f := &q.forward
	forward := f.sending&^m.seats() != 0 && m.following && m.seats() != 0
	answer := m.pongDue && (ride || forward || q.phase != Running || !m.following ||
		q.reached(m.pong.arrived+q.base.duration(pongPatience)))
	if !forward && !answer {
		return
	}
	send := func(msg []byte) { sendUnreliable(m.stream.link, msg) }
	q.packer.start(q.label())
	if answer {
		m.pongDue = false
		m.pong.held, m.pong.origin = q.now-m.pong.arrived, q.timing.origin+q.standstill()
		m.pong.inputs = q.log.next() + inputTurns
		for i := range m.seats().All() {
			m.pong.inputs = min(m.pong.inputs, q.seats[i].inputs.Next())
		}
		q.scratch = m.pong.encode(q.scratch[:0])
		q.packer.add(q.scratch, send)
	}
	if forward {
		for i := range (f.seats &^ m.seats()).All() {
			q.packer.add(f.fields[f.spans[i][0]:f.spans[i][1]], send)
		}
	}
	q.packer.finish(send)
}

func (q *Sequencer) receivePing(m *Member, p ping) {
	m.pong, m.pongDue = pong{stamp: p.stamp, arrived: q.now}, true
	if used := min(p.used, m.cursor); m.following && p.follows == m.follows && used > m.used {
		m.used, m.progress = used, q.now
	}
}

func (q *Sequencer) receiveFollow(m *Member, in *codec.Reader) {
	m.follows++
	f := readFollow(in)
	if in.Err() != nil || q.phase == Lobby || !f.stateless && f.from > q.log.next() {
		in.Fail()
		return
	}
	// Each follow can cost a window of frames or a snapshot.
	if m.following && !m.chatter.spend(q.now, maxMessage, 4*sayBurst) {
		q.drop(m, ErrProtocol)
		return
	}
	if m.delivered != 0 && f.from >= m.delivered {
		m.astray, m.checksums = m.astray && (m.owed != 0 || m.haltAt != 0), checksumQueue{}
	}
	m.follow, m.following, m.delivered = f, true, 0
	m.cursor, m.used, m.progress = f.from, f.from, q.now
	if f.snapshot != 0 || f.stateless {
		q.owe(m, max(min(f.snapshot, q.log.next()), 1))
	}
	q.seatsChanged |= m.seats()
}

// sendFrames sends m the frames that it lacks and has room for, and reports
// whether there were any.
func (q *Sequencer) sendFrames(m *Member) (sent bool) {
	if m.cursor < q.log.start && !m.stateless {
		m.stateless = true
		q.owe(m, q.log.start)
	}
	if m.stateless {
		return false
	}
	for end := min(q.log.next(), m.used+aheadTurns); m.cursor < end; sent = true {
		to := q.log.fit(m.cursor, end, framesMessageBytes)
		q.scratch = append(codec.AppendInt(q.label().encode(q.scratch[:0]), m.cursor), q.log.span(m.cursor, to)...)
		if m.stream.link.Send(channelFrames, q.scratch) != nil {
			q.soon()
			break
		}
		m.cursor = to
	}
	return sent
}

// checkAcks drops a spectator that has stopped taking frames. A player keeps
// its seat for as long as its connection lasts.
func (q *Sequencer) checkAcks(m *Member) {
	switch {
	case m.gone || m.attachment.Role != Spectator:
	case m.used == q.log.next() || m.owed != 0 || m.upload.active():
		m.progress = q.now
	case q.reached(m.progress + spectatorPatience):
		q.drop(m, ErrTooSlow)
	}
}
