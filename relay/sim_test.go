package relay_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/auth"
	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/relay"
	"github.com/stepwire/stepwire/session"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	faultPeriod = 10 * time.Second // in which faults begin
	healLimit   = 30 * time.Second // for converging, once they have all ended
)

// TestSimulation runs the whole stack through faults that a seed chooses.
// STEPWIRE_SEEDS sets how many seeds run, and STEPWIRE_FIRST_SEED where they
// start. A failure prints the story of its seed.
func TestSimulation(t *testing.T) {
	first := setting(t, "STEPWIRE_FIRST_SEED", 1)
	seeds := setting(t, "STEPWIRE_SEEDS", 80)
	require.Positive(t, seeds, "STEPWIRE_SEEDS")
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", first+seed), func(t *testing.T) { simulate(t, first+seed) })
	}
}

// In this seed a spectator alone rebuilds the room before it has a snapshot, and
// both players come back too late, so nobody has a state to give. It does so
// on steady links and true clocks.
func TestAMatchOutlivesTheLossOfEveryState(t *testing.T) {
	simulateWith(t, 8673, func(*simulation) {})
}

// In this seed a spectator opens a lobby under the match's name after each of two
// restarts, and the second lobby's epoch is the lower. It must reach the match.
func TestASpectatorFindsTheMatchAfterTwoLobbiesOfItsName(t *testing.T) {
	simulate(t, 653)
}

// In this seed a room's record is written before its creator has a stored place, the
// relay is cut off, and the creator's friend is the first to reach the next owner.
func TestACreatorKeepsItsSeatWhenItsFriendRebuildsTheRoom(t *testing.T) {
	simulate(t, 923)
}

func TestSameSeedGivesTheSameTrace(t *testing.T) {
	traces := map[uint64]bool{}
	for seed := range uint64(4) {
		trace := simulate(t, seed)
		assert.Equal(t, trace, simulate(t, seed), "seed %d", seed)
		traces[trace] = true
	}
	assert.Len(t, traces, 4)
}

func setting(t *testing.T, name string, fallback uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, name)
	return n
}

// A simulation is one room, its relays and its people.
type simulation struct {
	*world
	rand        *rand.Rand
	rules       lockstep.Rules
	resume      time.Duration // the resume window, which some seeds make short
	keyLifetime time.Duration // likewise
	nodes       []*node
	people      []*person
	visitors    *visitors // to other rooms; may be nil
	story       []string

	down         map[*node]bool // crashed, and so not to be asked anything
	busyUntil    map[*node]time.Duration
	relayTrouble time.Duration // when the latest fault of a relay ends
	faultsEnd    time.Duration
	pauseUntil   time.Duration // the host keeps the match paused
	gaps         []gap

	ledger map[epochTick]uint64             // the state after each tick
	opened map[lockstep.Epoch]time.Duration // when a rebuild could have begun, at the earliest
}

type epochTick struct {
	epoch lockstep.Epoch
	seed  uint64
	tick  lockstep.Tick
}

// simulate runs one seed, and returns a hash of every packet in it.
func simulate(t *testing.T, seed uint64) uint64 {
	return simulateWith(t, seed, func(s *simulation) {
		s.unsettle(seed)
		s.visitors = s.inviteVisitors(seed)
	})
}

// simulateWith lets prepare change the people before they start.
func simulateWith(t *testing.T, seed uint64, prepare func(*simulation)) uint64 {
	w := newWorld(t, seed)
	s := &simulation{
		world: w, rand: w.Rand(), down: map[*node]bool{}, busyUntil: map[*node]time.Duration{},
		ledger: map[epochTick]uint64{}, opened: map[lockstep.Epoch]time.Duration{},
	}
	defer func() {
		if t.Failed() {
			for _, line := range s.story {
				t.Log(line)
			}
		}
	}()
	s.chooseRules()
	s.startRelays()
	s.invitePeople()
	prepare(s)
	s.tell("rules %+v, resume window %v", s.rules, s.resume)
	for range 2 + s.rand.IntN(8) {
		s.AfterFunc(s.upTo(faultPeriod), s.strike)
	}
	if len(s.nodes) > 1 && !s.oneIn(4) {
		s.AfterFunc(2*time.Second+s.upTo(faultPeriod/2), s.splitBrain)
	}
	s.Every(250*time.Millisecond, s.checkProgress)
	s.Run(faultPeriod)
	for s.Elapsed() < s.faultsEnd {
		s.Run(s.faultsEnd - s.Elapsed())
	}
	s.heal()
	s.checkConvergence()
	s.visitors.checkConvergence()
	return s.Hash()
}

func (s *simulation) tell(format string, args ...any) {
	s.story = append(s.story, fmt.Sprintf("%7.3f  ", s.Elapsed().Seconds())+fmt.Sprintf(format, args...))
}

func (s *simulation) upTo(d time.Duration) time.Duration {
	return time.Duration(s.rand.Int64N(int64(d)))
}
func (s *simulation) oneIn(n int) bool { return s.rand.IntN(n) == 0 }

func pick[T any](s *simulation, choices ...T) T { return choices[s.rand.IntN(len(choices))] }

func (s *simulation) chooseRules() {
	s.rules = lockstep.Rules{
		Seats:       pick(s, 1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 8),
		InputSize:   pick(s, 0, 1, 2, 2, 6, 64),
		TickRate:    pick(s, 10, 20, 20, 30, 30, 60),
		InputScale:  pick(s, 0, 0, 0, 1, 2),
		Late:        pick(s, lockstep.Deadline, lockstep.Deadline, lockstep.Deadline, lockstep.Wait),
		WaitTimeout: 2 * time.Second,
		Desync:      pick(s, lockstep.Halt, lockstep.Repair),
	}
	if s.oneIn(50) {
		s.rules.Seats, s.rules.TickRate = pick(s, 16, 64), 10
	} else if s.oneIn(50) {
		s.rules.Seats, s.rules.TickRate = 2, 240
	}
	s.rules.MinPlayers = s.rules.Seats
	if s.rules.Seats > 2 && s.oneIn(3) {
		s.rules.MinPlayers--
	}
	s.resume = pick(s, 0, 0, 2*time.Second)
}

func (s *simulation) startRelays() {
	var opts relay.Options
	opts.Listen.ResumeWindow = s.resume
	s.keyLifetime = pick(s, 0, 0, 4*time.Second)
	opts.Listen.KeyLifetime = s.keyLifetime
	opts.TokenKeys = []auth.TokenKey{tokenKey(s.t)}
	if s.oneIn(5) {
		opts.NewGame = func(string, lockstep.Setup) (lockstep.Stepper, error) { return &tally{}, nil }
	}
	if s.oneIn(2) {
		s.nodes = []*node{s.relay(opts)}
	} else {
		s.nodes = s.cluster(pick(s, 1, 2, 2, 3), opts)
	}
	s.tell("%d relays, store %t, game %t, key lifetime %v", len(s.nodes), s.store != nil, opts.NewGame != nil, opts.Listen.KeyLifetime)
}

// invitePeople fills the seats. Most people are steady: their links and
// machines fail, but their processes last and tell the truth.
func (s *simulation) invitePeople() {
	for seat := 0; seat < s.rules.Seats; {
		p := s.newPerson()
		for range min(pick(s, 1, 1, 1, 1, 2), s.rules.Seats-seat) {
			p.opts.Seats = append(p.opts.Seats, seat)
			seat++
		}
	}
	if last := s.people[len(s.people)-1]; len(s.people) > 1 {
		last.fragile = true
		last.lies = len(s.people) > 2 && !s.oneIn(4)
		if last.lies && s.resume != 0 {
			// The others' connections may time out, and a false checksum halts a duel.
			s.rules.Desync = lockstep.Repair
		}
		if s.rules.Seats-len(last.opts.Seats) >= s.rules.MinPlayers {
			last.arrives = s.upTo(faultPeriod)
		}
	}
	if s.oneIn(4) {
		p := s.newPerson()
		p.opts.Spectate, p.fragile, p.arrives = true, true, s.upTo(faultPeriod)
	}
	for i, p := range s.people {
		p.opts.Rules = s.rules
		claims := auth.Claims{Player: p.host.Name(), Seats: p.opts.Seats}
		if i == 0 {
			claims.Role = "host"
		}
		if i == 0 || s.oneIn(3) {
			p.opts.Token = s.token(claims)
		}
		s.tell("%s: seats %v, path %s, link %v, lies %t", p.host.Name(), p.opts.Seats, p.opts.Dial.Path, p.link, p.lies)
		s.AfterFunc(p.arrives, p.start)
	}
}

func (s *simulation) newPerson() *person {
	p := &person{s: s, host: s.host("player"), arrives: s.upTo(300 * time.Millisecond)}
	p.link = netsim.MustProfile(pick(s, "clean", "clean", "delay=5ms", "loss5", "delay=40ms,jitter=20ms,loss=3%,reorder=5%,duplicate=5%"))
	p.host.SetProfile(p.link)
	p.opts = relay.JoinOptions{Room: "friday", Player: p.host.Name()}
	p.opts.Dial.ResumeWindow = s.resume
	p.opts.Dial.Path = pick(s, session.Auto, session.Auto, session.Auto, session.UDP, session.WebSocket, session.Hybrid)
	s.people = append(s.people, p)
	return p
}

// heal mends whatever the faults left broken.
func (s *simulation) heal() {
	s.tell("healed")
	for _, n := range s.nodes {
		s.revive(n)
	}
	for _, p := range s.people {
		p.host.SetProfile(clean)
		if p.lies {
			p.honestFrom = s.Elapsed()
			p.crash(0)
		}
	}
}
