package lockstep

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// rebuildWindow is how long a rebuild waits from the first report, unless
	// every seat returns sooner.
	rebuildWindow = 1500 * time.Millisecond
	// An open window is looked at every rebuildPoll. A gap of rebuildPause means
	// that the Sequencer itself was held up.
	rebuildPoll  = 100 * time.Millisecond
	rebuildPause = 400 * time.Millisecond
	// keptSeatTime is how long a seat whose player has not returned stays present.
	keptSeatTime = 30 * time.Second

	// maxHoleDepth is how far below the highest recovered turn a missing one is
	// taken to have been in flight. A gap further down is merely old: somebody ran
	// those turns and has since forgotten them, so they must not be decided anew.
	maxHoleDepth = historyTurns / 2
	// maxClaim bounds the turns that a member may say it has run.
	maxClaim = 1 << 26
)

// A rebuild gathers what the returning members and the store hold. Charters and
// records are believed only under a valid seal, so all that a liar can do is
// withhold. Inputs and commands are believed only from their own seat.
type rebuild struct {
	closeAt time.Duration // never, until the first report is in
	checked time.Duration // when the window was last looked at
	charter *charter      // the latest
	records map[recordKey][]byte
	reports map[*Member]*report

	stored   *charter // of the checkpoint
	snapshot snapshot // likewise
}

type recordKey struct {
	match, seed uint64
	epoch       Epoch
	turn        int64
}

// A report is one member's word.
type report struct {
	charter  *charter
	used     int64                          // it has run the turns below
	inputs   map[int]*codec.InputLog[int64] // by seat
	commands []command
	cost     int
}

func newRebuild() *rebuild {
	return &rebuild{closeAt: never, records: make(map[recordKey][]byte), reports: make(map[*Member]*report)}
}

func (r *rebuild) offer(c *charter) {
	if r.charter == nil || c.supersedes(r.charter) {
		r.charter = c
	}
}

func (q *Sequencer) beginReport(m *Member, used int64, sealed []byte) {
	m.reporting = true
	if c, ok := q.sealer.openCharter(sealed); ok && c.Rules.Diff(*q.rules) == "" {
		q.rebuild.offer(c)
		q.rebuild.reports[m] = &report{charter: c, used: used, inputs: make(map[int]*codec.InputLog[int64])}
	} else if len(sealed) > 0 {
		q.status.BadMessages++
	}
}

func (q *Sequencer) receiveHeld(m *Member, k kind, in *codec.Reader) {
	if k == kindHeldAll {
		m.reporting = false
		// Until somebody is heard, it may be the Sequencer that is cut off.
		if r := q.rebuild; r != nil && r.closeAt == never && !m.isReferee() {
			r.closeAt, r.checked = q.now+rebuildWindow, q.now
		}
	}
	if q.rebuild == nil || q.rebuild.reports[m] == nil || !m.reporting {
		return
	}
	r := q.rebuild.reports[m]
	switch k {
	case kindHeldFrames:
		if !q.keepRecords(r.charter, in) {
			// One forgery ends the report, so that seals cannot be guessed at.
			m.reporting = false
			in.Fail()
		}
	case kindHeldInputs:
		i := int(in.Byte())
		if !m.seats().Has(i) {
			in.Fail()
			return
		}
		q.bundles.Read(in, q.rules.InputSize, func(turn int64, input []byte) {
			if r.inputs[i] == nil {
				r.inputs[i] = codec.NewInputLog[int64](q.rules.InputSize, inputTurns)
				r.inputs[i].Reset(turn)
			}
			r.inputs[i].Put(turn, input)
		})
	case kindHeldCommand:
		c := readCommand(in, q.rules)
		if r.cost += c.cost(); in.Err() != nil || !m.seats().Has(c.seat) || r.cost > maxCommandBacklog*m.seats().Len() {
			in.Fail()
			return
		}
		c.data = bytes.Clone(c.data)
		r.commands = append(r.commands, c)
	}
}

// keepRecords reads a turn and a run of records of c's match, and reports
// whether all were genuine.
func (q *Sequencer) keepRecords(c *charter, in *codec.Reader) bool {
	scratch := newRecord(&c.Rules)
	for turn := in.Index(); in.Len() > 0; turn++ {
		sealed := scratch.readSealed(in, &c.Rules)
		if sealed == nil {
			return false
		}
		if epoch, ok := q.sealer.author(c, turn, sealed); ok {
			q.rebuild.records[recordKey{c.Match, c.Seed, epoch, turn}] = bytes.Clone(sealed)
		} else if number, _ := binary.Uvarint(sealed); number >= c.eras[0].epoch.Number {
			return false
		}
	}
	return in.Err() == nil
}

// advanceRebuild ends the rebuild when every seat has reported, or the window
// has closed. A report that was begun in the window gets as long again.
func (q *Sequencer) advanceRebuild() {
	r := q.rebuild
	if r.closeAt == never {
		return
	}
	if gap := q.now - r.checked; gap >= rebuildPause {
		r.closeAt += gap // reports may be waiting, unread, in a socket
	}
	r.checked = q.now
	q.reached(q.now + rebuildPoll)
	busy := q.anyMember(func(m *Member) bool {
		return m.seats() != 0 && m.attached <= r.closeAt && (!m.hello || m.reporting)
	})
	switch {
	case !busy && q.occupied() == q.rules.allSeats():
	case !q.reached(r.closeAt), busy && !q.reached(r.closeAt+rebuildWindow):
		return
	}
	q.rebuild = nil
	switch {
	case r.charter == nil:
	case !r.charter.frozen:
		q.openLobby(r.charter.Match)
	default:
		q.recoverMatch(r)
	}
}

// history returns the recovered records that belong to the latest charter's
// history. Where two epochs decided one turn, the later stands.
func (r *rebuild) history() map[int64][]byte {
	c := r.charter
	records, authors := make(map[int64][]byte), make(map[int64]Epoch)
	for key, sealed := range r.records {
		if key.match == c.Match && key.seed == c.Seed && c.admits(key.epoch, key.turn) && key.epoch.Compare(authors[key.turn]) > 0 {
			records[key.turn], authors[key.turn] = sealed, key.epoch
		}
	}
	return records
}

// current returns the reports whose states belong to the latest charter's history.
func (r *rebuild) current(members []*Member) (reports []*report) {
	for _, m := range members {
		rep := r.reports[m]
		if rep != nil && rep.charter.sameMatch(&r.charter.Setup) && rep.used <= min(rep.charter.fork(r.charter), maxClaim) {
			reports = append(reports, rep)
		}
	}
	return reports
}

// furthest returns the most turns that anybody has run. If no record bears the
// claims out, only what all of them claim is believed.
func furthest(reports []*report, borneOut bool) (turns int64) {
	for i, rep := range reports {
		if i == 0 || (rep.used > turns) == borneOut {
			turns = rep.used
		}
	}
	return turns
}

// extent returns the turns that the new log will cover, and the first of them
// that must be decided anew. furthest is the most turns that anybody has run.
func extent(records map[int64][]byte, furthest int64) (start, fork, end int64) {
	if len(records) == 0 {
		return furthest, furthest, furthest
	}
	turns := slices.Sorted(maps.Keys(records))
	end = turns[len(turns)-1] + 1
	start = end
	for _, turn := range slices.Backward(turns) {
		if turn+1 < start && turn+1 < end-maxHoleDepth {
			break
		}
		start = turn
	}
	if furthest < start && furthest >= end-aheadTurns {
		start = furthest // nobody could run the frames above without these
	}
	for fork = start; records[fork] != nil; {
		fork++
	}
	return start, fork, end
}

// recoverMatch goes on with the match in r's charter.
func (q *Sequencer) recoverMatch(r *rebuild) {
	reports, records, snap := r.current(q.members), r.history(), r.snapshot
	if r.stored == nil || !r.stored.sameMatch(&r.charter.Setup) || snap.turn > r.stored.fork(r.charter) {
		snap = snapshot{}
	}
	start, fork, end := extent(records, max(furthest(reports, len(records) > 0), snap.turn))

	c := *r.charter
	c.eras = append(slices.Clone(c.eras[max(len(c.eras)-maxEras+1, 0):]), era{q.cfg.Epoch, fork, end})
	q.setCharter(&c)
	if end == 0 {
		q.setPhase(Loading)
		q.lobby.loadBy = q.now + q.cfg.LoadTimeout
		return
	}
	if q.cfg.OnStart != nil {
		q.cfg.OnStart(c.clone())
	}
	q.log = frameLog{start: start}
	if start <= snap.turn && snap.turn <= fork {
		q.snapshots.latest = snap
	}
	q.replayHistory(records, end, slices.DeleteFunc(reports, func(rep *report) bool { return rep.used < start }))
	q.reopen()
}

// reopen sets the recovered match going.
func (q *Sequencer) reopen() {
	q.audit.next = q.checksumsDue()
	for i := range q.seats {
		s := &q.seats[i]
		s.reset(q.log.next())
		if s.member == nil && s.tenure != tenureReleased && q.last.present.Has(i) {
			s.keptUntil, s.tenure = q.now+keptSeatTime, tenureHeld
			q.lag(i)
		}
	}
	q.lobby.recount = true
	q.run()
	q.obeyLast()
}
