package pace

import (
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

// The three sizes of a change in where inputs are due.
const (
	// An ordinary one is averaged over settleTime, and followed at gentleSlew once
	// it exceeds Slack. On a screen that keeps to the tick rate, each tick of
	// correction is an uneven frame, so noise must not be followed there and back.
	// Early inputs are harmless, so a link that improves is believed at half the rate.
	settleTime = 3 * time.Second
	Slack      = 4 * time.Millisecond
	gentleSlew = 0.008
	// One over suddenChange is followed at briskSlew, as is a new input delay.
	suddenChange = 30 * time.Millisecond
	briskSlew    = 0.1
	// The picture waits for stretchTime first, in case inputs are only late for a moment.
	stretchTime = 400 * time.Millisecond
	// One over jumpChange is followed at once.
	jumpChange = 250 * time.Millisecond
)

const (
	// delayHysteresis, in ticks, keeps an adaptive delay from wavering.
	delayHysteresis = 0.75
	// After an input is forced, inputs leave maxCaution ticks earlier. That shrinks
	// by a tick in cautionDecay ticks.
	maxCaution   = 0.5
	cautionDecay = 2048
)

// A Goal is what a Pacer steers by, in ticks.
type Goal struct {
	Input float64 // the position whose input is due to be sent now
	Lead  float64 // how far ahead of that to play, for a rival's sake
	Delay float64
}

// A Pacer keeps two positions in the match, in ticks. The input position
// follows the Sequencer's clock, so that each input arrives as it falls due.
// The simulation runs the input delay behind it. A change of delay therefore
// bends the simulation's pace, and never skips or doubles an input.
//
// The delay is also the spring between the two. When inputs are suddenly late,
// the input position leaps, the delay stretches, and the picture catches up smoothly.
type Pacer struct {
	base    wire.Timebase
	running bool

	// The input position is the sum of these three.
	due     float64 // the goal's position, averaged
	lead    float64 // by which the Session plays ahead of that
	surplus float64 // left by a sudden change, and being given back

	delay   float64
	aim     float64 // the whole number of ticks that delay is moving to
	stretch float64 // more delay, left by a sudden change
	wait    float64 // until the stretch is taken in
	caution float64
	pace    float64
	seesaw  seesaw
}

// NewPacer returns a Pacer that is stopped.
func NewPacer(base wire.Timebase) Pacer { return Pacer{base: base, pace: 1, seesaw: newSeesaw(base)} }

// Running reports whether the positions follow the clock.
func (p *Pacer) Running() bool { return p.running }

// Stop lets go of the clock. The next Move jumps to it.
func (p *Pacer) Stop() {
	p.running = false
	p.pace = 1
}

// Move advances by that many ticks, and steers towards g.
func (p *Pacer) Move(passed float64, g Goal) {
	if !p.running || p.input() < 0 { // before tick 0, nobody sees a jump
		p.start(g)
		return
	}
	before, _ := p.Target()
	p.due += passed
	sudden := p.base.Ticks(suddenChange)
	switch change := g.Input - p.due; {
	case math.Abs(change-p.surplus) > p.base.Ticks(jumpChange):
		// The position may go back. Inputs and steps never do, so they then wait.
		p.due = g.Input
		p.surplus = 0
		p.stretch = 0
	case change > sudden || change < -2*sudden:
		p.absorb(change)
		p.wait = p.base.Ticks(stretchTime)
	case change < 0 && p.stretch > 0 && p.wait > 0:
		p.absorb(max(change, -p.stretch)) // it was only a moment
	default:
		averaged := change * min(passed/p.base.Ticks(settleTime), 1)
		if change < 0 {
			averaged /= 2
		}
		p.due += averaged
		p.lead -= averaged // the position itself moves only as steer allows
	}
	if passed > 0 {
		p.pace = 1 + p.steer(passed, g)/passed
	}
	after, _ := p.Target()
	p.seesaw.note(passed, after-before)
}

func (p *Pacer) start(g Goal) {
	p.running = true
	p.due = g.Input
	p.lead = g.Lead
	p.surplus = 0
	p.stretch = 0
	p.aim = math.Round(g.Delay)
	p.delay = p.aim
}

// absorb moves the due position at once, and leaves the simulation where it is.
func (p *Pacer) absorb(change float64) {
	p.due += change
	net := p.stretch - p.surplus + change
	p.stretch = max(net, 0)
	p.surplus = max(-net, 0)
}

// steer makes the corrections that fit in that many ticks, and returns how far
// they have moved the simulation.
func (p *Pacer) steer(passed float64, g Goal) (moved float64) {
	p.caution = max(p.caution-passed/cautionDecay, 0)
	off := g.Lead + p.caution - p.lead
	gained := clamp(off-clamp(off, p.base.Ticks(Slack)), passed*gentleSlew)
	if p.seesaw.resting() {
		gained = max(gained, 0)
	}
	p.lead += gained

	if math.Abs(g.Delay-p.aim) > delayHysteresis {
		p.aim = math.Round(g.Delay)
	}
	// These three share the one brisk slew.
	brisk := passed * briskSlew
	returned := min(p.surplus, brisk)
	p.surplus -= returned
	var taken float64
	p.wait -= passed
	if p.wait <= 0 {
		taken = min(p.stretch, brisk)
		p.stretch -= taken
	}
	delayed := max(taken-brisk, min(p.aim-p.delay, brisk-returned))
	p.delay += delayed
	return gained - returned + taken - delayed
}

func (p *Pacer) input() float64 { return p.due + p.lead + p.surplus }

// Stood reports whether the match has stood still for part of that many ticks, if
// it has only got as far as g.
func (p *Pacer) Stood(passed float64, g Goal) bool {
	return g.Input < p.due+passed-p.base.Ticks(suddenChange)
}

// Forced sends inputs a little earlier for a while, whatever made one late.
func (p *Pacer) Forced() { p.caution = maxCaution }

// Delay returns the present input delay, in ticks.
func (p *Pacer) Delay() float64 { return p.delay + p.stretch }

// Stretched reports whether the delay is over a tick longer than it is meant to be.
func (p *Pacer) Stretched() bool { return p.stretch > 1 }

// Growing reports whether the delay is a tick or more short of its aim.
func (p *Pacer) Growing() bool { return p.running && p.aim-p.delay >= 1 }

// FellBehind notes that the simulation is that many ticks short of its target. If the
// delay is growing, it grows by those at once. It reports whether the target has moved.
func (p *Pacer) FellBehind(ticks wire.Tick) bool {
	if ticks == 0 || !p.Growing() {
		return false
	}
	p.delay += min(float64(ticks), math.Floor(p.aim-p.delay))
	return true
}

// Lead returns how many ticks earlier than necessary inputs are being sent.
func (p *Pacer) Lead() float64 { return p.lead + p.surplus }

// Pace returns the simulation's speed in the latest Move, where 1 is the tick rate.
func (p *Pacer) Pace() float64 { return p.pace }

// InputTick returns the latest tick whose input should have been sent.
func (p *Pacer) InputTick() wire.Tick { return wire.Tick(math.Floor(p.input())) }

// Target returns how many ticks should have been run, and how far the clock is
// through the last of them.
func (p *Pacer) Target() (ticks wire.Tick, fraction float64) {
	whole, fraction := math.Modf(max(p.input()-p.Delay()+1, 0))
	return wire.Tick(whole), fraction
}

func clamp(v, limit float64) float64 { return max(-limit, min(v, limit)) }
