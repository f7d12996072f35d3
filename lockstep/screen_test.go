package lockstep_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stepwire/stepwire/lockstep"
	"github.com/stepwire/stepwire/lockstep/internal/wire"
	"github.com/stepwire/stepwire/udp/netsim"
)

const (
	goodLink = "delay=20ms,jitter=2ms"
	badLink  = "delay=60ms,jitter=15ms,loss=8%"
)

// A loop is how a game calls Update. It is given the time at which the last frame's
// work ended, counted from the first frame, and returns the time of the next.
type loop func(dice *rand.Rand) func(free time.Duration) time.Duration

func hertz(rate float64) time.Duration { return time.Duration(math.Round(float64(time.Second) / rate)) }

// vsync waits for the next refresh of a screen, and wakes up to wobble early or late.
func vsync(rate float64, wobble time.Duration) loop {
	return func(dice *rand.Rand) func(time.Duration) time.Duration {
		var refresh time.Duration
		return func(free time.Duration) time.Duration {
			for refresh += hertz(rate); refresh+wobble < free; {
				refresh += hertz(rate)
			}
			return max(free, refresh-wobble+time.Duration(dice.Int64N(int64(2*wobble+1))))
		}
	}
}

// fixedRate is an engine that updates 60 times a second, each at a screen's next refresh.
func fixedRate(screen float64, wobble time.Duration) loop {
	return func(dice *rand.Rand) func(time.Duration) time.Duration {
		var due time.Duration
		return func(free time.Duration) time.Duration {
			due += tick60
			refresh := due.Truncate(hertz(screen)) + hertz(screen)
			return max(free, refresh+time.Duration(dice.Int64N(int64(2*wobble+1))))
		}
	}
}

// sleeping sleeps out what is left of each frame.
func sleeping(rate float64) loop {
	return func(*rand.Rand) func(time.Duration) time.Duration {
		var began time.Duration
		return func(free time.Duration) time.Duration {
			began = max(free, began+hertz(rate))
			return began
		}
	}
}

// dropping is a 60 Hz screen on which other work makes that share of frames miss a refresh.
func dropping(share float64) loop {
	return func(dice *rand.Rand) func(time.Duration) time.Duration {
		next := vsync(60, ms)(dice)
		return func(free time.Duration) time.Duration {
			if dice.Float64() < share {
				free += tick60 + 3*ms
			}
			return next(free)
		}
	}
}

// A screen is a player in a game loop, with what it has shown since the last reset.
type screen struct {
	*player
	cost   time.Duration // of a step; only the times given to Update show it
	varies float64       // the share by which that may differ in a frame
	dice   *rand.Rand
	next   func(time.Duration) time.Duration
	epoch  time.Duration

	shown
}

type shown struct {
	since            time.Duration
	first, last      lockstep.Status
	frames           int
	ticks            map[lockstep.Tick]int // how many frames ran that many new ticks
	slowest, fastest float64               // pace
	longestDelay     int
	causes           map[lockstep.LagCause]int
}

// sit puts a player with a link and a loop of its own in a seat.
func (w *world) sit(seat int, link string, l loop, cfg lockstep.Config) *screen {
	w.useLink(link)
	return w.show(w.seat(seat, cfg), l)
}

// useLink sets the link of those who join from now on.
func (w *world) useLink(link string) {
	var err error
	w.profile, err = netsim.ParseProfile(link)
	require.NoError(w.t, err)
}

func (w *world) show(p *player, l loop) *screen {
	s := &screen{player: p, dice: rand.New(rand.NewPCG(w.seed, uint64(len(w.players))+2))}
	p.conn.up.Echoes, p.conn.down.Echoes = true, true
	s.run(l)
	s.reset()
	p.afterUpdate = s.drawn
	return s
}

// run changes the loop, from the next frame on.
func (s *screen) run(l loop) {
	s.next = l(rand.New(rand.NewPCG(s.w.seed, 1)))
	s.epoch = 0
}

func (s *screen) reset() {
	s.shown = shown{
		since: s.w.Elapsed(), first: s.Status(), last: s.Status(), slowest: 1, fastest: 1,
		ticks: map[lockstep.Tick]int{}, causes: map[lockstep.LagCause]int{},
	}
}

func (s *screen) drawn(st lockstep.Status) {
	if s.err != nil {
		s.w.t.Fatal(s.err)
	}
	s.frames++
	s.ticks[st.Tick-s.last.Tick]++
	s.causes[st.LagCause]++
	s.slowest, s.fastest = min(s.slowest, st.Pace), max(s.fastest, st.Pace)
	s.longestDelay = max(s.longestDelay, st.Delay)
	s.last = st

	if s.epoch == 0 {
		s.epoch = s.w.Elapsed()
	}
	now := s.w.Elapsed() - s.epoch
	cost := s.cost + time.Duration(float64(s.cost)*s.varies*(2*s.dice.Float64()-1))
	s.timer.Reset(s.next(now+time.Duration(st.Steps)*cost) - now)
}

func (s *screen) fps() float64 { return float64(s.frames) / (s.w.Elapsed() - s.since).Seconds() }

// forced returns the share of the player's inputs that were forced.
func (s *screen) forced() float64 {
	return float64(s.last.Forced-s.first.Forced) / float64(s.last.Confirmed-s.first.Confirmed)
}

// depth returns the mean depth of a rollback.
func (s *screen) depth() float64 {
	return float64(s.last.ReplayedTicks-s.first.ReplayedTicks) / float64(max(s.last.Rollbacks-s.first.Rollbacks, 1))
}

// watch lets a match settle for a while, and then shows it for d.
func (w *world) watch(settle, d time.Duration, screens ...*screen) {
	w.reach(1)
	w.Run(settle)
	for _, s := range screens {
		s.reset()
	}
	w.Run(d)
}

func duelWorld(t testing.TB, seed uint64) *world {
	return newWorld(t, "clean", lockstep.SequencerConfig{Rules: padRules(2), Seed: mix(seed, 1) >> 8})
}

// delay holds each message on l for as long as extra says when it is sent.
func (w *world) delay(l *lane, extra func() time.Duration) {
	l.tamper = func(channel uint8, msg []byte) []byte {
		if extra() == 0 {
			return msg
		}
		send := l.Lane.Send
		if channel == wire.ChannelInputs {
			send = l.Lane.SendUnreliable
		}
		w.AfterFunc(extra(), func() {
			_ = send(channel, msg) // a Lane takes all
			l.Lane.Flush()
		})
		return nil
	}
}
