package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// logRetention is how far back frames are kept although a snapshot covers
	// them, so that a player who was cut off misses none.
	logRetention = 30 * time.Second
	// Snapshots taken on demand are from minRoundGap to maxRoundGap apart, so
	// that no member can keep the players busy serialising.
	minRoundGap = time.Second
	maxRoundGap = 10 * time.Second
	// These rates, in bytes a second, space out large snapshots.
	routineRate = 16 << 10
	demandRate  = 256 << 10
	// An uploader is given up after uploadPatience without a chunk, or when it
	// is slower than minUploadRate bytes a second.
	uploadPatience = 4 * time.Second
	minUploadRate  = 16 << 10
	// snapshotPatience is how long a member waits for a snapshot to be started.
	snapshotPatience = 15 * time.Second
)

// snapshots gets verified states from the players. In a round, a frame asks all
// of them to vouch for the state after it; one of the majority is then asked for
// the bytes, which must match the voucher.
type snapshots struct {
	latest    snapshot
	routineAt time.Duration
	demandAt  time.Duration
	rounds    int

	round    int64 // the turn that the state comes before, or 0
	closeAt  time.Duration
	chosen   voucher // zero until the vote is over
	uploader *Member
	stallAt  time.Duration
	download download
}

// forget gives up on m as the uploader.
func (s *snapshots) forget(m *Member) {
	if s.uploader == m {
		m.voucher, s.uploader, s.download = voucher{}, nil, download{}
	}
}

func (s *snapshots) closeRound() {
	s.round, s.chosen, s.uploader, s.download = 0, voucher{}, nil, download{}
}

// hurry lets the next frame open a new round.
func (s *snapshots) hurry() {
	s.closeRound()
	s.demandAt = 0
}

// owe notes that m needs a snapshot from before turn or a later one.
func (q *Sequencer) owe(m *Member, turn int64) {
	if m.owed == 0 {
		m.owedSince = q.now
	}
	m.owed = max(m.owed, turn)
	if m.stateless {
		// Under Wait, the frames that bring the snapshot must not wait for it.
		for i := range (m.seats() & q.last.present).All() {
			q.lag(i)
		}
	}
}

func (m *Member) vouches() bool { return m.votes() && m.serializes }

// openRound reports whether the state before turn is to be a snapshot.
func (q *Sequencer) openRound(turn int64) bool {
	s := &q.snapshots
	if s.round != 0 || q.now < s.demandAt {
		return false
	}
	wanted := q.now >= s.routineAt || q.anyMember(func(m *Member) bool { return m.owed > s.latest.turn })
	if !wanted || !q.anyMember((*Member).vouches) {
		return false
	}
	s.round, s.closeAt, s.rounds = turn, q.now+vouchTime, s.rounds+1
	s.routineAt, s.demandAt = q.now+q.cfg.SnapshotInterval, q.now+minRoundGap
	return true
}

func (q *Sequencer) receiveVoucher(m *Member, in *codec.Reader) {
	switch v := readVoucher(in); {
	case in.Err() != nil || v.turn != q.snapshots.round || q.snapshots.chosen.turn != 0 && v != q.snapshots.chosen:
	case v.size == 0 || v.size > q.cfg.MaxSnapshot:
		q.status.BadSnapshots++
	default:
		m.voucher = v
	}
}

func (q *Sequencer) advanceSnapshots() {
	s := &q.snapshots
	if s.round == 0 {
		return
	}
	if s.chosen.turn == 0 {
		closed := q.reached(s.closeAt)
		if s.chosen = q.countVouchers(closed); s.chosen.turn == 0 {
			if closed {
				s.closeRound()
			}
			return
		}
	}
	if s.uploader != nil && q.reached(min(s.stallAt, s.closeAt)) {
		s.forget(s.uploader)
	}
	if s.uploader == nil {
		q.askForUpload()
	}
}

// countVouchers returns the voucher of the referee or of a majority, or zero.
// Until the vote is closed, those who have yet to answer count against.
func (q *Sequencer) countVouchers(closed bool) voucher {
	var best voucher
	lead, voters := 0, 0
	for _, m := range q.members {
		switch answered := m.voucher.turn == q.snapshots.round; {
		case !m.vouches():
		case m.isReferee() && answered:
			return m.voucher
		case m.isReferee() && !closed:
			voters += 2 * MaxSeats
		case answered:
			// If there is a majority, it outlasts all the others put together.
			if voters++; lead == 0 {
				best = m.voucher
			}
			if lead--; m.voucher == best {
				lead += 2
			}
		case !closed && !q.lagging(m):
			voters++
		}
	}
	backers := 0
	for _, m := range q.members {
		if m.vouches() && m.voucher == best {
			backers++
		}
	}
	if backers*2 <= voters {
		return voucher{}
	}
	return best
}

// askForUpload picks the referee, or else takes the backers in turn.
func (q *Sequencer) askForUpload() {
	s := &q.snapshots
	for i := range q.members {
		m := q.members[(i+s.rounds)%len(q.members)]
		if m.voucher == s.chosen && m.vouches() && (s.uploader == nil || m.isReferee()) {
			s.uploader = m
		}
	}
	if s.uploader == nil {
		s.closeRound()
		return
	}
	s.stallAt = q.now + uploadPatience
	s.closeAt = s.stallAt + time.Duration(s.chosen.size)*time.Second/minUploadRate
	q.reached(s.stallAt)
	s.uploader.stream.post(kindUpload, codec.AppendInt(nil, s.round))
}

func (q *Sequencer) receiveChunk(m *Member, msg []byte) bool {
	s := &q.snapshots
	c, ok := readChunk(msg)
	if !ok || m != s.uploader || c.stream != m.stream.id || c.match != q.charter.Match || c.turn != s.round {
		return ok
	}
	s.stallAt = q.now + uploadPatience
	if c.size == s.chosen.size {
		whole, done := s.download.add(c)
		if !done {
			return true
		}
		if whole.voucher() == s.chosen {
			q.acceptSnapshot(whole)
			return true
		}
	}
	q.status.BadSnapshots++
	s.forget(m)
	return true
}

func (q *Sequencer) acceptSnapshot(snap snapshot) {
	s := &q.snapshots
	s.closeRound()
	if snap.turn < q.log.start {
		return
	}
	s.latest, q.stored.stale = snap, true
	size := time.Duration(len(snap.data)) * time.Second
	s.routineAt = max(s.routineAt, q.now+size/routineRate)
	s.demandAt = max(s.demandAt, q.now+min(size/demandRate, maxRoundGap))
	q.status.Snapshots++
	q.trimLog(min(snap.turn, q.log.next()-q.base.turns(logRetention)))
}

func (q *Sequencer) trimLog(start int64) {
	q.log.trim(start)
	if q.snapshots.latest.turn < q.log.start {
		q.snapshots.latest = snapshot{}
	}
}

// serveSnapshot sends m the snapshot that it is owed, or gives up.
func (q *Sequencer) serveSnapshot(m *Member) {
	s := &q.snapshots
	switch {
	case m.owed == 0:
	case m.serializes && s.latest.turn >= m.owed:
		m.upload = upload{snapshot: s.latest, match: q.charter.Match}
		m.owed, m.delivered = 0, s.latest.turn
	case m.serializes && (q.phase == Paused || s.uploader != nil):
		m.owedSince = q.now
	case m.serializes && !q.reached(m.owedSince+snapshotPatience):
	case m.astray:
		q.drop(m, ErrDesync)
	case m.stateless:
		q.drop(m, ErrNoSnapshot)
	default:
		m.owed = 0 // it can go on with frames
	}
	if m.upload.active() {
		m.upload.pump(&m.stream)
		q.soon()
	}
}
