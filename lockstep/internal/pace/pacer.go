package pace

import (
	"math"
	"time"

	"github.com/stepwire/stepwire/lockstep/internal/wire"
)

const (
	// An error in the pace is closed over about slewTime, by running at most
	// maxSlew faster or slower. One over maxDrift is closed at once.
	slewTime = 300 * time.Millisecond
	maxSlew  = 0.05
	maxDrift = 60 * time.Millisecond
	// delaySlew is how much the simulation's rate changes to reach a new delay.
	delaySlew = 0.1
	// delayHysteresis, in ticks, keeps an adaptive delay from wavering.
	delayHysteresis = 0.75
	// maxInterval keeps one long pause out of the usual time between updates.
	maxInterval = 50 * time.Millisecond
	// After an input is forced, inputs leave forcedLead ticks earlier. That lead
	// shrinks by a tick in leadDecay ticks.
	forcedLead = 0.5
	leadDecay  = 2048
)

// A Pacer keeps two positions in the match, in ticks. The input position
// follows the Sequencer's clock, so that each input arrives as it falls due.
// The simulation runs the input delay behind it. A change of delay therefore
// bends the simulation's pace, and never skips or doubles an input.
type Pacer struct {
	base    wire.Timebase
	running bool
	input   float64
	delay   float64
	aim     float64 // the whole number of ticks that delay is moving to

	interval float64 // between updates, smoothed
	lead     float64 // extra, after inputs were forced
}

// NewPacer returns a Pacer that is stopped.
func NewPacer(base wire.Timebase) Pacer { return Pacer{base: base} }

// Running reports whether the positions follow the clock.
func (p *Pacer) Running() bool { return p.running }

// Stop lets go of the clock. The next Move jumps to it.
func (p *Pacer) Stop() { p.running = false }

// Move advances by elapsed. An input sent now arrives at matchTime, and should
// be spare ticks early.
func (p *Pacer) Move(elapsed, matchTime time.Duration, spare, delay float64) {
	passed := p.base.Ticks(elapsed)
	p.interval += (p.base.Ticks(min(elapsed, maxInterval)) - p.interval) / 16
	p.lead = max(p.lead-passed/leadDecay, 0)
	// An input waits for the next Update, half an interval on average.
	target := p.base.Ticks(matchTime) + p.interval/2 + spare + p.lead
	if !p.running || math.Abs(delay-p.aim) > delayHysteresis {
		p.aim = math.Round(delay)
	}
	if !p.running {
		p.running = true
		p.input = target
		p.delay = p.aim
		return
	}
	p.delay += clamp(p.aim-p.delay, passed*delaySlew)

	drift := target - (p.input + passed)
	if math.Abs(drift) <= p.base.Ticks(maxDrift) {
		drift = clamp(drift*min(float64(elapsed)/float64(slewTime), 1), passed*maxSlew)
	}
	// The position may go back. Inputs and steps never do, so they then wait.
	p.input += passed + drift
}

// Forced sends inputs a little earlier for a while, whatever made one late.
func (p *Pacer) Forced() { p.lead = forcedLead }

// Delay returns the present input delay, in ticks.
func (p *Pacer) Delay() float64 { return p.delay }

// InputTick returns the latest tick whose input should have been sent.
func (p *Pacer) InputTick() wire.Tick { return wire.Tick(math.Floor(p.input)) }

// Target returns how many ticks should have been run, and how far the clock is
// through the last of them.
func (p *Pacer) Target() (ticks wire.Tick, fraction float64) {
	whole := math.Floor(p.input - p.delay)
	return max(wire.Tick(whole)+1, 0), p.input - p.delay - whole
}

func clamp(v, limit float64) float64 { return max(-limit, min(v, limit)) }

// lagInterval is how often a Session that is behind checks whether it is gaining.
const lagInterval = time.Second

// A LagMeter notices a game that steps too slowly to catch up. The zero value is ready.
type LagMeter struct {
	lag     wire.Tick // at the last check, if frames were waiting then
	checkAt time.Duration
	losing  bool
}

// Check notes how many ticks the game is behind, and whether frames are waiting
// to be run. It looks once in each interval, and reports whether it did.
func (m *LagMeter) Check(now time.Duration, lag wire.Tick, backlog bool) bool {
	if now < m.checkAt {
		return false
	}
	m.checkAt = now + lagInterval
	m.losing = backlog && m.lag > 0 && lag >= m.lag
	m.lag = 0
	if backlog {
		m.lag = lag
	}
	return true
}

// Losing reports whether the game gained nothing between the last two checks.
func (m *LagMeter) Losing() bool { return m.losing }

// Jumped forgets the last check, after a snapshot has moved the game.
func (m *LagMeter) Jumped() { m.lag = 0 }
