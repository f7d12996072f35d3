package lockstep

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	checksumsInterval = 250 * time.Millisecond
	maxChecksumBatch  = 256
	// haltTime is how long a halt is put off, so that states can be exchanged.
	haltTime = 3 * time.Second
	// vouchTime is how far behind a session may be and still vouch for a state.
	vouchTime = 2 * time.Second
	// startOverTime is how long a session without a state waits for a snapshot that
	// the room has yet to take. It is well inside snapshotPatience.
	startOverTime = 5 * time.Second
)

// A checksumBatch is a run of checksums, folded to 32 bits, that is not sent yet.
type checksumBatch struct {
	first  int64 // counted in Rules.ChecksumInterval
	data   []byte
	sendAt time.Duration
}

// An openDesync is one that this session must halt for, or be repaired from.
type openDesync struct {
	Desync
	astray, halt bool
	deadline     time.Duration
}

// confirmed does what follows from one more tick being final.
func (s *Session) confirmed(m *match, f *Frame, r *record) {
	sim, tick := m.sim, int64(f.Tick)
	if len(f.Commands) > 0 {
		// A number is its seat's word. One beyond what the turns so far could hold
		// would be too large for a snapshot, or leave none for the seat's next holder.
		most := (tick + 1) * int64(m.rules.CommandBytes/commandOverhead)
		for _, c := range r.commands {
			m.orders[c.seat].settle(min(c.number+1, most))
		}
	}
	var sum uint64
	if due := sim.checksumDue(tick); sim.states.CanChecksum() && (due || sim.done()) {
		sum = sim.states.Checksum(sim.slot(tick + 1))
		s.status.Checksum = sum
		if due && m.following {
			s.queueChecksum(m, tick/int64(m.rules.ChecksumInterval), sum)
		}
	}
	if sim.snapshotDue(tick, r) && m.base.duration(sim.knownTicks()-tick) < vouchTime {
		s.takeSnapshot(m, r)
	}
	if s.cfg.OnConfirmed != nil {
		s.cfg.OnConfirmed(f, sum)
	}
}

func (s *Session) queueChecksum(m *match, index int64, sum uint64) {
	if len(m.sums.data) == 4*maxChecksumBatch {
		s.sendChecksums(m)
	}
	if len(m.sums.data) == 0 {
		m.sums.first, m.sums.sendAt = index, s.now+checksumsInterval
	}
	m.sums.data = binary.BigEndian.AppendUint32(m.sums.data, uint32(sum^sum>>32))
}

func (s *Session) sendChecksums(m *match) {
	if len(m.sums.data) > 0 {
		msg := codec.AppendInt(s.about(kindChecksums), m.sums.first)
		s.stream.send(codec.AppendBytes(msg, m.sums.data))
		m.sums.data = m.sums.data[:0]
	}
}

// report sends what the Sequencer is owed about the confirmed state.
func (s *Session) report(m *match) {
	if m.sim.done() {
		s.sendChecksums(m)
	}
	over := m.sim.overAt < m.sim.confirmed && !m.stateless
	if over && s.vote != verbEnd && s.room.phase != Ended && s.greeting.role.may(verbEnd) {
		s.ask(verbEnd)
	}
	if m.upload.active() {
		m.upload.pump(&s.stream)
		if d := m.desync; d != nil && !d.astray && !m.upload.active() {
			d.deadline = s.now
		}
	}
	if m.reported || m.stateless || m.known.used < m.known.end {
		return
	}
	m.reported = true
	var result []byte
	if s.cfg.Result != nil {
		result = s.cfg.Result()
	}
	if len(result) > maxResult {
		s.fail(tooLarge("the result", len(result), maxResult))
		return
	}
	msg := binary.BigEndian.AppendUint64(s.about(kindResult), s.status.Checksum)
	s.stream.send(codec.AppendBytes(msg, result))
}

// takeSnapshot keeps the state after last, and vouches for it.
func (s *Session) takeSnapshot(m *match, last *record) {
	var data []byte
	if !m.upload.active() {
		data = m.taken.data[:0]
	}
	carried := record{present: last.present, forced: last.forced, size: last.size, inputs: last.inputs}
	data = carried.encode(data, m.rules)
	for seat := range m.orders {
		data = codec.AppendInt(data, m.orders[seat].count)
	}
	m.taken = snapshot{m.known.used, m.sim.states.Append(data, m.sim.slot(m.sim.confirmed))}
	if m.following {
		s.stream.send(m.taken.voucher().encode(s.about(kindVouch)))
	}
}

// open splits a snapshot into what takeSnapshot put in it.
func (s snapshot) open(rules *Rules) (last record, commands []int64, state []byte, err error) {
	in := codec.NewReader(s.data)
	last = newRecord(rules)
	last.decode(&in, rules)
	for range rules.Seats {
		commands = append(commands, in.Index())
	}
	return last, commands, in.Rest(), in.Err()
}

func (s *Session) receiveChunk(msg []byte) bool {
	c, ok := readChunk(msg)
	if m := s.match; ok && m != nil && m.following && c.stream == s.stream.id && c.match == m.setup.Match && c.turn > 0 {
		if whole, done := m.download.add(c); done {
			s.fail(s.receiveSnapshot(m, whole))
		}
	}
	return ok
}

// receiveSnapshot loads a snapshot if it is of use, and follows on from there.
func (s *Session) receiveSnapshot(m *match, snap snapshot) error {
	last, commands, state, err := snap.open(m.rules)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNoSnapshot, err)
	}
	tick := m.base.firstTick(snap.turn)
	needed := m.stateless || snap.turn > m.known.used && (m.wanted == 0 || tick <= m.sim.stopAt)
	if d := m.desync; d != nil && d.astray && tick > int64(d.Tick) {
		m.compareStates(snap.turn, state)
		if d.halt || tick > m.sim.stopAt {
			d.halt, d.deadline = true, s.now
			return nil
		}
		m.desync, needed = nil, true
		s.cfg.notify(d.Desync)
	}
	if needed {
		if tick > m.sim.stopAt {
			return fmt.Errorf("%w: the snapshot is of tick %d, past StopAt", ErrNoSnapshot, tick)
		}
		if err := m.sim.states.Restore(state); err != nil {
			return fmt.Errorf("%w: the game refused the state before tick %d: %w", ErrNoSnapshot, tick, err)
		}
		s.restart(m, snap.turn, &last, commands)
		s.cfg.notify(Restored{Tick(tick), state})
	}
	m.wanted = 0
	s.follow(m)
	return nil
}

// startOver goes back to the state before tick 0, to follow the frames from there.
// It is the way out when a rebuild has voided every player's state, so that nobody
// can supply a snapshot.
func (s *Session) startOver(m *match) error {
	if !m.sim.states.CanSerialize() {
		return nil
	}
	if err := m.sim.states.Restore(m.opening); err != nil {
		return fmt.Errorf("%w: the game refused its own first state: %w", ErrNoSnapshot, err)
	}
	nobody := newRecord(m.rules)
	s.restart(m, 0, &nobody, make([]int64, m.rules.Seats))
	s.cfg.notify(Restored{0, bytes.Clone(m.opening)})
	m.wanted = 0
	s.follow(m)
	return nil
}

// compareStates gives the open desync the agreed state before turn, and ours.
func (m *match) compareStates(turn int64, agreed []byte) {
	d := m.desync
	d.StateTick, d.Theirs = Tick(m.base.firstTick(turn)), bytes.Clone(agreed)
	if _, _, ours, err := m.taken.open(m.rules); err == nil && m.taken.turn == turn {
		d.Ours = bytes.Clone(ours)
	}
}

func (s *Session) restart(m *match, turn int64, last *record, commands []int64) {
	m.known.restart(turn)
	m.sim.restart(turn, last)
	for seat, count := range commands {
		m.orders[seat].settle(count)
	}
	if sim := m.sim; sim.states.CanChecksum() {
		sim.save(sim.confirmed)
		s.status.Checksum = sim.states.Checksum(sim.slot(sim.confirmed))
	}
	m.stateless, m.sums.data, m.lag = false, m.sums.data[:0], 0
	s.status.Jumps++
}

// judged takes in the Sequencer's verdict on a desync.
func (s *Session) judged(m *match, v verdict) {
	d := Desync{Tick: Tick(v.tick), Culprits: v.culprits}
	switch {
	case !v.astray && !v.halt:
		s.cfg.notify(d)
	case m.desync == nil:
		m.desync = &openDesync{d, v.astray, v.halt, s.now + haltTime}
	}
}

// pursueDesync halts the session once the states have been exchanged, or cannot be.
func (s *Session) pursueDesync(m *match) {
	d := m.desync
	if d == nil || !d.halt || s.now < d.deadline && m.sim.states.CanSerialize() && m.sim.confirmed < m.sim.stopAt {
		return
	}
	s.cfg.notify(d.Desync)
	s.fail(&DesyncError{d.Desync})
	if d.astray {
		s.Leave()
	}
}
