package lockstep

import (
	"bytes"
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// pingPatience is how many ticks a ping waits to share a packet with an input.
const pingPatience = 2

// sample reads the local controls, and finishes the inputs that have fallen due.
func (s *Session) sample(m *match, elapsed time.Duration) {
	if !m.sampler.Started() || s.local == 0 || s.room.phase == Ended {
		return
	}
	var until wire.Tick // tick 0 is never sampled, so nothing is due
	if m.pacer.Running() {
		until = min(m.pacer.InputTick(), s.horizon(m))
	}
	m.sampler.Run(s.local, elapsed, until, m.known.Complete())
	if s.room.phase == Paused || s.room.phase == Loading {
		m.sampler.Discard()
	}
}

// horizon returns the last tick that may have an input. Inputs go on beyond the
// frames for long enough to cover the round trip, and then gather as one.
func (s *Session) horizon(m *match) wire.Tick {
	trip := wire.Tick(math.Ceil(s.frameTime(m)+m.pacer.Lead())) + wire.Tick(m.rules.Grace) + wire.From60Hz(8, m.rules.TickRate)
	lead := max(m.sim.Window+wire.Tick(math.Ceil(m.pacer.Delay())), trip)
	return min(m.base.FirstTick(m.known.Highest())+lead, m.base.FirstTick(m.known.Complete()+wire.InputTurns-1))
}

// controls is a Session as the pace.Sampler of one match sees it.
type controls struct {
	s *Session
	m *match
}

func (c controls) Read(tick wire.Tick, seat int, dst []byte) {
	if c.s.cfg.Input != nil {
		c.s.cfg.Input(Tick(tick), seat, dst)
	}
}

func (c controls) Finished(turn wire.Turn, inputs *wire.Record) {
	s, m := c.s, c.m
	for seat := range s.local.All() {
		m.known.Learn(seat, turn, inputs.Input(seat))
	}
	if sealed := m.known.Sealed(turn); sealed != nil { // it came early, above a gap
		m.arrival.Load(sealed, m.rules)
		s.reportLostInputs(m, turn, &m.arrival)
	}
	m.sender.Finished(s.now, turn)
}

func (c controls) Lost(tick wire.Tick, seat int, input []byte) {
	c.s.cfg.notify(InputLost{Tick: Tick(tick), Seat: seat, Input: bytes.Clone(input)})
}

// checkOwnInputs looks at what became of the local inputs in a confirmed turn.
func (s *Session) checkOwnInputs(m *match, turn wire.Turn, r *wire.Record) {
	if turn < m.sampler.First() || s.local == 0 {
		return
	}
	if forced := r.Forced & s.local; forced != 0 {
		s.status.Forced += forced.Len()
		m.pacer.Forced()
		if !r.Flags.Has(wire.FlagEnd) { // the last turn waits for no input, so none was late
			m.causes.Network(s.now)
		}
	}
	if _, sent := m.known.Inputs(s.local.First()).Get(turn); sent {
		s.status.ConfirmTime = m.sender.Age(s.now, turn)
		s.reportLostInputs(m, turn, r)
	}
}

func (s *Session) reportLostInputs(m *match, turn wire.Turn, r *wire.Record) {
	for seat := range s.local.All() {
		if input, ok := m.known.Inputs(seat).Get(turn); ok && !bytes.Equal(input, r.Input(seat)) {
			controls{s, m}.Lost(m.base.FirstTick(turn), seat, input)
		}
	}
}

// sendInputs sends the local inputs that are not acknowledged, once a tick, and
// a ping when one is due. It reports whether it sent inputs. m may be nil.
func (s *Session) sendInputs(m *match) (sent bool) {
	if !s.join.Welcomed() {
		return false
	}
	s.packer.Start(s.label())
	ping, pingAt := wire.Ping{Follows: s.follows}, s.clock.NextPing(s.pingInterval(m))
	if m != nil {
		ping.TurnsRun = m.known.TurnsRun()
	}
	if s.playing(m) {
		if tick := m.pacer.InputTick(); m.sender.Due(s.now, tick) {
			m.sender.Sent(s.now, tick)
			sent = s.packBundles(m)
		}
		if !sent {
			pingAt += m.base.Duration(pingPatience)
		}
	}
	if s.now >= pingAt {
		s.sendStanding(m)
		ping.Stamp = s.clock.Ping(s.now)
		s.scratch = ping.Append(s.scratch[:0])
		s.packer.Add(s.scratch, s.sendDatagram)
	}
	s.packer.Finish(s.sendDatagram)
	return sent
}

func (s *Session) pingInterval(m *match) time.Duration {
	switch {
	case s.playing(m):
		return pace.PingPlaying
	case s.room.phase >= Running:
		return pace.PingWatching
	}
	return pace.PingIdle
}

// repeatInputs sends the inputs again in packets of their own, if Updates are rare.
func (s *Session) repeatInputs(m *match) {
	for range m.cadence.Copies(m.rules.Grace) - 1 {
		s.packer.Start(s.label())
		s.packBundles(m)
		s.packer.Finish(s.sendDatagram)
		s.transport.Flush()
	}
}

// playing reports whether the session has inputs to send in m, which may be nil.
func (s *Session) playing(m *match) bool { return m != nil && m.pacer.Running() && s.local != 0 }

func (s *Session) packBundles(m *match) (packed bool) {
	for seat := range s.local.All() {
		log := m.known.Inputs(seat)
		from := max(m.sender.Needed(), m.known.Highest(), m.sampler.First())
		// When they do not all fit, send the oldest, which a waiting Sequencer
		// needs, and the newest, which one that has forced the rest needs.
		for n := 0; n < 2 && from < log.End(); n++ {
			s.scratch, from = wire.AppendBundle(s.scratch[:0], seat, log, from, wire.MaxBundle)
			s.packer.Add(s.scratch, s.sendDatagram)
			from = log.Tail(from, wire.MaxBundle)
			packed = true
		}
	}
	return packed
}

func (s *Session) sendDatagram(msg []byte) {
	s.join.SendInputs(msg)
	if s.direct != nil && s.playing(s.match) {
		s.direct.SendDirect(msg)
	}
}

// receiveInputs takes in a pong and other seats' inputs from the Sequencer.
func (s *Session) receiveInputs(msg []byte) bool {
	in, m := codec.NewReader(msg), s.match
	if wire.ParseLabel(&in) != s.label() || !s.join.Welcomed() {
		return in.Err() == nil
	}
	for in.Len() > 0 {
		switch tag := wire.ParseTag(&in); {
		case tag == wire.TagClock:
			if pong := wire.ParsePong(&in); in.Err() == nil {
				s.receivePong(pong)
			}
		case tag == wire.TagStanding:
			if rival := wire.ParseStanding(&in); in.Err() == nil && m != nil {
				m.share.Hear(s.now, rival)
			}
		case m == nil:
			return true
		case tag >= m.rules.Seats || s.local.Has(tag):
			return false
		default:
			s.bundles.Read(&in, m.rules.InputSize, func(turn wire.Turn, input []byte) { m.known.Learn(tag, turn, input) })
		}
	}
	return in.Err() == nil
}

func (s *Session) receivePong(pong wire.Pong) {
	s.clock.Observe(s.now, pong)
	if s.match != nil && s.room.phase == Running {
		s.room.origin = max(s.room.origin, pong.Origin)
		s.match.sender.Acknowledge(pong.Needed)
	}
}

// receiveDirect takes in what another player has sent to the Sequencer.
func (s *Session) receiveDirect(seats SeatSet, msg []byte) {
	in, m := codec.NewReader(msg), s.match
	if wire.ParseLabel(&in) != s.label() || m == nil {
		return
	}
	theirs := wire.Seats(seats) & m.rules.AllSeats() &^ s.local
	for in.Len() > 0 {
		switch tag := wire.ParseTag(&in); {
		case tag == wire.TagClock:
			wire.ParsePing(&in)
		case theirs.Has(tag):
			s.bundles.Read(&in, m.rules.InputSize, func(turn wire.Turn, input []byte) {
				if m.known.LearnDirect(tag, turn, input) {
					s.status.DirectInputs++
				}
			})
		default:
			in.Fail()
		}
	}
	if in.Err() != nil {
		s.status.BadMessages++
	}
}
