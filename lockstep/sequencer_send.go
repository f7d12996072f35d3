package lockstep

import (
	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// framesBytes keeps a run of records within one datagram.
	framesBytes = 1000
	// pongPatience is how many ticks a pong waits to share a packet with a frame.
	pongPatience = 2
)

// serve sends m whatever it is owed, or drops it.
func (q *Sequencer) serve(m *Member) {
	if m.mustGreetAgain() {
		q.beginHandshake(m, m.stream.Conn())
	}
	if !m.welcomed() {
		q.advanceHandshake(m)
	} else if m.sync.Deciding() && m.prospect != m.sync.Prospect(q.supplyFor(m)) {
		q.sendRoom(m)
	}
	q.sendNews(m)
	if !m.stream.Retry() {
		q.wakeSoon()
	}
	switch {
	case m.stream.Overflowed():
		q.drop(m, wire.CauseTooSlow)
	case !q.waitFor(m.sync.DropAt()):
		q.drop(m, wire.CauseDesync)
	case m.showing.Active():
		q.showEnding(m)
		q.sendInputs(m, false)
	case m.following():
		sentFrames := q.sendFrames(m)
		q.sendInputs(m, sentFrames)
		q.sendSnapshot(m)
		if m.role == wire.Spectator && !m.gone() {
			q.watchSpectator(m)
		}
	case m.welcomed():
		q.sendInputs(m, false)
	}
}

func (q *Sequencer) advanceHandshake(m *Member) {
	switch {
	case m.handshake == link.Greeting:
		greeting := wire.Greeting{
			Version: wire.Version, Epoch: wire.Epoch(q.cfg.Epoch), Seats: m.seats, Role: m.role, Rebuilding: q.rebuild != nil,
		}
		if m.stream.SendUnordered(greeting) {
			m.handshake.Greet()
			m.greetedAs = m.role
		} else {
			q.wakeSoon()
		}
	case m.handshake.AwaitsWelcome() && q.rebuild == nil:
		m.handshake.Welcome()
		q.welcome(m)
	}
}

// sendFrames sends m the frames that it lacks and has room for, and reports
// whether there were any.
func (q *Sequencer) sendFrames(m *Member) (sent bool) {
	if m.sync.State().IsStateless() {
		return false
	}
	from, to := m.feed.Unsent(q.turnsFor(m))
	if from < q.log.Start() {
		q.fellBehindLog(m, from)
		return false
	}
	for from < to {
		if m.stream.Unacked(wire.ChannelFrames) >= catchup.Window(len(q.members)) {
			q.wakeSoon()
			break
		}
		run, end := q.log.Run(from, to, framesBytes)
		q.scratch = wire.Frames{Label: q.label(), Run: run}.Append(q.scratch[:0])
		if m.stream.Conn().Send(wire.ChannelFrames, q.scratch) != nil {
			q.wakeSoon()
			break
		}
		m.feed.Sent(end)
		from = end
		sent = true
	}
	return sent
}

// sendInputs sends m the forwarded inputs, and its pong if there is a packet to
// share or it has waited long enough.
func (q *Sequencer) sendInputs(m *Member, sentFrames bool) {
	forwarder := &q.table.Forwarder
	forward := forwarder.HasNews(m.seats) && m.seats != 0 && m.following()
	answer := m.pongDue
	if answer && !sentFrames && !forward && q.phase == Running && m.following() {
		answer = !q.waitFor(m.pong.Arrived + q.base.Duration(pongPatience))
	}
	if !forward && !answer {
		return
	}
	q.packer.Start(q.label())
	if answer {
		m.pongDue = false
		m.pong.Held = q.now - m.pong.Arrived
		m.pong.Origin = q.originFor(m) + q.standstill()
		m.pong.Needed = q.table.Needed(m.seats)
		q.scratch = m.pong.Append(q.scratch[:0])
		if m.standing.rivalDue {
			m.standing.rivalDue = false
			q.scratch = m.standing.rival.Append(q.scratch)
		}
		q.packer.Add(q.scratch, m.stream.SendInputs)
	}
	if forward {
		for i := range (forwarder.Seats() &^ m.seats).All() {
			q.packer.Add(forwarder.Field(i), m.stream.SendInputs)
		}
	}
	q.packer.Finish(m.stream.SendInputs)
}

// watchSpectator acts on a spectator that has stopped taking frames. If the owner is
// watching its connection, it is greeted again, which frees whatever was kept for it and
// lets it go on when it wakes. Otherwise it is dropped, as it is if it has vanished in the
// middle of a snapshot. A player keeps its seat for as long as its connection lasts.
func (q *Sequencer) watchSpectator(m *Member) {
	if m.feed.CaughtUp(q.turnsFor(m)) || m.sync.Owed() {
		m.feed.Excuse(q.now)
		return
	}
	if q.waitFor(m.feed.StallsAt()) {
		return
	}
	if !m.observed || m.reading.CutOff && m.upload.Active() {
		q.drop(m, wire.CauseTooSlow)
		return
	}
	q.beginHandshake(m, m.stream.Conn())
	q.wakeSoon()
}
