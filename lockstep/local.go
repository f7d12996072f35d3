package lockstep

import (
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/link"
	"github.com/stepwire/stepwire/lockstep/internal/pace"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// Nobody joins a local match late, so it needs no snapshots and only a short log.
	localSnapshotInterval = 365 * 24 * time.Hour
	localLogBytes         = 1 << 20
	// maxLocalLeap is the most ticks, at 60 Hz, that one Update counts. After a longer
	// hitch the match goes on from where it was, since nobody has played on meanwhile.
	maxLocalLeap = 8
)

// NewLocalSession is NewSession without a network, for practice or a shared keyboard. The
// session is the Host of a room of its own, and holds every seat, so Config.Input supplies
// any computer players too.
//
// Tick 0 runs in the first Update, and a pause ends in the first Update after Resume. There
// is no input delay unless Config.Delay asks for one. Nothing is guessed, so the game needs
// only Step. The matches' seeds derive from the time that the first Update is given.
func NewLocalSession(rules Rules, game Stepper, cfg Config) (*Session, error) {
	q, err := NewSequencer(time.Time{}, SequencerConfig{Rules: rules, SnapshotInterval: localSnapshotInterval, MaxLog: localLogBytes})
	if err != nil {
		return nil, err
	}
	room := &localRoom{sequencer: q}
	room.member, err = q.Attach(room.now, localLink{&room.inbox}, Attachment{Seats: SeatSet(q.rules.AllSeats()), Role: Host})
	if err != nil {
		return nil, err
	}
	cfg.NoPrediction = true
	s, err := NewSession(room, game, cfg)
	if err != nil {
		return nil, err
	}
	s.offline = &offlinePlay{
		inbox:  &room.inbox,
		settle: func(now time.Time, elapsed time.Duration) { s.settleOffline(room, now, elapsed) },
	}
	return s, nil
}

// offlinePlay is what a Session keeps of its localRoom. It does not name the room's type,
// which would link a Sequencer into every game, and add to every page's download.
type offlinePlay struct {
	inbox    *link.Pipe
	settle   func(now time.Time, elapsed time.Duration)
	position float64 // in ticks, of the input that is due
}

// A localRoom is a Transport with a Sequencer inside it. While a match runs, that
// Sequencer's clock moves only to confirm what the Session has sent. So no input is ever
// late, and no frame is ever waited for.
type localRoom struct {
	sequencer *Sequencer
	member    *Member
	inbox     link.Pipe
	now       time.Time
}

// A localLink carries what the Sequencer sends. Its unreliable messages are about clocks
// and other players, of which there are none.
type localLink struct{ *link.Pipe }

func (localLink) SendUnreliable(uint8, []byte) error { return nil }

func (r *localRoom) Send(channel uint8, msg []byte) error {
	r.sequencer.Receive(r.now, r.member, channel, msg)
	return nil
}

func (r *localRoom) SendUnreliable(channel uint8, msg []byte) error { return r.Send(channel, msg) }

func (r *localRoom) Flush() {
	q := r.sequencer
	q.Advance(r.now)
	for q.phase == Running && q.table.Inputs(q.last.Present) == pace.AllInputs {
		r.now = q.born.Add(q.schedule.ConfirmAt(q.log.Next(), pace.AllInputs))
		q.Advance(r.now)
	}
	r.now = q.born.Add(q.now)
}

func (r *localRoom) Poll(handle func(channel uint8, msg []byte)) error {
	r.inbox.Drain(handle)
	return nil
}

// settleOffline has the session and its room talk until neither has more to say, which
// takes a network several round trips.
func (s *Session) settleOffline(r *localRoom, now time.Time, elapsed time.Duration) {
	if !s.join.Greeted() {
		r.sequencer.cfg.Seed = uint64(now.UnixNano())
	}
	if r.sequencer.phase != Running {
		r.now = r.now.Add(elapsed)
	}
	for s.err == nil {
		if s.match != nil {
			s.prepare(s.match)
		}
		r.Flush()
		if r.inbox.Empty() {
			return
		}
		r.inbox.Drain(s.onMessage)
	}
}

// keepLocalPace is keepPace for a session that has only its own clock to follow.
func (s *Session) keepLocalPace(m *match) {
	r := s.offline
	delay := s.cfg.Delay.within(0)
	// Halfway through a tick, the loop's wobble is least likely to cross into another.
	next := float64(m.sim.Next()) + 0.5
	if m.pacer.Running() {
		furthest := next + m.pacer.Delay() + float64(wire.From60Hz(maxLocalLeap, m.rules.TickRate)-1)
		m.passed = max(min(m.passed, furthest-r.position), 0)
		r.position += m.passed
	} else {
		r.position = next + delay
	}
	m.pacer.Move(m.passed, pace.Goal{Input: r.position, Delay: delay})
}
