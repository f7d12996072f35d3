package lockstep_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	ms     = time.Millisecond
	tick60 = time.Second / 60
)

var roomKey = []byte("a key that players never see")

// A world is a room and its participants on a virtual clock.
type world struct {
	*netsim.Clock
	t       testing.TB
	profile netsim.Profile
	seed    uint64
	players []*player
	conns   []*conn

	cfg    lockstep.SequencerConfig
	q      *lockstep.Sequencer // nil while the relay is down
	wake   *netsim.Timer
	paused bool
	unread []func() // what reached a paused relay
	drops  []error
	store  store

	rules  lockstep.Rules   // with their defaults
	layout wire.Rules       // as much of them as it takes to parse a record
	forced lockstep.SeatSet // in the latest frame
}

func newWorld(t testing.TB, link string, cfg lockstep.SequencerConfig) *world {
	profile, err := netsim.ParseProfile(link)
	require.NoError(t, err)
	w := &world{Clock: netsim.NewClock(), t: t, profile: profile, seed: cfg.Seed, cfg: cfg}
	w.wake = w.NewTimer(w.advance)
	w.cfg.Key, w.cfg.Epoch.Number = roomKey, 1
	w.cfg.OnDrop = func(_ *lockstep.Member, cause error) { w.drops = append(w.drops, cause) }
	w.cfg.OnFrame = func(f *lockstep.Frame) {
		w.forced = 0
		for seat, input := range f.Inputs {
			if input.Status == lockstep.Forced {
				w.forced |= lockstep.Seats(seat)
			}
		}
		if cfg.OnFrame != nil {
			cfg.OnFrame(f)
		}
	}
	w.rules = cfg.Rules.WithDefaults()
	w.layout = wire.Rules{Seats: w.rules.Seats, InputSize: w.rules.InputSize, CommandBytes: w.rules.CommandBytes}
	w.q, err = lockstep.NewSequencer(w.Now(), w.cfg)
	require.NoError(t, err)
	return w
}

// room makes a world with a player in every seat, who all use cfg.
func room(t testing.TB, link string, rules lockstep.Rules, cfg lockstep.Config) *world {
	w := newWorld(t, link, lockstep.SequencerConfig{Rules: rules})
	for seat := range rules.Seats {
		w.seat(seat, cfg)
	}
	return w
}

func padRules(seats int) lockstep.Rules {
	return lockstep.Rules{Seats: seats, InputSize: 6, Buttons: []byte{0xff, 0xff}}
}

func (w *world) advance() {
	if w.q == nil || w.paused {
		return
	}
	if next := w.q.Advance(w.Now()); !next.IsZero() {
		if !next.After(w.Now()) {
			w.t.Fatal("Advance asked to be called again at once")
		}
		w.wake.Reset(next.Sub(w.Now()))
	}
	for _, c := range w.conns {
		c.down.Flush()
	}
}

// order has a host, who is there only for that, make a request.
func (w *world) order(v wire.Verb) {
	host := newPuppet(w.t, w.q, w.Now(), lockstep.Attachment{Role: lockstep.Host})
	host.send(wire.Request{Match: w.q.Status().Match, Verb: v})
	w.q.Detach(w.Now(), host.member)
	w.advance()
}

// label returns the label of the room's frames and inputs.
func (w *world) label() wire.Label {
	return wire.Label{Match: w.q.Status().Match, Epoch: w.cfg.Epoch.Number}
}

// pauseRelay stops the Sequencer for d. It then reads one message at a time,
// with an Advance after each: the worst order for those whose turn comes last.
func (w *world) pauseRelay(d time.Duration) {
	w.paused = true
	w.Run(d)
	w.paused = false
	w.advance()
	for _, read := range w.unread {
		read()
	}
	w.unread = nil
}

// crash kills the relay, and with it all that is in flight.
func (w *world) crash() {
	w.q = nil
	for _, p := range w.players {
		p.hangUp()
	}
}

// restart starts a relay in the next epoch.
func (w *world) restart(checkpoint []byte) {
	w.cfg.Epoch.Number++
	w.cfg.Rebuild, w.cfg.Checkpoint = true, checkpoint
	var err error
	w.q, err = lockstep.NewSequencer(w.Now(), w.cfg)
	require.NoError(w.t, err)
}

func (w *world) until(what string, limit time.Duration, done func() bool) {
	w.t.Helper()
	if !w.RunUntil(limit, done) {
		for i, p := range w.players {
			w.t.Logf("participant %d: %v %+v", i, p.err, p.Status())
		}
		w.t.Fatalf("after %v, still waiting until %s: %+v", limit, what, w.q.Status())
	}
}

// reach runs until the given participants, or all, have confirmed that many ticks.
func (w *world) reach(ticks lockstep.Tick, who ...*player) {
	w.t.Helper()
	if who == nil {
		who = w.players
	}
	limit := 10*time.Second + 2*time.Duration(max(ticks-w.q.Status().Confirmed, 0))*w.rules.TickDuration()
	w.until("tick "+strconv.Itoa(int(ticks)), limit, func() bool {
		for _, p := range who {
			if p.Status().Confirmed < ticks || p.Status().Waiting == lockstep.WaitSnapshot {
				return false
			}
		}
		return true
	})
}

// agree plays on for a second, and checks that the given participants, or all,
// are without error and have the same frames and states wherever they overlap.
func (w *world) agree(who ...*player) {
	w.t.Helper()
	if who == nil {
		who = w.players
	}
	if st := w.q.Status(); st.Phase != lockstep.Ended {
		w.reach(st.Confirmed+lockstep.Tick(w.rules.TickRate), who...)
	}
	for _, p := range who {
		require.NoError(w.t, p.err)
		require.Zero(w.t, p.Status().BadMessages)
		shared := 0
		for tick, seen := range p.seen {
			if other := who[0].at(lockstep.Tick(tick)); seen.frame != nil && other.frame != nil {
				shared++
				if !sameFrame(seen.frame, other.frame) || seen.sum != other.sum {
					w.t.Fatalf("tick %d differs:\n%+v %x\n%+v %x", tick, other.frame, other.sum, seen.frame, seen.sum)
				}
			}
		}
		require.NotZero(w.t, shared)
	}
}
