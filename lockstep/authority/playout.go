package authority

import (
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep"
)

// A Moment is a time on the host's clock, in 256ths of a tick. It is an integer so
// that a client can put it in an input, and the host reads back exactly the same.
type Moment int64

const momentsPerTick = 256

// MomentOf returns the moment of the state published for tick.
func MomentOf(tick lockstep.Tick) Moment { return Moment(tick) * momentsPerTick }

const (
	defaultPlayoutDelay = 8

	// playoutSlew is the share by which drawn time runs fast or slow to make up a small error.
	// A large one, as a hitch leaves, closes at a speed that would end it in playoutClosing.
	playoutSlew    = 0.1
	playoutClosing = time.Second / 15
	// playoutJitter is the most by which a state is early or late by chance.
	playoutJitter = time.Second / 8
	// playoutPatience is how long drawn time waits at an overdue state for the next.
	playoutPatience = time.Second / 4
	// playoutLeap is the greatest error that drawn time eases away. It leaps over more.
	playoutLeap = 400 * time.Millisecond
	// playoutBurst is the ticks within which states count as having come together.
	playoutBurst = 0.25
)

// A Playout chooses the moment at which to draw other bodies: far enough behind the
// arriving states that there is one on each side of it, and moving evenly although
// they arrive unevenly. After a brief freeze of the host or the client, it recovers
// within half a second. Set its fields before the first Observe.
type Playout struct {
	// TickRate is the host's ticks in a second. Zero means 60.
	TickRate int
	// Delay is how many ticks to stay behind. Zero means 8, which rides out one lost
	// state and a tick of jitter when every third tick is published.
	Delay int

	started bool
	origin  time.Time
	// Times below are in ticks: since origin if their names end in At, and else the host's.
	newest, heardAt float64
	drawn, drawnAt  float64

	clock       hostClock
	beforeBurst hostClock // as it was before the states that came at heardAt
}

// Observe notes that the state of tick arrived now.
func (p *Playout) Observe(now time.Time, tick lockstep.Tick) {
	if !p.started {
		p.start(now, float64(tick))
	}
	if float64(tick) <= p.newest {
		return
	}
	at := p.ticks(now.Sub(p.origin))
	// Of states that come together only the newest tells the time. The others have waited, on
	// the link or for a game that hitched.
	if at-p.heardAt < playoutBurst {
		p.clock = p.beforeBurst
	}
	p.beforeBurst = p.clock
	p.newest = float64(tick)
	p.heardAt = at

	lead, leap := p.newest-at, p.ticks(playoutLeap)
	if lead < p.clock.lead-leap && p.drawn <= p.newest-p.delay() {
		p.clock.reset(lead) // nothing later has been drawn, so a mistake would cost nothing
		return
	}
	p.clock.observe(lead)
	if p.clock.lead < p.beforeBurst.lead-leap {
		p.drawn = min(p.drawn, p.newest)
	}
}

func (p *Playout) start(now time.Time, tick float64) {
	p.started = true
	p.origin = now
	p.newest = tick
	p.drawn = tick - p.delay()
	p.clock = newHostClock(tick, p.ticks(playoutJitter))
	p.beforeBurst = p.clock
}

// Moment returns the moment to draw now, or zero before any state. It runs backwards only when
// several states have shown that the host's clock lost over 0.4 s against ours. Even then it goes
// back no further than the newest state, so no body is drawn retracing its way.
func (p *Playout) Moment(now time.Time) Moment {
	if !p.started {
		return 0
	}
	at := max(p.ticks(now.Sub(p.origin)), p.drawnAt)
	elapsed := at - p.drawnAt
	next := p.drawn + elapsed
	gap := at + p.clock.lead - p.delay() - next
	reach := elapsed * max(playoutSlew, math.Abs(gap)/p.ticks(playoutClosing))
	if gap > p.ticks(playoutLeap) {
		reach = gap
	}
	next += min(max(gap, -reach), reach)
	if p.clock.overdue() && at-p.heardAt < p.ticks(playoutPatience) {
		next = min(next, p.newest)
	}
	p.drawn = max(p.drawn, next)
	p.drawnAt = at
	return Moment(math.Round(p.drawn * momentsPerTick))
}

func (p *Playout) ticks(d time.Duration) float64 {
	return d.Seconds() * float64(positiveOr(p.TickRate, defaultTickRate))
}

func (p *Playout) delay() float64 { return float64(positiveOr(p.Delay, defaultPlayoutDelay)) }
