package vote

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// A checksum is judged without those who have not sent theirs after
	// playerTime, without the referee after refereeTime, and without those who
	// could change the outcome after quorumTime, which outlasts most outages.
	// All three are in match time.
	playerTime  = 2 * time.Second
	refereeTime = 8 * time.Second
	quorumTime  = 30 * time.Second
)

// A Verdict says that some voters' states differ from the one that stands.
type Verdict struct {
	Tick      wire.Tick // the state after it differs
	Differing []int
	Tied      bool // there was no majority, so nobody is to blame
}

// An Audit compares the members' checksums, in order.
type Audit struct {
	rules   *wire.Rules
	base    wire.Timebase
	changed bool          // since Judge last had to wait
	next    wire.SumIndex // to judge
	agreed  *agreements   // those below next; nil until there is one
}

// NewAudit returns an Audit of the checksums after that many ticks.
func NewAudit(rules *wire.Rules, ticks wire.Tick) Audit {
	return Audit{rules: rules, base: rules.Timebase(), next: rules.SumsIn(ticks)}
}

// Touch notes that a turn was confirmed or a member has gone, either of which may
// end a wait.
func (a *Audit) Touch() { a.changed = true }

// Pending reports whether Judge may get further, with that many ticks confirmed.
func (a *Audit) Pending(confirmed wire.Tick) bool {
	return a.changed && a.next < a.rules.SumsIn(confirmed)
}

// Submit takes in a voter's checksums. Those that were judged without it are
// compared with what was agreed, which may give a verdict.
func (a *Audit) Submit(voters []Voter, from int, batch wire.Checksums) (verdict *Verdict) {
	a.changed = true
	v := &voters[from]
	if !v.State.Following() || v.State.IsDesynced() {
		return nil
	}
	for i := range batch.Len() {
		index, sum := batch.First+wire.SumIndex(i), batch.At(i)
		if index >= a.next {
			v.sums.add(index, sum)
			continue
		}
		agreed := a.recall(index)
		if agreed.weight == 0 || agreed.sum == sum {
			continue
		}
		if v.Role == wire.Referee {
			// The players agreed on a wrong state before the referee was there.
			a.agreed.set(index, agreement{sum, refereeWeight})
			if verdict == nil {
				verdict = a.overrule(voters, from, index)
			}
			continue
		}
		outvoted := agreed.weight >= outvotingWeight || v.Seats == 0
		// One player against another is a tie. If there are more, later checksums decide.
		if outvoted || countVoters(voters) <= 2 {
			return &Verdict{Tick: a.rules.TickOf(index), Differing: []int{from}, Tied: !outvoted}
		}
	}
	return verdict
}

// recall returns what was agreed for a checksum that has been judged, if that is still kept.
func (a *Audit) recall(index wire.SumIndex) agreement {
	if a.agreed == nil || index < a.next-keptAgreements {
		return agreement{}
	}
	return a.agreed.at(index)
}

// overrule finds against everybody but the referee.
func (a *Audit) overrule(voters []Voter, referee int, index wire.SumIndex) *Verdict {
	var differing []int
	for i := range voters {
		if state := voters[i].State; i != referee && state.Following() && !state.IsDesynced() {
			differing = append(differing, i)
		}
	}
	if differing == nil {
		return nil
	}
	return &Verdict{Tick: a.rules.TickOf(index), Differing: differing}
}

func countVoters(voters []Voter) (n int) {
	for i := range voters {
		if voters[i].counts() {
			n++
		}
	}
	return n
}

// Judge settles checksums until it must wait for more, or finds a desync. After a
// verdict, mark the differing voters as desynced and call it again. The seats in
// present are those of the latest confirmed turn.
func (a *Audit) Judge(confirmed wire.Tick, present wire.Seats, voters []Voter) (verdict *Verdict) {
	first := a.next
	for end := a.rules.SumsIn(confirmed); a.next < end && verdict == nil; a.next++ {
		age := a.base.Duration(confirmed - a.rules.TickOf(a.next))
		agreed, tied, ok := decide(voters, present, a.next, age)
		if !ok {
			break
		}
		if a.agreed == nil {
			a.agreed = new(agreements)
		}
		a.agreed.set(a.next, agreed)
		if differing := dissenters(voters, a.next, agreed); differing != nil {
			verdict = &Verdict{Tick: a.rules.TickOf(a.next), Differing: differing, Tied: tied}
		}
	}
	a.changed = verdict != nil
	if a.next > first {
		for i := range voters {
			voters[i].sums.trim(a.next)
		}
	}
	return verdict
}

// decide returns what stands for one checksum, or false if it is too soon to say.
func decide(voters []Voter, present wire.Seats, index wire.SumIndex, age time.Duration) (agreed agreement, tied, ok bool) {
	for i := range voters {
		v := &voters[i]
		expected := age < playerTime && !v.Lagging || age < refereeTime && v.Role == wire.Referee
		if expected && v.counts() && v.CanChecksum && v.sums.end() <= index {
			return agreement{}, false, false
		}
	}
	agreed, heard := tally(voters, index)
	if heard == 0 {
		return agreement{}, false, true
	}
	late, excused := absentees(voters, present, index)
	if late > 0 && age < quorumTime && !agreed.isMajorityOf(heard+late) {
		return agreement{}, false, false
	}
	tied = !agreed.isMajorityOf(heard)
	if tied && excused > 0 {
		return agreement{}, false, true // a later checksum, which they will have, decides
	}
	return agreed, tied, true
}

// absentees counts the players of the match who have not sent a checksum: the
// late ones, who may yet, and the excused, who have started from a later snapshot.
func absentees(voters []Voter, present wire.Seats, index wire.SumIndex) (late, excused int) {
	unattached := present
	for i := range voters {
		v := &voters[i]
		unattached &^= v.Seats
		if !present.Has(v.Seats.First()) || v.State.IsDesynced() {
			continue
		}
		if v.sums.end() <= index {
			late++
		} else if v.sums.first > index {
			excused++
		}
	}
	return late + unattached.Len(), excused
}

// dissenters lists the voters, spectators included, whose checksum is not the agreed one.
func dissenters(voters []Voter, index wire.SumIndex, agreed agreement) (differing []int) {
	if agreed.weight == 0 {
		return nil
	}
	for i := range voters {
		sum, ok := voters[i].sums.at(index)
		if ok && sum != agreed.sum && !voters[i].State.IsDesynced() {
			differing = append(differing, i)
		}
	}
	return differing
}
