package relay_test

import (
	"encoding/binary"
	"errors"
	"maps"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	// promptReturn is well inside the rebuild window, so that a report on a lossy
	// link has time to arrive.
	promptReturn = 700 * time.Millisecond
	// Once its own and the relays' troubles are this long past, a player must not
	// stall for stallLimit, whatever the others do. On a lossy link TCP may take
	// three times that by itself.
	recoveryTime = 6 * time.Second
	stallLimit   = time.Second
)

// A person is a place in the room, filled by one process after another.
type person struct {
	s       *simulation
	host    *netsim.Host
	link    netsim.Profile
	opts    relay.JoinOptions
	arrives time.Duration
	fragile bool // its process may crash or leave
	lies    bool

	honestFrom time.Duration
	sickUntil  time.Duration
	process    *process // nil between two
	processes  uint16
}

// A process is a player that checks the promises as it plays.
type process struct {
	player
	person  *person
	id      uint16
	honest  bool
	started time.Duration

	said, ordered uint32
	heard         map[string]bool
	lastOrder     map[[3]byte]uint32 // by seat and process

	epoch    lockstep.Epoch
	sawMatch bool // it has seen a match start
	// late means that it may hold frames that the room has gone on without.
	late       bool
	lateUntil  lockstep.Tick
	everLate   bool
	progressAt time.Duration
	idleAt     time.Duration // when it last had no match running, or no state to run it from
}

// A gap is a command that a process gave and the match skipped.
type gap struct {
	seat    int
	process uint16
	tick    lockstep.Tick
}

func (p *person) start() {
	s := p.s
	p.processes++
	pr := &process{
		player: player{w: s.world, host: p.host, sums: map[lockstep.Tick]uint64{}, saved: p.opts.Ticket},
		person: p, id: p.processes, honest: !p.lies || p.honestFrom > 0, started: s.Elapsed(),
		heard: map[string]bool{}, lastOrder: map[[3]byte]uint32{},
	}
	p.process = pr
	pr.dial(pick(s, s.nodes...).url(), p.opts)
	require.NoError(s.t, pr.err)
	var transport lockstep.Transport = pr.Client
	if !pr.honest {
		transport = &liar{Transport: transport, s: s, scruples: pick(s, 20, 2000, 2000)}
		pr.game.bugAt = pick(s, 0, 0, lockstep.Tick(1+s.rand.IntN(5*s.rules.TickRate))) // so all its checksums are false
	}
	pr.play(transport, lockstep.Config{Input: steer, OnConfirmed: pr.confirmed, OnNotice: pr.noticed, OnStart: pr.matchStarted})
	pr.period, pr.updated = s.rules.TickDuration(), pr.act
}

// crash ends the process, and starts another with its ticket after a while.
func (p *person) crash(after time.Duration) {
	if p.process != nil {
		p.opts.Ticket, p.process = p.process.saved, nil
		p.host.Crash()
		p.s.AfterFunc(after, p.start)
	}
}

// act follows each update.
func (pr *process) act() {
	s := pr.person.s
	pr.person.opts.Ticket = pr.saved
	if pr.err != nil {
		s.tell("%s fails: %v", pr.host.Name(), pr.err)
		require.True(s.t, !pr.honest || pr.mayFail(), "%s failed: %v", pr.host.Name(), pr.err)
		pr.person.crash(500 * time.Millisecond)
		return
	}
	pr.followEpoch()
	if pr.status.Phase != lockstep.Running || pr.status.Waiting == lockstep.WaitSnapshot {
		pr.idleAt = s.Elapsed()
	}
	if !s.oneIn(s.rules.TickRate / 2) {
		return
	}
	if pr.status.Role == lockstep.Host && pr.status.Phase == lockstep.Ended {
		_ = pr.session.Rematch() // asked again until it happens
	} else if pr.status.Role == lockstep.Host && pr.status.Phase == lockstep.Paused && s.Elapsed() > s.pauseUntil {
		_ = pr.session.Resume()
	}
	number := func(n uint32) []byte {
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(nil, pr.id), n)
	}
	if pr.session.Say(0, number(pr.said)) == nil {
		pr.said++
	}
	if pr.status.Seat >= 0 && pr.session.Command(pr.status.Seat, number(pr.ordered+1)) == nil {
		pr.ordered++
	}
}

// mayFail reports whether the process's error is one that its faults explain.
func (pr *process) mayFail() bool {
	if errors.Is(pr.err, relay.ErrRoomClosed) {
		return pr.progressAt == 0 // its lobby may have lost its name to a recovered match
	}
	return !pr.Joined() && !errors.Is(pr.err, relay.ErrBadRequest) && !errors.Is(pr.err, relay.ErrRulesDiffer)
}

// followEpoch checks that the epoch only rises once a match has started, and judges
// whether the process reached each one in time to be owed its frames. Before that it
// may be sent to another room, whose epochs say nothing about the last one's.
func (pr *process) followEpoch() {
	s, status := pr.person.s, pr.session.Status()
	epoch, mustRise := status.Epoch, pr.sawMatch
	pr.sawMatch = pr.sawMatch || status.Phase > lockstep.Loading
	if epoch == pr.epoch {
		return
	}
	if mustRise {
		require.Positive(s.t, epoch.Compare(pr.epoch), "%s went back to an older epoch", pr.host.Name())
	}
	if _, known := s.opened[epoch]; !known {
		s.opened[epoch] = 0
		for _, n := range s.owners() {
			if room, _ := n.friday(); room.Epoch == epoch {
				s.opened[epoch] = s.Elapsed() - s.Now().Sub(room.Opened)
			}
		}
	}
	opened := s.opened[epoch]
	seated := len(pr.person.opts.Seats) > 0 // a rebuild does not wait for spectators
	prompt := seated && s.Elapsed()-opened < promptReturn && pr.person.sickUntil < opened && epoch.Number == pr.epoch.Number+1
	pr.late = pr.late || !prompt && pr.epoch.Number > 0
	pr.everLate = pr.everLate || pr.late
	pr.epoch, pr.lateUntil = epoch, pr.status.Tick+lockstep.Tick(4*s.rules.TickRate)
	s.tell("%s is in epoch %d on %s at tick %d, late %t", pr.host.Name(), epoch.Number, pr.Stats().Relay, pr.status.Confirmed, pr.late)
}

func (pr *process) matchStarted(lockstep.Setup) {
	clear(pr.sums)
	clear(pr.lastOrder)
	pr.lateUntil = 0
}

func (pr *process) confirmed(f *lockstep.Frame, sum uint64) {
	s, name := pr.person.s, pr.host.Name()
	if !pr.honest {
		return
	}
	pr.followEpoch()
	if old, again := pr.sums[f.Tick]; again && old != sum {
		require.Failf(s.t, "a confirmed frame changed", "%s, tick %d", name, f.Tick)
	}
	pr.sums[f.Tick], pr.progressAt = sum, s.Elapsed()
	pr.late = pr.late && f.Tick < pr.lateUntil
	if !pr.late {
		key := epochTick{pr.epoch, f.Seed, f.Tick}
		if other, known := s.ledger[key]; known && other != sum {
			require.Failf(s.t, "two players of one epoch disagree", "%s, tick %d", name, f.Tick)
		}
		s.ledger[key] = sum
	}
	pr.checkAuthors(f)
}

// checkAuthors checks that nobody invented an honest seat's input, and that its
// commands come once and in order.
func (pr *process) checkAuthors(f *lockstep.Frame) {
	s := pr.person.s
	var liars lockstep.SeatSet
	for _, p := range s.people {
		if p.lies {
			liars |= lockstep.Seats(p.opts.Seats...)
		}
	}
	for seat, in := range f.Inputs {
		if len(in.Data) > 0 && in.Data[0] != 0 && int(in.Data[0]) != seat+1 && !liars.Has(seat) {
			require.Failf(s.t, "an input was invented", "seat %d, tick %d", seat, f.Tick)
		}
	}
	for _, c := range f.Commands {
		if liars.Has(c.Seat) {
			continue
		}
		author, number := [3]byte{byte(c.Seat), c.Data[0], c.Data[1]}, binary.BigEndian.Uint32(c.Data[2:])
		require.Greater(s.t, number, pr.lastOrder[author], "a command of seat %d came twice or out of order, at tick %d", c.Seat, f.Tick)
		if last, known := pr.lastOrder[author]; known && number != last+1 {
			s.gaps = append(s.gaps, gap{c.Seat, binary.BigEndian.Uint16(c.Data), f.Tick})
		}
		pr.lastOrder[author] = number
	}
}

func (pr *process) noticed(notice lockstep.Notice) {
	s, name := pr.person.s, pr.host.Name()
	if !pr.honest {
		return
	}
	pr.followEpoch()
	switch n := notice.(type) {
	case lockstep.Message:
		key := n.Name + string(n.Data)
		require.False(s.t, pr.heard[key] && !s.liar(n.Name), "%s heard a message of %s twice", name, n.Name)
		pr.heard[key] = true
	case lockstep.FramesLost:
		s.tell("%s lost frames %d to %d", name, n.From, n.To)
		require.True(s.t, pr.late || pr.person.sickUntil > s.opened[pr.epoch], "%s returned in time, and yet lost frames", name)
		maps.DeleteFunc(pr.sums, func(tick lockstep.Tick, _ uint64) bool { return tick >= n.From })
		clear(pr.lastOrder)
	case lockstep.Restored:
		s.tell("%s restored tick %d", name, n.Tick)
		clear(pr.lastOrder)
	case lockstep.Desync:
		s.tell("%s hears of a desync at tick %d by %v", name, n.Tick, n.Culprits)
	}
}

func (s *simulation) liar(name string) bool {
	for _, p := range s.people {
		if p.lies && p.host.Name() == name {
			return true
		}
	}
	return false
}

// checkProgress holds that a bad player spoils only their own game.
func (s *simulation) checkProgress() {
	for _, p := range s.people {
		pr := p.process
		if pr == nil || !pr.honest || len(p.opts.Seats) == 0 || s.rules.Late == lockstep.Wait || pr.progressAt == 0 {
			continue
		}
		quiet := max(pr.progressAt, pr.idleAt)
		if trouble := max(p.sickUntil, s.relayTrouble); trouble > 0 {
			// A short key can expire before a dead control channel is noticed.
			quiet = max(quiet, trouble+recoveryTime+2*s.keyLifetime)
		}
		limit := stallLimit
		if p.link.Loss > 0 {
			limit *= 3
		}
		if s.Elapsed()-quiet > limit {
			require.Failf(s.t, "a healthy player stalled", "%s: %+v", p.host.Name(), pr.status)
		}
	}
}

// checkConvergence requires that everybody plays one match on one relay, and
// agrees on all of its past.
func (s *simulation) checkConvergence() {
	healed := s.Elapsed()
	together := func() bool {
		first := s.people[0].process
		for _, p := range s.people {
			pr := p.process
			if pr == nil || first == nil || pr.epoch != first.epoch || pr.progressAt < healed+time.Second || pr.status.Lagging || pr.sums[first.status.Confirmed-lockstep.Tick(s.rules.TickRate)] == 0 {
				return false
			}
		}
		return len(s.owners()) == 1
	}
	for ; !together(); s.Run(250 * time.Millisecond) {
		if s.Elapsed() > healed+healLimit {
			for _, p := range s.people {
				if p.process != nil {
					s.tell("%s: %+v", p.host.Name(), p.process.status)
				}
			}
			require.Failf(s.t, "no convergence", "%d relays have the room", len(s.owners()))
		}
	}
	past := map[lockstep.Tick]uint64{}
	for _, p := range s.people {
		require.Equal(s.t, lockstep.Seats(p.opts.Seats...), p.process.Seats())
		for _, g := range s.gaps {
			// Only the frames that died with a relay can take commands with them.
			if p.process.status.Seat == g.seat && p.process.id == g.process && !p.process.everLate {
				require.Failf(s.t, "a command was dropped", "seat %d, before tick %d", g.seat, g.tick)
			}
		}
		for tick, sum := range p.process.sums {
			if other, known := past[tick]; known && other != sum {
				require.Failf(s.t, "the players' pasts differ", "%s, tick %d", p.host.Name(), tick)
			}
			past[tick] = sum
		}
	}
}
