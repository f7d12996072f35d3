package lockstep

import (
	"bytes"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	ms     = time.Millisecond
	tick60 = time.Second / 60
)

var roomKey = []byte("a key that players never see")

// seeds returns how many seeds a seeded suite runs.
func seeds(quick int) int {
	if n, err := strconv.Atoi(os.Getenv("STEPWIRE_SEEDS")); err == nil {
		return n
	}
	return quick
}

// A world is a room and its participants on a virtual clock.
type world struct {
	*netsim.Clock
	t       testing.TB
	profile netsim.Profile
	seed    uint64
	players []*player

	cfg    SequencerConfig
	q      *Sequencer // nil while the relay is down
	wake   *netsim.Timer
	paused bool
	unread []func() // what reached a paused relay
	drops  []error
}

func newWorld(t testing.TB, link string, cfg SequencerConfig) *world {
	profile, err := netsim.ParseProfile(link)
	require.NoError(t, err)
	w := &world{Clock: netsim.NewClock(), t: t, profile: profile, seed: cfg.Seed, cfg: cfg}
	w.wake = w.NewTimer(w.advance)
	w.cfg.Key, w.cfg.Epoch.Number = roomKey, 1
	w.cfg.OnDrop = func(_ *Member, cause error) { w.drops = append(w.drops, cause) }
	w.q, err = NewSequencer(w.Now(), w.cfg)
	require.NoError(t, err)
	return w
}

// room makes a world with a player in every seat, who all use cfg.
func room(t testing.TB, link string, rules Rules, cfg Config) *world {
	w := newWorld(t, link, SequencerConfig{Rules: rules})
	for seat := range rules.Seats {
		w.seat(seat, cfg)
	}
	return w
}

func padRules(seats int) Rules { return Rules{Seats: seats, InputSize: 6, Buttons: []byte{0xff, 0xff}} }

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
	for _, p := range w.players {
		if p.conn != nil {
			p.conn.down.flush()
		}
	}
}

// order does what a host's request would.
func (w *world) order(v verb) {
	w.q.setTime(w.Now())
	w.q.carryOut(v, 0)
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
	w.q, err = NewSequencer(w.Now(), w.cfg)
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
func (w *world) reach(ticks Tick, who ...*player) {
	w.t.Helper()
	if who == nil {
		who = w.players
	}
	limit := 10*time.Second + 2*time.Duration(max(ticks-w.q.Status().Confirmed, 0))*w.q.rules.TickDuration()
	w.until("tick "+strconv.Itoa(int(ticks)), limit, func() bool {
		for _, p := range who {
			if p.status.Confirmed < ticks || p.match.stateless {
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
	if st := w.q.Status(); st.Phase != Ended {
		w.reach(st.Confirmed+Tick(w.q.rules.TickRate), who...)
	}
	for _, p := range who {
		require.NoError(w.t, p.err)
		require.Zero(w.t, p.status.BadMessages)
		shared := 0
		for tick, seen := range p.seen {
			if other := who[0].at(Tick(tick)); seen.frame != nil && other.frame != nil {
				shared++
				if !sameFrame(seen.frame, other.frame) || seen.sum != other.sum {
					w.t.Fatalf("tick %d differs:\n%+v %x\n%+v %x", tick, other.frame, other.sum, seen.frame, seen.sum)
				}
			}
		}
		require.NotZero(w.t, shared)
	}
}

// A conn is one connection between a participant and a Sequencer.
type conn struct {
	up, down lane
	member   *Member
}

// A lane is one direction of a conn. It models what ack gives: a reliable
// message is repeated for three ticks, and then resent until it gets through.
type lane struct {
	w       *world
	link    *netsim.Link
	deliver func(channel uint8, msg []byte)
	// tamper may replace a message, or drop it by returning nil.
	tamper      func(channel uint8, msg []byte) []byte
	dark, full  bool // it loses all, or it refuses all
	echoes      bool // each packet is sent twice, as ack does on a lossy path
	dead, dirty bool

	flushes, bytes, largest int
}

func (l *lane) Send(channel uint8, msg []byte) error { return l.send(channel, msg, 0) }

func (l *lane) SendUnreliable(channel uint8, msg []byte) error {
	l.largest = max(l.largest, len(msg))
	return l.send(channel, msg, -1)
}

func (l *lane) send(channel uint8, msg []byte, try int) error {
	if l.full {
		return ErrBacklog
	}
	l.dirty, l.bytes = true, l.bytes+len(msg)
	if msg = bytes.Clone(msg); l.tamper != nil {
		msg = l.tamper(channel, msg)
	}
	if msg != nil {
		l.transmit(channel, msg, try)
	}
	return nil
}

func (l *lane) transmit(channel uint8, msg []byte, try int) {
	now := l.w.Elapsed()
	fate := l.link.Send(now, len(msg))
	if fate.Copies == 0 && l.echoes {
		fate = l.link.Send(now, len(msg))
		fate.At[0] += 4 * ms
	}
	switch {
	case l.dead:
	case fate.Copies > 0 && !l.dark:
		l.w.AfterFunc(fate.At[0]-now, func() {
			if !l.dead {
				l.deliver(channel, msg)
			}
		})
	case try >= 3:
		l.w.AfterFunc(120*ms, func() { l.transmit(channel, msg, try+1) })
	case try >= 0:
		l.w.AfterFunc(tick60, func() { l.transmit(channel, msg, try+1) })
	}
}

func (l *lane) flush() {
	if l.dirty {
		l.dirty = false
		l.flushes++
	}
}
