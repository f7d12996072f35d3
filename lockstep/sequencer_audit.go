package lockstep

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// A checksum is judged without those who have not sent theirs after
	// auditTime, without the referee after refereeTime, and without those who
	// could change the outcome after quorumTime, which outlasts most outages.
	auditTime   = 2 * time.Second
	refereeTime = 8 * time.Second
	quorumTime  = 30 * time.Second
	// auditHistory is how many agreed checksums are kept for latecomers.
	auditHistory = 2048
)

// An audit compares the members' checksums, in order. They are numbered by
// tick, divided by Rules.ChecksumInterval.
type audit struct {
	due    bool // something has changed since the last look
	next   int64
	agreed []agreement // a ring of those below next; nil until there is one
}

type agreement struct {
	sum    uint32
	weight uint8 // how many players hold it, or refereeWeight; 0 if unknown
}

const (
	outvoting     = 2        // the least weight that outvotes one player
	refereeWeight = MaxSeats // outvotes all of them
)

// A checksumQueue is a member's checksums that have not been judged.
type checksumQueue struct {
	first int64
	sums  []uint32
}

func (c *checksumQueue) at(index int64) (uint32, bool) {
	if index < c.first || index >= c.end() {
		return 0, false
	}
	return c.sums[index-c.first], true
}

func (c *checksumQueue) end() int64 { return c.first + int64(len(c.sums)) }

// tickOf returns the tick that a checksum is taken after.
func (q *Sequencer) tickOf(index int64) int64 { return (index+1)*int64(q.rules.ChecksumInterval) - 1 }

// checksumsDue returns how many checksums the confirmed turns call for.
func (q *Sequencer) checksumsDue() int64 {
	return max(q.base.firstTick(q.log.next())/int64(q.rules.ChecksumInterval), 0)
}

func (q *Sequencer) receiveChecksums(m *Member, in *codec.Reader) {
	first, data := in.Index(), in.Bytes(4*maxChecksumBatch)
	if in.Err() != nil || len(data)%4 != 0 || first+int64(len(data)/4) > q.checksumsDue() {
		in.Fail()
		return
	}
	for index := first; len(data) > 0 && m.following && !m.astray; index, data = index+1, data[4:] {
		sum, c := binary.BigEndian.Uint32(data), &m.checksums
		if index < q.audit.next {
			q.judgeLate(m, index, sum)
			continue
		}
		if index != c.end() {
			c.first, c.sums = index, c.sums[:0]
		}
		c.sums = append(c.sums, sum)
	}
	q.audit.due = true
}

// votes reports whether m's word on the state counts.
func (m *Member) votes() bool {
	return m.following && !m.astray && !m.stateless && (m.seats() != 0 || m.isReferee())
}

func (q *Sequencer) lagging(m *Member) bool {
	return m.seats() != 0 && q.seats[m.seats().First()].lagging
}

// advanceAudit judges every checksum for which enough members have been heard.
func (q *Sequencer) advanceAudit() {
	a := &q.audit
	if !a.due {
		return
	}
	a.due = false
	first := a.next
	for a.next < q.checksumsDue() && q.judge(a.next) {
		a.next++
	}
	if a.next == first {
		return
	}
	for _, m := range q.members {
		c := &m.checksums
		judged := min(max(a.next-c.first, 0), int64(len(c.sums)))
		c.first, c.sums = c.first+judged, slices.Delete(c.sums, 0, int(judged))
	}
}

// judge settles one checksum, or reports false if it must wait for more.
func (q *Sequencer) judge(index int64) bool {
	age := q.base.duration(q.base.firstTick(q.log.next()) - q.tickOf(index))
	if q.anyMember(func(m *Member) bool {
		expected := age < auditTime && !q.lagging(m) || age < refereeTime && m.isReferee()
		return expected && m.votes() && m.follow.checksums && m.checksums.end() <= index
	}) {
		return false
	}
	best, voters := q.tally(index)
	tied := int(best.weight)*2 <= voters
	switch late, excused := q.absentees(index); {
	case voters == 0:
	case int(best.weight)*2 <= voters+late && late > 0 && age < quorumTime:
		return false
	case tied && excused > 0:
		best, voters = agreement{}, 0 // a later checksum, which they will have, decides
	}
	if q.audit.agreed == nil {
		q.audit.agreed = make([]agreement, auditHistory)
	}
	q.audit.agreed[index%auditHistory] = best

	var differing []*Member
	for _, m := range q.members {
		if sum, ok := m.checksums.at(index); ok && voters > 0 && !m.astray && sum != best.sum {
			differing = append(differing, m)
		}
	}
	if differing != nil {
		q.desync(q.tickOf(index), differing, tied)
	}
	return true
}

// absentees counts the players of the match who have not sent a checksum: the
// late ones, who may yet, and the excused, who have started from a later snapshot.
func (q *Sequencer) absentees(index int64) (late, excused int) {
	for i := range q.last.present.All() {
		switch m := q.seats[i].member; {
		case m == nil:
			late++
		case m.astray || i != m.seats().First():
		case m.checksums.end() <= index:
			late++
		case m.checksums.first > index:
			excused++
		}
	}
	return late, excused
}

// tally returns the checksum that stands: the referee's, or else the commonest.
// A tie goes to a host, then to the lowest seat.
func (q *Sequencer) tally(index int64) (best agreement, voters int) {
	var sums [MaxSeats]uint32
	var hosts, players SeatSet
	for _, m := range q.members {
		sum, ok := m.checksums.at(index)
		switch seat := m.seats().First(); {
		case !ok || !m.votes():
		case m.isReferee():
			return agreement{sum, refereeWeight}, 1
		case m.attachment.Role == Host:
			sums[seat], hosts = sum, hosts|1<<seat
		default:
			sums[seat], players = sum, players|1<<seat
		}
	}
	all := hosts | players
	for _, group := range [...]SeatSet{hosts, players} {
		for seat := range group.All() {
			if int(best.weight)*2 > all.Len() {
				break
			}
			a := agreement{sum: sums[seat]}
			for other := range all.All() {
				if sums[other] == a.sum {
					a.weight++
				}
			}
			if a.weight > best.weight {
				best = a
			}
		}
	}
	return best, all.Len()
}

// judgeLate holds a latecomer's checksum against what was agreed without it.
func (q *Sequencer) judgeLate(m *Member, index int64, sum uint32) {
	if q.audit.agreed == nil || index < q.audit.next-auditHistory {
		return
	}
	switch a := &q.audit.agreed[index%auditHistory]; {
	case a.weight == 0 || a.sum == sum:
	case m.isReferee():
		// The players agreed on a wrong state before the referee was there.
		*a = agreement{sum, refereeWeight}
		wrong := slices.DeleteFunc(slices.Clone(q.members), func(o *Member) bool { return o == m || !o.following || o.astray })
		if len(wrong) > 0 {
			q.desync(q.tickOf(index), wrong, false)
		}
	case a.weight >= outvoting || m.seats() == 0:
		q.desync(q.tickOf(index), []*Member{m}, false)
	case q.countVoters() <= 2:
		// It is one's word against another's. With more, later checksums decide.
		q.desync(q.tickOf(index), []*Member{m}, true)
	}
}

func (q *Sequencer) countVoters() (n int) {
	for _, m := range q.members {
		if m.votes() {
			n++
		}
	}
	return n
}

// desync tells the room that some members' states differ after tick, and
// arranges a snapshot for them: to compare with, or to be repaired from.
func (q *Sequencer) desync(tick int64, differing []*Member, tied bool) {
	var culprits SeatSet
	for _, m := range differing {
		m.astray = true
		if !tied {
			culprits |= m.seats()
		}
		if m.serializes {
			q.owe(m, q.log.next()+1)
		}
	}
	haltAll := tied && q.rules.Desync == Halt
	for _, m := range q.members {
		v := verdict{tick: tick, culprits: culprits, astray: slices.Contains(differing, m)}
		v.halt = haltAll || v.astray && (q.rules.Desync == Halt || !m.serializes || q.phase == Ended)
		if v.halt && m.following {
			m.haltAt = q.now + 2*haltTime
		}
		// A spectator's trouble is its own.
		if m.following && (v.astray || tied || culprits != 0) {
			m.stream.post(kindDesync, v.encode(nil))
		}
	}
	if haltAll {
		q.snapshots.hurry()
		q.carryOut(verbEnd, 0)
		q.soon()
	}
	q.status.Desyncs++
	if q.cfg.OnDesync != nil {
		q.cfg.OnDesync(Desync{Tick: Tick(tick), Culprits: culprits})
	}
}
