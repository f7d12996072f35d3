package vote

import (
	"crypto/sha256"
	"errors"
	"hash"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/catchup"
	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// VouchTime is how long a vote stays open, and so how far behind a Session may
	// be and still vouch.
	VouchTime = 2 * time.Second
	// Snapshots taken on demand are from minRoundGap to maxRoundGap apart, so
	// that no member can keep the players busy serialising.
	minRoundGap = time.Second
	maxRoundGap = 10 * time.Second
	// forgoTime outlasts a member's patience, so that one who can get no snapshot is
	// told so rather than kept waiting for ever.
	forgoTime = 2 * catchup.Patience
	// These rates, in bytes a second, space out large snapshots.
	routineRate = 16 << 10
	demandRate  = 256 << 10
	// An uploader is given up after uploadPatience without a chunk, or when it
	// is slower than minUploadRate bytes a second.
	uploadPatience = 4 * time.Second
	minUploadRate  = 16 << 10
	// chunksPerCheck bounds the hashing in one step, although one late chunk can
	// make thousands ready.
	chunksPerCheck = 16
)

// Nobody stands for no voter.
const Nobody = -1

// ErrBadSnapshot reports a voucher of an impossible size, or an upload that does
// not match its voucher.
var ErrBadSnapshot = errors.New("bad snapshot")

type roundState uint8

const (
	// idle waits until a round is due. Open leads out.
	idle roundState = iota
	// voting collects vouchers, until one has a majority or the time is up.
	voting
	// choosing has a voucher, and needs one of its backers to upload.
	choosing
	// uploading takes in chunks. A bad or slow upload leads back to choosing.
	uploading
)

// A Round gets checked snapshots from the players, one at a time. A record asks
// all of them to vouch for the state after it. One of the majority is then asked
// for the bytes, which must match the voucher.
type Round struct {
	interval time.Duration
	maxSize  int

	routineAt time.Duration // when the next is due anyway
	demandAt  time.Duration // the earliest that one may open
	opened    int           // how many have, so that the backers take turns
	lasted    time.Duration // how long the last one took that gave a snapshot

	attempt
}

// An attempt is the part of a Round that each opening resets.
type attempt struct {
	state    roundState
	turn     wire.Turn // that the snapshot comes before
	openedAt time.Duration
	chosen   wire.Voucher // from choosing on
	upload   upload       // while uploading
}

type upload struct {
	from       *Ballot
	chunkDue   time.Duration
	uploadEnds time.Duration
	chunks     link.Download
	checked    int // chunks, which are in the digest
	digest     hash.Hash
	raw        []byte // scratch
}

// NewRound returns an idle Round that is due at once.
func NewRound(interval time.Duration, maxSize int) Round {
	return Round{interval: interval, maxSize: maxSize, lasted: VouchTime}
}

// Postpone puts the next routine round a whole interval away.
func (r *Round) Postpone(now time.Duration) { r.routineAt = now + r.interval }

// Active reports whether a round is open.
func (r *Round) Active() bool { return r.state != idle }

// Uploading returns the turn of the snapshot that a member is sending, or NoSnapshot.
func (r *Round) Uploading() wire.Turn {
	if r.state != uploading {
		return wire.NoSnapshot
	}
	return r.turn
}

// Due reports whether a round should open. It is demanded if a member is waiting
// for a newer snapshot than the room has.
func (r *Round) Due(now time.Duration, demanded bool) bool {
	return r.state == idle && now >= r.demandAt && (demanded || now >= r.routineAt)
}

// Open starts the vote on the state before turn, unless nobody could vouch.
func (r *Round) Open(now time.Duration, turn wire.Turn, voters []Voter) bool {
	if !slices.ContainsFunc(voters, func(v Voter) bool { return v.vouches() }) {
		return false
	}
	r.attempt = attempt{state: voting, turn: turn, openedAt: now}
	r.opened++
	r.routineAt = now + r.interval
	r.demandAt = now + minRoundGap
	return true
}

// Abandon closes any open round, and lets the next one open at once.
func (r *Round) Abandon() {
	r.close()
	r.demandAt = 0
}

// Forgo closes any open round, and lets none open for a while: the room has no memory
// for a snapshot.
func (r *Round) Forgo(now time.Duration) {
	r.close()
	r.demandAt = now + forgoTime
}

// Memory returns about how many bytes have been uploaded.
func (r *Round) Memory() int { return r.upload.chunks.Memory() }

func (r *Round) close() { r.attempt = attempt{} }

// Vouch takes in a member's voucher. Once one is chosen, others are ignored.
func (r *Round) Vouch(b *Ballot, v wire.Voucher) error {
	if r.state == idle || v.Turn != r.turn || r.state != voting && v != r.chosen {
		return nil
	}
	if v.Size == 0 || v.Size > r.maxSize {
		return ErrBadSnapshot
	}
	b.voucher = v
	return nil
}

// Advance moves an open round on. It returns the voter who is now to be asked for
// an upload, or Nobody, and when to call it again if nothing else happens, or Never.
func (r *Round) Advance(now time.Duration, voters []Voter) (uploader int, next time.Duration) {
	if r.state == voting {
		r.count(now, voters)
	}
	if r.state == uploading && now >= r.deadline() {
		r.Withdraw(r.upload.from)
	}
	uploader = Nobody
	if r.state == choosing {
		uploader = r.choose(now, voters)
	}
	return uploader, r.deadline()
}

func (r *Round) deadline() time.Duration {
	switch r.state {
	case voting:
		return r.openedAt + VouchTime
	case uploading:
		return min(r.upload.chunkDue, r.upload.uploadEnds)
	}
	return wire.Never
}

// count ends the vote if it has a winner, or its time is up.
func (r *Round) count(now time.Duration, voters []Voter) {
	closed := now >= r.deadline()
	if winner, ok := elect(voters, r.turn, closed); ok {
		r.state = choosing
		r.chosen = winner
	} else if closed {
		r.close()
	}
}

// elect returns the voucher of the referee or of a majority. Until the vote is
// closed it waits for the referee, and players who may yet answer count against.
func elect(voters []Voter, turn wire.Turn, closed bool) (wire.Voucher, bool) {
	var leader wire.Voucher
	lead, electorate, refereeDue := 0, 0, false
	for i := range voters {
		v := &voters[i]
		if !v.vouches() {
			continue
		}
		switch answered := v.voucher.Turn == turn; {
		case v.Role == wire.Referee && answered:
			return v.voucher, true
		case v.Role == wire.Referee:
			refereeDue = !closed
		case answered:
			// Boyer and Moore's vote: a majority outlasts all the others together.
			electorate++
			if lead == 0 {
				leader = v.voucher
			}
			if v.voucher == leader {
				lead++
			} else {
				lead--
			}
		case !closed && !v.Lagging:
			electorate++
		}
	}
	backers := 0
	for i := range voters {
		if voters[i].backs(leader) {
			backers++
		}
	}
	return leader, !refereeDue && leader.Turn == turn && backers*2 > electorate
}

func (v *Voter) backs(voucher wire.Voucher) bool { return v.vouches() && v.voucher == voucher }

// choose starts an upload from the referee, or else from the backer whose turn it
// is. With no backer left, it closes the round.
func (r *Round) choose(now time.Duration, voters []Voter) int {
	uploader := Nobody
	for n := range voters {
		i := (n + r.opened) % len(voters)
		if voters[i].backs(r.chosen) && (uploader == Nobody || voters[i].Role == wire.Referee) {
			uploader = i
		}
	}
	if uploader == Nobody {
		r.close()
		return Nobody
	}
	r.state = uploading
	r.upload = upload{
		from:       voters[uploader].Ballot,
		chunkDue:   now + uploadPatience,
		uploadEnds: now + uploadPatience + timeToSend(r.chosen.Size, minUploadRate),
		digest:     sha256.New(),
	}
	return uploader
}

// Withdraw gives up on a member's upload, if it is the uploader, and does not ask
// it again in this round.
func (r *Round) Withdraw(b *Ballot) {
	if r.state == uploading && r.upload.from == b {
		b.voucher = wire.Voucher{}
		r.state = choosing
		r.upload = upload{}
	}
}

// Receive takes in a chunk. Check comes next.
func (r *Round) Receive(now time.Duration, from *Ballot, c wire.Chunk) error {
	if r.state != uploading || r.upload.from != from || c.Turn != r.turn {
		return nil
	}
	if c.Size != r.chosen.Size {
		r.Withdraw(from)
		return ErrBadSnapshot
	}
	if isNew := r.upload.chunks.Add(c); isNew {
		r.upload.chunkDue = now + uploadPatience
	}
	return nil
}

// Unchecked reports whether Check has work to do.
func (r *Round) Unchecked() bool { return r.upload.checked < r.upload.chunks.Parcel().Chunks() }

// Check hashes a few of the chunks that have arrived. If that completes a snapshot
// which matches its voucher, it closes the round and returns the snapshot.
func (r *Round) Check(now time.Duration) (*link.Parcel, error) {
	if !r.Unchecked() {
		return nil, nil
	}
	u, parcel := &r.upload, r.upload.chunks.Parcel()
	u.chunkDue = now + uploadPatience
	for end := min(u.checked+chunksPerCheck, parcel.Chunks()); u.checked < end; u.checked++ {
		var err error
		if u.raw, err = parcel.AppendRaw(u.raw[:0], u.checked); err != nil {
			r.Withdraw(u.from)
			return nil, ErrBadSnapshot
		}
		u.digest.Write(u.raw)
	}
	if r.Unchecked() || !parcel.Complete() {
		return nil, nil
	}
	if [sha256.Size]byte(u.digest.Sum(nil)) != r.chosen.Digest {
		r.Withdraw(u.from)
		return nil, ErrBadSnapshot
	}
	r.lasted = now - r.openedAt
	r.close()
	return new(parcel), nil
}

// Forecast returns how long a member that demands a snapshot now can expect to wait.
func (r *Round) Forecast(now time.Duration) time.Duration {
	if r.state != idle {
		spent := now - r.openedAt
		return max(r.lasted-spent, spent/2) // one that is overdue may be so for a while yet
	}
	return max(r.demandAt-now, 0) + r.lasted
}

// Kept puts off the next round, by the size of the snapshot that the room has kept.
func (r *Round) Kept(now time.Duration, size int) {
	r.routineAt = max(r.routineAt, now+timeToSend(size, routineRate))
	r.demandAt = max(r.demandAt, now+min(timeToSend(size, demandRate), maxRoundGap))
}

func timeToSend(size, rate int) time.Duration {
	return time.Duration(size) * time.Second / time.Duration(rate)
}
