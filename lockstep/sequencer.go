package lockstep

import (
	"fmt"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/gallery"
	"github.com/stepwire/stepwire/lockstep/internal/history"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/seats"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// retryInterval is how soon a send that the link refused is tried again.
const retryInterval = 10 * time.Millisecond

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
	rules  wire.Rules
	base   wire.Timebase
	sealer *history.Sealer

	born time.Time
	now  time.Duration // since born
	wake time.Duration // the next Advance, gathered during this one

	// The room.
	members     []*Member // in order of arrival
	spectators  uint64    // listed so far
	handshakes  uint64    // begun so far
	loopbacks   []*loopback
	table       seats.Table
	board       seats.Board
	phase       Phase
	roomChanged bool             // the members have yet to be told
	rebuild     *history.Rebuild // nil once the room stands

	// What the members are shown of it, and what its owner keeps for a rebuild.
	connections  []wire.Connection // by seat
	shownLocked  bool
	memo         wire.Memo
	reportedMemo []byte

	// The match.
	lobby     lobby
	schedule  pace.Schedule
	log       history.Log
	last      wire.Record // the latest confirmed turn
	next      wire.Record // scratch for the one after
	nextFlags wire.Flags
	audit     vote.Audit
	round     vote.Round
	gallery   gallery.Gallery
	share     link.Share // of each member that is being sent a snapshot
	recall    recall

	frame   Frame
	voting  []vote.Voter
	scratch []byte
	packer  link.Packer
	status  SequencerStatus
}

// NewSequencer opens a room. Its error matches ErrInvalidRules,
// ErrInvalidConfig or ErrBadCheckpoint.
func NewSequencer(now time.Time, cfg SequencerConfig) (*Sequencer, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	q := &Sequencer{cfg: cfg, rules: cfg.Rules.toWire(), sealer: history.NewSealer(cfg.Key), born: now}
	q.cfg.Key = nil
	q.cfg.Checkpoint = nil
	q.base = q.rules.Timebase()
	q.table = seats.NewTable(&q.rules)
	q.board = seats.NewBoard(q.rules.Seats)
	q.connections = make([]wire.Connection, q.rules.Seats)
	q.schedule = pace.NewSchedule(&q.rules)
	q.next = wire.NewRecord(&q.rules)
	q.frame.Inputs = make([]Input, q.rules.Seats)
	q.openLobby(max(cfg.Finished+1, cfg.Reached))

	if cfg.Rebuild || len(cfg.Checkpoint) > 0 {
		q.rebuild = history.NewRebuild(q.sealer, &q.rules)
	}
	if len(cfg.Checkpoint) > 0 {
		stored, err := q.rebuild.ReadCheckpoint(cfg.Checkpoint)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrBadCheckpoint, err)
		}
		if !stored.Equal(&q.rules) {
			return nil, fmt.Errorf("%w: %s", ErrBadCheckpoint, rulesOf(stored).Diff(cfg.Rules))
		}
	}
	return q, nil
}

// Status returns where the room stands.
func (q *Sequencer) Status() SequencerStatus {
	st := q.status
	st.Phase = q.phase
	st.Rebuilding = q.rebuild != nil
	if st.Rebuilding {
		st.Phase = Connecting
	}
	st.Match = q.match()
	st.Locked = q.locked()
	st.Confirmed = Tick(q.confirmedTicks())
	st.LogBytes = q.log.Bytes()
	st.SnapshotBytes = q.log.Snapshot().Size
	st.Occupied = SeatSet(q.table.Occupied())
	st.Present = SeatSet(q.last.Present)
	for i := range q.rules.Seats {
		if lagging, _ := q.table.Lagging(i); lagging {
			st.Lagging |= 1 << i
		}
	}
	return st
}

// Close gives the room up for good. If OnEnd has yet to hear of the latest
// match, it does so now, with the results that are in. Do not Advance afterwards.
func (q *Sequencer) Close() {
	if q.inMatch() {
		q.end()
	}
	q.reportOutcome()
}

// Receive takes in a message from m, on one of channels 0 to 3. Bad input is
// counted and otherwise ignored. It does not keep msg.
func (q *Sequencer) Receive(now time.Time, m *Member, channel uint8, msg []byte) {
	q.setTime(now)
	q.receive(m, channel, msg)
}

func (q *Sequencer) receive(m *Member, channel uint8, msg []byte) {
	if m.gone() {
		return
	}
	m.heardAt = q.now
	ok := false
	switch channel {
	case wire.ChannelControl:
		ok = q.receiveControl(m, msg)
	case wire.ChannelInputs:
		ok = q.receiveInputs(m, msg)
	case wire.ChannelSnapshots:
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
	q.wake = wire.Never
	q.readLoopbacks()
	if q.rebuild != nil {
		q.advanceRebuild()
	}
	if q.rebuild == nil {
		q.advancePhase()
		q.confirmDue()
		q.limitHolds()
		q.advanceAudit()
		q.advanceRound()
		q.advanceGallery()
		q.advanceRecall()
		q.shareUploads()
		q.announce()
	}
	q.wakeAt(q.table.Forward(q.now, q.last.Present.Len()))
	// Serving a member may drop it, which shifts only those after it.
	for i := len(q.members) - 1; i >= 0; i-- {
		q.serve(q.members[i])
	}
	if q.wake == wire.Never {
		return time.Time{}
	}
	return q.born.Add(q.wake)
}

func (q *Sequencer) setTime(now time.Time) { q.now = max(q.now, now.Sub(q.born)) }

// wakeAt asks for an Advance at t, which must be in the future.
func (q *Sequencer) wakeAt(t time.Duration) { q.wake = min(q.wake, t) }

// wakeSoon asks for another Advance shortly.
func (q *Sequencer) wakeSoon() { q.wakeAt(q.now + retryInterval) }

// waitFor asks for an Advance at t if that is still to come, and reports whether it is.
func (q *Sequencer) waitFor(t time.Duration) (waiting bool) {
	if q.now >= t {
		return false
	}
	q.wakeAt(t)
	return true
}

func (q *Sequencer) match() uint64 { return q.log.Charter().Match }

func (q *Sequencer) label() wire.Label {
	return wire.Label{Match: q.match(), Epoch: q.cfg.Epoch.Number}
}

func (q *Sequencer) confirmedTicks() wire.Tick { return q.base.FirstTick(q.log.Next()) }

// random returns the nth number for a purpose. Only a holder of the key and the
// seed can predict it.
func (q *Sequencer) random(purpose history.Purpose, n uint64) uint64 {
	return q.sealer.Random(purpose, q.cfg.Seed, q.cfg.Epoch.Number, q.cfg.Epoch.Relay, n)
}
