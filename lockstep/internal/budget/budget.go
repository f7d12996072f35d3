// Package budget keeps an Update within its frame, when the game's steps are heavy.
//
// A Budget learns how many steps fit in a frame. It spreads catching up over
// frames. A rollback cannot be spread, because the picture would go back in time,
// so it asks for as much input delay as makes nearly all rollbacks fit.
//
// It reads no clock. Nothing is safe for concurrent use.
package budget

import (
	"math"
	"time"
)

// Unlimited is the room in a frame while no limit is known.
const Unlimited = math.MaxInt32

const (
	// A rollback that does not fit adds up to coverGain of delay, and each second takes
	// coverDecay off. That settles at one late frame in about five seconds. The gain
	// doubles with each such rollback that comes within streakTime of the last.
	coverGain  = smoothFrame / 2
	coverDecay = smoothFrame * 8 / 100
	streakTime = 300 * time.Millisecond
	// Once no rollback has filled a frame for idleTime, the delay is plainly too long.
	idleTime  = 2 * time.Second
	idleDecay = smoothFrame * 6 / 10

	// Catching up starts with firstStride steps more than are due.
	firstStride = 3
	// After a stride has made a frame late, each that does not adds strideCreep.
	strideCreep = 1.0 / 32

	costGain = 1.0 / 8
)

// Work is what one Update did.
type Work struct {
	Replayed, Fresh int
	// Left is how many more were due, which the Plan did not allow.
	Left int
	// Delay is the input delay before the Update, in ticks, with any that were left then.
	Delay float64
	// Lateness is how late the link makes a remote input, in ticks.
	Lateness float64
	// Took is how long the steps took, or 0 if that was not measured.
	Took time.Duration
}

func (w Work) steps() int { return w.Replayed + w.Fresh }

// A Delay says whether new ticks may give way to a rollback. To fall behind is to
// have more input delay.
type Delay uint8

const (
	// Settled may fall behind for a moment, after a frame that was late.
	Settled Delay = iota
	// Growing should fall behind.
	Growing
	// Fixed must not.
	Fixed
)

// A Plan is what one Update may do.
type Plan struct {
	// Trial puts off any rollback until the next Update. When every frame does the
	// same work and is late, one that does half shows whether the work is the cause.
	Trial bool

	room        int // for steps of both kinds
	least, most int // new ticks
}

// Unbounded is the Plan that sets no limit.
var Unbounded = Plan{room: Unlimited, most: Unlimited}

// Fresh returns how many new ticks may follow a rollback of that depth.
func (p Plan) Fresh(replayed int) int { return max(p.least, min(p.room-replayed, p.most)) }

// A Budget plans each Update from how the earlier ones went.
type Budget struct {
	tick  time.Duration
	limit time.Duration // on an Update's measured steps; 0 for the whole frame
	gauge gauge
	work  Work          // of the latest Update
	cost  time.Duration // of a step, if it is measured

	// cover is how late a remote input may be without making a frame late, in ticks:
	// the input delay and the deepest rollback that fits.
	cover   float64
	gain    float64
	fitting time.Duration // for how long rollbacks have fitted
	roomy   time.Duration // for how long they have left room

	// While catching up.
	behind     bool    // by too much to leave it at that
	stride     float64 // the new ticks in the next Update
	maxStride  float64
	strideTime time.Duration // what a frame took beforehand
}

// New returns a Budget for ticks of that length. If limit is not zero, measured
// steps are held to it in each Update.
func New(tick, limit time.Duration) Budget {
	return Budget{tick: tick, limit: limit, gauge: newGauge(tick), maxStride: Unlimited}
}

// Did notes an Update's work.
func (b *Budget) Did(w Work) {
	b.work = w
	if w.Took <= 0 || w.steps() == 0 {
		return
	}
	cost := w.Took / time.Duration(w.steps())
	if b.cost == 0 {
		b.cost = cost
	}
	// One step that the system interrupted says little about the next.
	b.cost += time.Duration(float64(min(cost, 2*b.cost)-b.cost) * costGain)
}

// Passed notes the time from that Update to the next, as it was given and without the
// loop's wobble. The latter says whether the frame was late, but only the former by how much.
func (b *Budget) Passed(given, smoothed time.Duration) {
	w, d := b.work, smoothed
	if late(smoothed, b.gauge.period) {
		d = given
	}
	b.gauge.observe(w.steps(), d)
	b.adjustStride(w, late(d, max(b.strideTime, b.gauge.period)))
	b.adjustCover(w, d)
}

// adjustCover follows the deepest rollbacks, but for the rare ones.
func (b *Budget) adjustCover(w Work, d time.Duration) {
	depth, decay := b.depth(), coverDecay
	b.roomy += d
	if w.Replayed >= max(depth, 1) {
		b.roomy = 0
	}
	if b.roomy > idleTime {
		decay = idleDecay
	}
	b.cover = max(b.cover-b.ticks(decay)*d.Seconds(), 0)
	if !b.overran(w, d) {
		b.fitting += d
		return
	}
	leastGain := b.ticks(coverGain)
	b.gain = max(min(2*b.gain, float64(w.Replayed)), leastGain)
	if b.fitting > streakTime {
		b.gain = leastGain
	}
	b.fitting = 0
	had, needed := w.Delay+float64(depth), w.Delay+float64(w.Replayed)
	// Late frames make inputs later themselves, at both ends. That passes once rollbacks
	// fit, so the cover leaps only as far as the link explains, and creeps from there.
	leap := min(max(b.cover, had)+b.gain, w.Lateness)
	b.cover = max(b.cover, min(max(leap, b.cover+leastGain), needed))
}

// overran reports whether a rollback was too deep for its frame, which took d.
func (b *Budget) overran(w Work, d time.Duration) bool {
	switch {
	case b.cost == 0 && !late(d, b.gauge.period):
		return false // unless steps are measured, a late frame is the only sign
	case b.gauge.period < b.tick && w.Fresh+w.Left == 0:
		return w.Replayed > b.room() // between two slow ticks, it has the frame to itself
	}
	return w.Replayed > b.depth()
}

// adjustStride doubles the pace of catching up until that makes a frame late.
func (b *Budget) adjustStride(w Work, wasLate bool) {
	b.behind = w.Left > firstStride*b.due() || b.behind && w.Left > 0
	switch {
	case w.Left == 0:
		b.maxStride = Unlimited
	case wasLate:
		b.stride = float64(w.Fresh) / 2
		b.maxStride = b.stride
	default:
		b.maxStride += strideCreep
		b.stride = min(float64(2*w.Fresh), b.maxStride)
	}
}

// room returns how many steps fit in an Update, or Unlimited.
func (b *Budget) room() int {
	room := b.gauge.fits()
	if b.cost > 0 {
		limit := b.limit
		if limit == 0 {
			limit = b.gauge.period
		}
		room = min(room, int(max(limit/b.cost, 1)))
	}
	return room
}

// due returns how many ticks fall due in a frame that is on time.
func (b *Budget) due() int { return wholeTicks(b.ticks(b.gauge.period)) }

func (b *Budget) ticks(d time.Duration) float64 { return float64(d) / float64(b.tick) }

// wholeTicks rounds up, except from just over a whole number, and to at least one.
func wholeTicks(ticks float64) int { return max(int(math.Ceil(ticks-0.1)), 1) }

// depth returns the deepest rollback that fits.
func (b *Budget) depth() int { return max(b.room()-b.due(), 0) }

// Plan returns what the next Update may do. gap is the ticks that pass between
// Updates at present, whatever the reason.
func (b *Budget) Plan(gap float64, delay Delay) Plan {
	w, keepUp := b.work, wholeTicks(gap)
	p := Plan{room: b.room(), least: b.due(), most: max(int(b.stride), keepUp+1)}
	if w.Left == 0 {
		p.most = keepUp + firstStride
		b.strideTime = time.Duration(gap * float64(b.tick))
	}
	if b.gauge.last.blamed && w.Replayed > 0 {
		p.room = min(p.room, w.steps()) // proven or not, do not make the next frame later still
	}
	switch {
	case b.gauge.wantsTrial() && w.steps() >= 2*b.due():
		b.gauge.beginTrial()
		p = Plan{Trial: true, room: w.steps() / 2, most: p.most}
	case delay == Growing:
		p.least = 0 // to fall behind is the quickest way there
	case delay == Fixed || b.behind && w.Replayed == 0:
		p.least = keepUp + 1 // it must gain, even if that makes frames late
	}
	return p
}

// Need returns the input delay that the game needs, in ticks. It is negative
// for a game that needs none.
func (b *Budget) Need() float64 { return b.cover - float64(b.depth()) }

// Cost returns what a step costs, with its share of saving and loading. Unless it
// is measured, that is an estimate, and 0 until steps have made frames late.
func (b *Budget) Cost() time.Duration {
	if b.cost == 0 && b.gauge.limited {
		return min(b.gauge.cost, b.gauge.period/time.Duration(b.gauge.fits()))
	}
	return b.cost
}
