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
	playoutSmoothing    = 0.05 // share of each state's earliness or lateness that is believed
	playoutSlew         = 0.1  // most by which drawn time may run fast or slow
	// playoutWitnesses is how many very late states in a row, over a quarter of a second, show
	// that the host's clock has lost time. Those that an outage held up come all at once.
	playoutWitnesses = 4
)

// A Playout chooses the moment at which to draw other bodies: far enough behind the
// arriving states that there is one on each side of it, and moving evenly although
// they arrive unevenly. Set its fields before the first Observe.
type Playout struct {
	// TickRate is the host's ticks in a second. Zero means 60.
	TickRate int
	// Delay is how many ticks to stay behind. Zero means 8, which rides out one lost
	// state and a tick of jitter when every third tick is published.
	Delay int

	started bool
	origin  time.Time
	newest  lockstep.Tick
	// Times below are in ticks. A lead is the host's tick less the ticks since origin.
	lead, shownLead float64
	shownAt         float64
	doubt           doubt
}

// A doubt is a run of states that all came about equally late, and too late for jitter.
type doubt struct {
	states      int
	lead, since float64
}

// Observe notes that the state of tick arrived now.
func (p *Playout) Observe(now time.Time, tick lockstep.Tick) {
	if !p.started {
		p.started = true
		p.origin = now
		p.newest = tick
		p.lead, p.shownLead = float64(tick), float64(tick)
	}
	if tick <= p.newest {
		return
	}
	p.newest = tick
	at := p.since(now)
	lead := float64(tick) - at
	if lead < p.lead && p.isJump(lead-p.lead) && !p.believesLate(at, lead) {
		return
	}
	p.doubt = doubt{}
	if p.isJump(lead - p.lead) {
		p.lead = lead
	}
	p.lead += (lead - p.lead) * playoutSmoothing
}

// believesLate reports whether to go by a state that is very late. It may only have been held
// up, so it is believed alone only if no later moment has been drawn.
func (p *Playout) believesLate(at, lead float64) bool {
	if at+lead >= p.shownAt+p.shownLead {
		return true
	}
	if p.doubt.states == 0 || math.Abs(lead-p.doubt.lead) > p.rate()/8 {
		p.doubt = doubt{lead: lead, since: at}
	}
	p.doubt.states++
	return p.doubt.states >= playoutWitnesses && at-p.doubt.since >= p.rate()/4
}

// Moment returns the moment to draw now, or zero before any state. It runs backwards
// only when a run of states has shown that the host's clock lost over half a second against ours.
func (p *Playout) Moment(now time.Time) Moment {
	if !p.started {
		return 0
	}
	at := max(p.since(now), p.shownAt)
	gap, reach := p.lead-p.shownLead, (at-p.shownAt)*playoutSlew
	if !p.isJump(gap) {
		gap = min(max(gap, -reach), reach)
	}
	p.shownLead += gap
	p.shownAt = at
	delay := float64(positiveOr(p.Delay, defaultPlayoutDelay))
	return Moment(math.Round((at + p.shownLead - delay) * momentsPerTick))
}

// isJump reports whether a difference is too large to be jitter, or to be eased away.
func (p *Playout) isJump(ticks float64) bool { return math.Abs(ticks) > p.rate()/2 }

func (p *Playout) since(now time.Time) float64 { return now.Sub(p.origin).Seconds() * p.rate() }

func (p *Playout) rate() float64 { return float64(positiveOr(p.TickRate, defaultTickRate)) }
