package lockstep

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/codec"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/vote"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A vote.Round gets snapshots from the players, and each member's catchup.Member
// says when that member is sent one. This file carries their messages.

func (q *Sequencer) receiveFollow(m *Member, in *codec.Reader) {
	follow := wire.ParseFollow(in)
	if in.Err() != nil || q.phase == Lobby || !follow.Stateless && follow.From > q.log.Next() {
		in.Fail()
		return
	}
	// Each follow can cost a window of frames or a snapshot.
	if m.following() && !q.chargeForCostlyRequest(m, link.ReceiverBurst) {
		q.drop(m, wire.CauseProtocol)
		return
	}
	if loaded := m.sync.Follow(q.now, follow, q.log.Next()); loaded {
		m.ballot.ForgetSums()
	}
	m.feed = catchup.NewFeed(q.now, follow.From)
	if follow.Stateless {
		q.playWithout(m)
	}
	q.board.Touch(m.seats)
}

// playWithout stops waiting for a member that has no state. It can send no inputs
// until it has a snapshot, and taking one needs more frames.
func (q *Sequencer) playWithout(m *Member) {
	if lagged := q.table.StopWaiting(q.now, m.seats&q.last.Present); lagged != 0 {
		q.stoppedWaiting(lagged)
	}
}

func (q *Sequencer) supply() catchup.Supply {
	room := catchup.Supply{
		Latest: q.log.Snapshot().Turn, Uploading: q.round.Uploading(), LogStart: q.log.Start(), Paused: q.phase == Paused,
	}
	if q.phase == Running {
		room.Age = q.base.Duration(q.confirmedTicks() - q.base.FirstTick(room.Latest))
		room.Fresher = q.round.Forecast(q.now)
	}
	return room
}

// shareUploads divides the room's window among the members who are to get a snapshot.
func (q *Sequencer) shareUploads() {
	uploads := 0
	for _, m := range q.members {
		if m.upload.Active() || m.sync.Owed() {
			uploads++
		}
	}
	q.share = link.ShareAmong(uploads)
}

// sendSnapshot sends m the snapshot that it is owed, or gives up.
func (q *Sequencer) sendSnapshot(m *Member) {
	if m.sync.Owed() {
		switch action, next := m.sync.Advance(q.now, q.supplyFor(m)); action {
		case catchup.Wait:
			q.wakeAt(next)
		case catchup.SendSnapshot:
			q.beginUpload(m, q.snapshotFor(m))
		case catchup.DropDesynced:
			q.drop(m, wire.CauseDesync)
		case catchup.DropStateless:
			q.drop(m, wire.CauseNoSnapshot)
		}
	}
	if m.upload.Active() {
		m.upload.Pump(&m.stream, q.share)
		q.wakeSoon()
	}
	if m.upload.Progressed(&m.stream) {
		m.feed.Excuse(q.now)
	}
}

func (q *Sequencer) beginUpload(m *Member, snapshot link.Parcel) {
	coding := link.Inflate
	if m.version >= wire.Version2 {
		coding = link.AsHeld
	}
	m.upload = link.NewUpload(q.match(), snapshot, coding)
	m.feed.Excuse(q.now + m.upload.UnseenFor(&m.stream))
}

// openRound reports whether the state after the next turn is to be a snapshot.
func (q *Sequencer) openRound() bool {
	latest := q.log.Snapshot().Turn
	demanded := slices.ContainsFunc(q.members, func(m *Member) bool { return m.sync.Demands(latest) })
	// The next one will be about as large as the last.
	return q.round.Due(q.now, demanded) && q.affords(q.log.Snapshot().Memory()) && q.round.Open(q.now, q.log.Next()+1, q.voters())
}

func (q *Sequencer) advanceRound() {
	if !q.round.Active() {
		return
	}
	q.checkUpload()
	if q.round.Unchecked() {
		q.wakeSoon()
	}
	uploader, next := q.round.Advance(q.now, q.voters())
	q.wakeAt(next)
	if uploader != vote.Nobody {
		q.members[uploader].stream.Send(wire.Upload{Turn: q.round.Uploading()})
	}
}

func (q *Sequencer) receiveVouch(m *Member, in *codec.Reader) {
	vouch := wire.ParseVouch(in)
	if in.Err() != nil {
		return
	}
	if err := q.round.Vouch(&m.ballot, vouch.Voucher); err != nil {
		q.status.BadSnapshots++
	}
}

func (q *Sequencer) receiveChunk(m *Member, msg []byte) bool {
	chunk, ok := wire.ParseChunk(msg)
	if !ok || chunk.Stream != m.stream.ID() || chunk.Match != q.match() {
		return ok
	}
	before := q.round.Memory()
	if err := q.round.Receive(q.now, &m.ballot, chunk); err != nil {
		q.status.BadSnapshots++
	}
	if grew := q.round.Memory() > before; grew && q.affords(0) {
		q.checkUpload()
	}
	return true
}

// checkUpload checks a little more of what has been uploaded, and keeps a snapshot
// that has passed.
func (q *Sequencer) checkUpload() {
	snapshot, err := q.round.Check(q.now)
	if err != nil {
		q.status.BadSnapshots++
	}
	if snapshot != nil && q.log.Keep(*snapshot, q.firstNeeded()) {
		q.round.Kept(q.now, snapshot.Size)
		q.status.Snapshots++
	}
}

// firstNeeded returns the first turn that a member is on its way to, or NoTurn. If
// a new snapshot took those frames away, a slow member would never get in.
func (q *Sequencer) firstNeeded() wire.Turn {
	needed := q.galleryNeeds()
	for _, m := range q.members {
		needed = min(needed, m.sync.Sent())
		if m.following() && !m.sync.State().IsStateless() {
			needed = min(needed, m.feed.Needs(q.now))
		}
	}
	return needed
}
