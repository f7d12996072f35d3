package lockstep

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	never = time.Duration(math.MaxInt64)
	// retryInterval is how soon a send that the link refused is tried again.
	retryInterval = 10 * time.Millisecond
)

// A Sequencer is the confirming side of one room. It runs the lobby, owns the
// match clock, decides each turn's inputs and sends them to everybody. It does
// not need the game.
//
// Its owner calls Attach for each connection, passes it what arrives with
// Receive, and calls Advance after each batch and when Advance last asked,
// flushing the links afterwards. To pause, kick or end, the owner takes part as
// a Host or a Referee, over a Loopback. It is not safe for concurrent use.
type Sequencer struct {
	cfg    SequencerConfig
	rules  *Rules
	base   timebase
	sealer *sealer

	born time.Time
	now  time.Duration // since born
	wake time.Duration // the next Advance, gathered during this one

	members   []*Member // in order of arrival
	seats     []seat
	streams   uint64 // handshakes begun
	loopbacks []*loopback

	phase         Phase
	charter       *charter
	sealedCharter []byte
	rebuild       *rebuild // nil once the room stands
	roomChanged   bool     // members must be told
	seatsChanged  SeatSet
	lobby         lobby

	timing    matchClock
	log       frameLog
	last      record // the latest confirmed turn
	next      record // scratch for the one after
	flags     byte   // asked of the next turn
	forward   forwarder
	audit     audit
	snapshots snapshots
	stored    storeMark

	frame   Frame
	scratch []byte
	packer  packer
	bundles codec.BundleReader[int64]
	status  SequencerStatus
}

// NewSequencer opens a room. Its error matches ErrInvalidRules,
// ErrInvalidConfig or ErrBadCheckpoint.
func NewSequencer(now time.Time, cfg SequencerConfig) (*Sequencer, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	q := &Sequencer{cfg: cfg, base: cfg.Rules.timebase(), sealer: newSealer(cfg.Key), born: now}
	q.rules, q.cfg.Key, q.cfg.Checkpoint = &q.cfg.Rules, nil, nil
	if cfg.Rebuild || len(cfg.Checkpoint) > 0 {
		q.rebuild = newRebuild()
	}
	if len(cfg.Checkpoint) > 0 {
		if err := q.readCheckpoint(cfg.Checkpoint); err != nil {
			return nil, err
		}
	}
	q.last, q.next = newRecord(q.rules), newRecord(q.rules)
	q.frame.Inputs = make([]Input, q.rules.Seats)
	q.seats = make([]seat, q.rules.Seats)
	for i := range q.seats {
		q.seats[i].inputs = codec.NewInputLog[int64](q.rules.InputSize, inputTurns)
	}
	q.openLobby(1)
	return q, nil
}

// Status returns where the room stands.
func (q *Sequencer) Status() SequencerStatus {
	st := q.status
	st.Phase, st.Match, st.Confirmed = q.phase, q.charter.Match, Tick(q.base.firstTick(q.log.next()))
	if st.Rebuilding = q.rebuild != nil; st.Rebuilding {
		st.Phase = Connecting
	}
	st.LogBytes, st.SnapshotBytes = len(q.log.data), len(q.snapshots.latest.data)
	st.Occupied, st.Present = q.occupied(), q.last.present
	for i := range q.seats {
		if q.seats[i].lagging {
			st.Lagging |= 1 << i
		}
	}
	return st
}

// Close gives the room up for good. If OnEnd has yet to hear of the latest
// match, it does so now, with the results that are in. Do not Advance afterwards.
func (q *Sequencer) Close() {
	if q.phase == Running || q.phase == Paused {
		q.ended()
	}
	q.finish()
}

// Receive takes in a message from m, on one of channels 0 to 3. Bad input is
// counted and otherwise ignored. It does not keep msg.
func (q *Sequencer) Receive(now time.Time, m *Member, channel uint8, msg []byte) {
	q.setTime(now)
	q.receive(m, channel, msg)
}

func (q *Sequencer) receive(m *Member, channel uint8, msg []byte) {
	if m.gone {
		return
	}
	ok := false
	switch channel {
	case channelControl:
		ok = q.receiveControl(m, msg)
	case channelInputs:
		ok = q.receiveInputs(m, msg)
	case channelSnapshots:
		ok = q.receiveChunk(m, msg)
	}
	if !ok {
		q.status.BadMessages++
	}
}

// Advance confirms what can be confirmed, and sends what is owed. It returns
// when to call it next if nothing arrives sooner, or the zero time for never.
func (q *Sequencer) Advance(now time.Time) (next time.Time) {
	q.setTime(now)
	q.wake = never
	q.drainLoopbacks()
	if q.rebuild != nil {
		q.advanceRebuild()
	}
	if q.rebuild == nil {
		q.advanceLobby()
		q.confirmDue()
		q.advanceAudit()
		q.advanceSnapshots()
		q.announce()
	}
	q.prepareForward()
	// Serving a member may drop it, which shifts only those after it.
	for i := len(q.members) - 1; i >= 0; i-- {
		q.serve(q.members[i])
	}
	if q.wake == never {
		return time.Time{}
	}
	return q.born.Add(q.wake)
}

func (q *Sequencer) setTime(now time.Time) { q.now = max(q.now, now.Sub(q.born)) }

// reached reports whether the time t has come, and asks for an Advance then if
// it has not.
func (q *Sequencer) reached(t time.Duration) bool {
	if q.now < t {
		q.wake = min(q.wake, t)
	}
	return q.now >= t
}

// soon asks for another Advance shortly.
func (q *Sequencer) soon() { q.reached(q.now + retryInterval) }

func (q *Sequencer) label() label { return label{q.charter.Match, q.cfg.Epoch.Number} }

// random returns a number that only a holder of the key and the seed can predict.
func (q *Sequencer) random(purpose byte, n uint64) uint64 {
	return binary.BigEndian.Uint64(q.sealer.tag(purpose, nil, q.cfg.Seed, q.cfg.Epoch.Number, q.cfg.Epoch.Relay, n))
}

// anyMember reports whether f holds for some member.
func (q *Sequencer) anyMember(f func(*Member) bool) bool { return slices.ContainsFunc(q.members, f) }
