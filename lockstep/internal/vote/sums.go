package vote

import (
	"slices"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// A sumQueue is a member's consecutive checksums that have not been judged.
type sumQueue struct {
	first wire.SumIndex
	sums  []uint32
}

// ForgetSums drops the checksums of a state that the member no longer has.
func (b *Ballot) ForgetSums() { b.sums = sumQueue{} }

// Memory returns how many bytes the ballot's checksums take.
func (b *Ballot) Memory() int { return 4 * cap(b.sums.sums) }

func (q *sumQueue) end() wire.SumIndex { return q.first + wire.SumIndex(len(q.sums)) }

func (q *sumQueue) at(index wire.SumIndex) (uint32, bool) {
	if index < q.first || index >= q.end() {
		return 0, false
	}
	return q.sums[index-q.first], true
}

// add appends a checksum. After a gap, which a snapshot leaves, it starts afresh.
func (q *sumQueue) add(index wire.SumIndex, sum uint32) {
	if index != q.end() {
		q.first = index
		q.sums = q.sums[:0]
	}
	q.sums = append(q.sums, sum)
}

// trim drops the checksums below index.
func (q *sumQueue) trim(index wire.SumIndex) {
	n := min(max(index-q.first, 0), wire.SumIndex(len(q.sums)))
	q.first += n
	q.sums = slices.Delete(q.sums, 0, int(n))
}

// An agreement is the checksum that stands. The zero value stands for none.
type agreement struct {
	sum    uint32
	weight uint8 // how many players hold it, or refereeWeight
}

const (
	outvotingWeight = 2             // the least that outvotes one player
	refereeWeight   = wire.MaxSeats // outvotes all of them
)

// isMajorityOf reports whether more than half of that many voters hold the checksum.
func (a agreement) isMajorityOf(voters int) bool { return int(a.weight)*2 > voters }

// keptAgreements is how many agreed checksums are kept for latecomers.
const keptAgreements = 2048

// agreements is a ring of the latest ones. It is the largest thing in most rooms, so
// it keeps their fields apart, where they need no padding.
type agreements struct {
	sums    [keptAgreements]uint32
	weights [keptAgreements]uint8
}

func (r *agreements) at(index wire.SumIndex) agreement {
	return agreement{r.sums[index%keptAgreements], r.weights[index%keptAgreements]}
}

func (r *agreements) set(index wire.SumIndex, a agreement) {
	r.sums[index%keptAgreements] = a.sum
	r.weights[index%keptAgreements] = a.weight
}

// tally returns the checksum that stands, and how many voters were heard. It is
// the referee's, or else the commonest. A tie goes to a host, then to the lowest seat.
func tally(voters []Voter, index wire.SumIndex) (best agreement, heard int) {
	var sums [wire.MaxSeats]uint32 // by each voter's first seat
	var all, hosts wire.Seats
	for i := range voters {
		v := &voters[i]
		sum, ok := v.sums.at(index)
		if !ok || !v.counts() {
			continue
		}
		if v.Role == wire.Referee {
			return agreement{sum, refereeWeight}, 1
		}
		seat := v.Seats.First()
		sums[seat] = sum
		all |= 1 << seat
		if v.Role == wire.Host {
			hosts |= 1 << seat
		}
	}
	for _, group := range [...]wire.Seats{hosts, all &^ hosts} {
		for seat := range group.All() {
			candidate := agreement{sum: sums[seat]}
			for other := range all.All() {
				if sums[other] == candidate.sum {
					candidate.weight++
				}
			}
			if candidate.isMajorityOf(all.Len()) {
				return candidate, all.Len()
			}
			if candidate.weight > best.weight {
				best = candidate
			}
		}
	}
	return best, all.Len()
}
