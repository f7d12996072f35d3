package lockstep

import (
	"bytes"
	"slices"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/codec"
)

const (
	// maxMisses is how many turns running a seat is forced before it is lagging.
	maxMisses = 3
	// A lagging seat is waited for again after recoveryTime of punctual inputs.
	// Each relapse within relapseTime doubles that, up to maxRelapses times.
	recoveryTime = 250 * time.Millisecond
	relapseTime  = 30 * time.Second
	maxRelapses  = 5
)

// A seat is the Sequencer's state for one seat, whoever holds it.
type seat struct {
	member *Member
	profile
	announceAt time.Duration
	tenure     tenure
	keptUntil  time.Duration // it stays present with no member, after a rebuild

	inputs *codec.InputLog[int64] // from the next turn on
	heard  int64                  // one more than the highest turn that it has sent

	commands    []command // waiting for a frame
	commandCost int

	misses   int
	lagging  bool
	punctual int64 // turns running, while lagging
	relapses int
	laggedAt time.Duration
}

// reset readies the seat for a match that goes on from turn.
func (s *seat) reset(turn int64) {
	s.inputs.Reset(turn)
	s.dropCommands()
	s.heard, s.misses, s.lagging, s.relapses = turn, 0, false, 0
	s.keptUntil = 0
}

// vacate keeps the commands that are waiting: they may be a player's last word.
func (s *seat) vacate(turn int64) {
	s.member, s.misses, s.lagging = nil, 0, false
	s.inputs.Reset(turn)
}

func (s *seat) dropCommands() { s.commands, s.commandCost = nil, 0 }

// takeCommands moves the waiting commands that fit in budget to dst.
func (s *seat) takeCommands(dst []command, budget int) []command {
	n := 0
	for ; n < len(s.commands) && s.commands[n].cost() <= budget; n++ {
		budget -= s.commands[n].cost()
		s.commandCost -= s.commands[n].cost()
	}
	dst = append(dst, s.commands[:n]...)
	s.commands = slices.Delete(s.commands, 0, n)
	return dst
}

func (q *Sequencer) receiveCommand(m *Member, in *codec.Reader) {
	c := readCommand(in, q.rules)
	s := &q.seats[c.seat]
	if in.Err() != nil || s.member != m || !m.following || s.commandCost+c.cost() > maxCommandBacklog {
		in.Fail()
		return
	}
	c.data = bytes.Clone(c.data)
	s.commands, s.commandCost = append(s.commands, c), s.commandCost+c.cost()
}

// receiveInputs takes in m's bundles and its ping.
func (q *Sequencer) receiveInputs(m *Member, msg []byte) bool {
	in := codec.NewReader(msg)
	if readLabel(&in) != q.label() || !m.welcomed {
		return in.Err() == nil
	}
	ok := true
	for in.Len() > 0 {
		switch i := int(in.Byte()); {
		case i == fieldClock:
			if p := readPing(&in); in.Err() == nil {
				q.receivePing(m, p)
			}
		case !m.seats().Has(i):
			return false
		case q.phase < Running:
			return true
		default:
			ok = q.receiveBundle(i, &in) && ok
		}
	}
	return ok && in.Err() == nil
}

// receiveBundle reports false if the bundle reaches into the far future.
func (q *Sequencer) receiveBundle(i int, in *codec.Reader) bool {
	s, next := &q.seats[i], q.log.next()
	heard, ok := s.heard, true
	q.bundles.Read(in, q.rules.InputSize, func(turn int64, input []byte) {
		switch {
		case turn >= next+inputTurns:
			ok = false
			return
		case s.inputs.Put(turn, input):
			q.noteInput(i, turn, input)
		case turn < next && turn >= s.heard:
			q.status.LateInputs++
		}
		s.heard = max(s.heard, turn+1)
	})
	if s.lagging && s.heard > heard {
		q.watchRecovery(i, heard)
	}
	return ok
}

// watchRecovery judges a lagging seat that has just sent the turns from first.
// It goes by the deadline, since a frame that waits for nobody goes out sooner.
func (q *Sequencer) watchRecovery(i int, first int64) {
	s := &q.seats[i]
	if q.now > q.deadline(first) {
		s.punctual = 0
		return
	}
	s.punctual += s.heard - first
	if s.punctual >= q.base.turns(recoveryTime<<s.relapses) {
		s.lagging, s.misses = false, 0
		q.seatsChanged |= 1 << i
	}
}

// lag stops waiting for a seat.
func (q *Sequencer) lag(i int) {
	s := &q.seats[i]
	if s.lagging {
		return
	}
	if s.laggedAt != 0 && q.now-s.laggedAt < relapseTime {
		s.relapses = min(s.relapses+1, maxRelapses)
	} else {
		s.relapses = 0
	}
	s.lagging, s.punctual, s.laggedAt = true, 0, q.now
	q.seatsChanged |= 1 << i
	q.lobby.recount = true
}
