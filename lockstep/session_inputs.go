package lockstep

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

// maxIdleSamples bounds the samples taken for ticks that pass while no input
// can be sent.
const maxIdleSamples = 64

// A sampler turns samples of the local controls into one input for each turn.
type sampler struct {
	base    timebase
	live    bool  // the session has caught up once, so the player can see
	from    int64 // the first turn since then
	tick    int64 // the next to sample
	pending record
	sample  []byte

	sealedAt [inputTurns]time.Duration
	acked    int64 // the Sequencer needs no input below this turn
	sentTick int64
	sentAt   time.Duration
	fresh    bool // an input was sealed since the last send
}

func newSampler(rules *Rules) sampler {
	return sampler{base: rules.timebase(), pending: newRecord(rules), sample: make([]byte, rules.InputSize)}
}

// start makes the first input the one after the confirmed frames. Turn 0 is
// always neutral.
func (p *sampler) start(k *knowledge) {
	p.live, p.from = true, max(k.highest, 1)
	p.skipTo(p.from)
}

// skipTo makes the next sample the first of those that fill turn. A turn's
// input is sealed on its first tick.
func (p *sampler) skipTo(turn int64) {
	p.tick = p.base.firstTick(turn-1) + 1
	clear(p.pending.inputs)
}

// rewind goes back to the first turn that lacks both a frame and an input.
func (p *sampler) rewind(k *knowledge, local SeatSet) {
	if p.live && local != 0 {
		if turn := max(k.inputs[local.First()].Next(), 1); p.base.firstTick(turn) < p.tick {
			p.skipTo(turn)
		}
	}
}

// sample reads the local controls, and seals the inputs that have fallen due.
func (s *Session) sample(m *match, elapsed time.Duration) {
	p := &m.sampler
	if !p.live || s.local == 0 || s.room.phase == Ended {
		return
	}
	samples := min(max(int(m.base.ticks(elapsed)), 1), maxIdleSamples)
	if m.pacer.locked {
		for until := min(m.pacer.inputTick(), s.horizon(m)); p.tick <= until; samples-- {
			s.skipOutdated(m)
			s.takeSample(m)
			if turn := m.base.turnOf(p.tick); p.tick == m.base.firstTick(turn) {
				s.seal(m, turn)
			}
			p.tick++
		}
	}
	for range samples {
		s.takeSample(m)
	}
	if s.room.phase == Paused || s.room.phase == Loading {
		clear(p.pending.inputs)
	}
}

// horizon returns the last tick that may have an input. Inputs go on beyond the
// frames for long enough to cover the round trip, and then gather as one.
func (s *Session) horizon(m *match) int64 {
	trip := int64(math.Ceil(m.base.ticks(s.clock.rtt))) + int64(m.rules.Grace+m.rules.scaled(8))
	lead := max(m.sim.window+int64(math.Ceil(m.pacer.delay)), trip)
	return min(m.base.firstTick(m.known.highest)+lead, m.base.firstTick(m.known.have+inputTurns-1))
}

// skipOutdated drops the turns that were confirmed before they were sampled.
func (s *Session) skipOutdated(m *match) {
	p := &m.sampler
	if m.known.have == 0 || p.tick > m.base.firstTick(m.known.have-1) {
		return
	}
	for seat := range s.local.All() {
		input := p.pending.input(seat)
		for i, mask := range m.rules.Buttons {
			if input[i]&mask != 0 {
				s.cfg.notify(InputLost{Tick(p.tick), seat, bytes.Clone(input)})
				break
			}
		}
	}
	p.skipTo(m.known.have)
}

func (s *Session) takeSample(m *match) {
	p := &m.sampler
	if s.cfg.Input == nil {
		return
	}
	for seat := range s.local.All() {
		clear(p.sample)
		s.cfg.Input(Tick(p.tick), seat, p.sample)
		pending := p.pending.input(seat)
		for i, mask := range m.rules.Buttons {
			p.sample[i] |= pending[i] & mask
		}
		copy(pending, p.sample)
	}
}

func (s *Session) seal(m *match, turn int64) {
	p := &m.sampler
	for seat := range s.local.All() {
		m.known.learn(seat, turn, p.pending.input(seat))
	}
	if sealed := m.known.sealed(turn); sealed != nil {
		m.arrival.unseal(sealed, m.rules)
		s.reportLostInputs(m, turn, &m.arrival)
	}
	clear(p.pending.inputs)
	p.sealedAt[turn%inputTurns], p.fresh = s.now, true
}

// checkOwnInputs looks at what became of the local inputs in a confirmed turn.
func (s *Session) checkOwnInputs(m *match, turn int64, r *record) {
	p, local := &m.sampler, s.local
	if !p.live || turn < p.from || local == 0 {
		return
	}
	if forced := r.forced & local; forced != 0 {
		s.status.Forced += forced.Len()
		m.pacer.forced()
	}
	if _, sent := m.known.inputs[local.First()].Get(turn); sent {
		s.status.ConfirmTime = s.now - p.sealedAt[turn%inputTurns]
		s.reportLostInputs(m, turn, r)
	}
}

func (s *Session) reportLostInputs(m *match, turn int64, r *record) {
	for seat := range s.local.All() {
		if input, ok := m.known.inputs[seat].Get(turn); ok && !slices.Equal(input, r.input(seat)) {
			s.cfg.notify(InputLost{Tick(m.base.firstTick(turn)), seat, bytes.Clone(input)})
		}
	}
}

// sendInputs sends the local inputs that are not acknowledged, once a tick, and
// a ping when one is due. It reports whether it sent inputs. m may be nil.
func (s *Session) sendInputs(m *match) (sent bool) {
	if !s.welcomed {
		return false
	}
	s.packer.start(s.label())
	used, patience := int64(0), time.Duration(0)
	if m != nil {
		used = m.known.used
		if m.pacer.locked && s.local != 0 {
			sent = s.packBundles(m)
			if !sent {
				patience = m.base.duration(2) // for an input to ride with
			}
		}
	}
	if s.clock.overdue(s.now, s.room.phase >= Running) >= patience {
		s.field = ping{s.clock.ping(s.now), s.follows, used}.encode(s.field[:0])
		s.packer.add(s.field, s.sendDatagram)
	}
	s.packer.finish(s.sendDatagram)
	return sent
}

func (s *Session) packBundles(m *match) (packed bool) {
	p, tick := &m.sampler, m.pacer.inputTick()
	if !p.fresh && tick == p.sentTick && s.now-p.sentAt < m.base.duration(2) {
		return false
	}
	p.fresh, p.sentTick, p.sentAt = false, tick, s.now
	for seat := range s.local.All() {
		log := m.known.inputs[seat]
		from := max(p.acked, m.known.highest, p.from)
		// When they do not all fit, send the oldest, which a waiting Sequencer
		// needs, and the newest, which one that has forced the rest needs.
		for range 2 {
			if from >= log.End() {
				break
			}
			s.field, from = codec.AppendBundle(append(s.field[:0], byte(seat)), log, from, maxBundleBytes)
			s.packer.add(s.field, s.sendDatagram)
			from, packed = log.Tail(from, maxBundleBytes), true
		}
	}
	return packed
}

func (s *Session) sendDatagram(msg []byte) {
	sendUnreliable(s.transport, msg)
	if s.direct != nil && s.match != nil && s.match.pacer.locked && s.local != 0 {
		s.direct.SendDirect(msg)
	}
}

// receiveInputs takes in a pong and other seats' inputs from the Sequencer.
func (s *Session) receiveInputs(msg []byte) bool {
	in, m := codec.NewReader(msg), s.match
	if readLabel(&in) != s.label() || !s.welcomed {
		return in.Err() == nil
	}
	for in.Len() > 0 {
		seat := int(in.Byte())
		switch {
		case seat == fieldClock:
			if p := readPong(&in); in.Err() == nil {
				s.receivePong(p)
			}
		case m == nil:
			return true
		case seat >= m.rules.Seats || s.local.Has(seat):
			return false
		default:
			s.bundles.Read(&in, m.rules.InputSize, func(turn int64, input []byte) { m.known.learn(seat, turn, input) })
		}
	}
	return in.Err() == nil
}

func (s *Session) receivePong(p pong) {
	s.clock.observe(s.now, p)
	if s.match != nil && s.room.phase == Running {
		s.room.origin = max(s.room.origin, p.origin)
		s.match.sampler.acked = max(s.match.sampler.acked, p.inputs)
	}
}

// receiveDirect takes in what another player has sent to the Sequencer.
func (s *Session) receiveDirect(seats SeatSet, msg []byte) {
	in, m := codec.NewReader(msg), s.match
	if readLabel(&in) != s.label() || m == nil {
		return
	}
	theirs := seats & m.rules.allSeats() &^ s.local
	for in.Len() > 0 {
		switch seat := int(in.Byte()); {
		case seat == fieldClock:
			readPing(&in)
		case theirs.Has(seat):
			s.bundles.Read(&in, m.rules.InputSize, func(turn int64, input []byte) {
				if m.known.overhear(seat, turn, input) {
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
