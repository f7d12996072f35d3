package ack

import "time"

const (
	// The rate starts at initialRate bytes a second. Until a bottleneck is suspected,
	// copies may always add as much as fresh messages take, up to copyStart.
	initialRate = 9000
	copyStart   = 15_000
	// leastCopies is about two repeats of small messages at 60 Hz.
	leastCopies = 2000

	// A rise above the margin starts a trial. The margin widens to cover rises that
	// prove not to be ours, and narrows again over marginLife.
	leastMargin = 4 * time.Millisecond
	wideMargin  = 100 * time.Millisecond
	marginLife  = 15 * time.Second
	// While the rate holds something back, a rise is likelier ours, and the margin
	// shrinks to a third, or to tightMargin.
	tightMargin = 10 * time.Millisecond

	// Bulk with no urgent traffic beside it may keep a queue of soloMargin. It looks
	// for a bottleneck soloHaste times as fast, and drains a queue as much more slowly.
	soloMargin = 25 * time.Millisecond
	soloHaste  = 2
)

// A phase is what a governor is doing.
type phase uint8

const (
	cruising    phase = iota // sending at the allowed rate, which grows while it is too little
	tryingDelay              // cutting, to see whether the delay answers
	tryingLoss               // cutting, to see whether the loss answers
)

// A governor decides the rate at which the pacer lets bytes out. It gives way only on
// evidence that our own bytes are the cause: a rise in delay or loss starts a trial, and
// only one that the path answers leaves the rate lower. docs/reliability.md has the model.
type governor struct {
	pacer
	load load

	phase      phase
	allowed    float64 // bytes a second while cruising
	bottleneck bottleneck
	// Fresh messages are paced too until chokedUntil, as the path could not carry even them.
	chokedUntil instant

	clock      outwardClock
	latest     sample
	measuredAt instant
	gauge      gauge
	margin     time.Duration
	trial      trial
	overflow   overflowWatch
	scout      scout
	sprint     sprint
}

func newGovernor() governor {
	return governor{pacer: newPacer(initialRate), load: newLoad(), allowed: initialRate, margin: leastMargin}
}

// choked reports whether fresh messages must wait for the pacer.
func (g *governor) choked(now instant) bool {
	return now < g.chokedUntil ||
		g.phase == tryingDelay && g.trial.climb >= choking ||
		g.phase == tryingLoss && !g.overflow.trial.thin
}

// unexplained returns the part of the latest delay that may be a queue of ours.
func (g *governor) unexplained() time.Duration { return max(g.latest.delay-g.gauge.least, 0) }

// tend lets old beliefs lapse, and gives the pacer its rate.
func (g *governor) tend(now instant) {
	if g.load.solo(now) {
		g.load.fresh.rate = 0
	}
	if g.phase != cruising && now-g.measuredAt > bottleneckLife {
		g.cruise(now) // nothing was sent that could answer the trial
	}
	if g.phase == cruising && now > g.bottleneck.until {
		g.bottleneck.forget()
	}
	rate := g.allowed
	switch {
	case g.phase == tryingDelay:
		rate = g.trial.rate()
		if g.trial.climb == flat && !g.bottleneck.known() {
			// On so little evidence, the first repeats stay.
			rate = max(rate, min(g.allowed, g.load.fresh.rate+leastCopies))
		}
	case g.phase == tryingLoss:
		rate = g.overflow.trial.rate()
	case g.bottleneck.certainty == unknown && !g.choked(now):
		fresh := g.load.fresh.rate
		rate = max(rate, fresh+min(fresh, copyStart))
	}
	g.setRate(now, rate)
}

// measure takes the stamp of packet n, whose round trip is rtt's latest.
func (g *governor) measure(now instant, n uint64, s *sending, stamp byte, rtt *roundTrip) {
	elapsed := min(now-g.measuredAt, mostHorizon)
	g.measuredAt = now
	g.latest = sample{number: n, sentAt: s.at, delay: g.clock.read(s.at, stamp, rtt), sent: s.total, acked: g.load.acked}
	g.margin = max(g.margin-g.margin*elapsed/marginLife, leastMargin)
	if g.scout.out() && g.scout.observe(g.latest) {
		g.endTrain(now)
	}
	if g.scout.disturbs(s.at) && g.gauge.filled > 0 {
		return
	}
	slotClosed := g.gauge.add(g.latest)
	switch {
	case g.phase == tryingDelay:
		if slotClosed && g.trial.observe(now, g.gauge.slot(1), &g.overflow.usual) {
			g.endTrial(now, rtt)
		}
	case g.gauge.rise() > g.threshold(now) && !g.gauge.flushing():
		g.startTrial(now)
	case g.phase == cruising && g.shortAt >= s.at && !g.scout.out() && g.inUse(now, s):
		g.grow(now, elapsed, rtt)
	}
}

// inUse reports whether the rate has been tested since s was sent. A small transfer waits
// for the pacer too, but is over too soon to show that the path could take more.
func (g *governor) inUse(now instant, s *sending) bool {
	// The packet itself counts: on a short path, its ack comes before the next one may leave.
	sent := s.size + int(g.load.sent-s.total)
	return !g.load.hasBulk(now) || g.clearAt > now+packetTime || g.timeFor(sent) >= (now-s.at)*3/4
}

// threshold returns the rise that starts a trial.
func (g *governor) threshold(now instant) time.Duration {
	margin := g.margin
	switch {
	case g.load.solo(now):
		margin = max(margin, soloMargin+g.timeFor(fullPacket))
	case g.load.onlyFresh(now) && !g.choked(now), g.phase == tryingLoss:
		margin = max(margin, chokingRise)
	case g.bottleneck.reachedBy(g.allowed):
		return leastMargin + g.gauge.noise/2
	case g.binding(now):
		margin = min(margin, max(tightMargin, margin/3))
	}
	return margin + g.gauge.noise
}

// grow raises the allowed rate, which has held something back for the time elapsed.
func (g *governor) grow(now instant, elapsed time.Duration, rtt *roundTrip) {
	b := &g.bottleneck
	perSecond := b.growth(rtt.smoothed)
	if g.load.solo(now) && !b.known() {
		perSecond *= soloHaste
	}
	if b.certainty == shared {
		perSecond = max(perSecond, min(sharedStep/g.allowed, 1))
	}
	g.allowed = min(max(g.allowed, g.rate)*(1+perSecond*elapsed.Seconds()), maxRate)
	if g.gauge.rise() <= tightMargin+g.gauge.noise {
		b.carried(now, g.allowed*g.overflow.throughShare())
	}
}

func (g *governor) startTrial(now instant) {
	g.leaveCruise(tryingDelay)
	g.trial = newTrial(now, &g.gauge, &g.overflow.usual)
	g.trial.solo = g.load.solo(now)
	g.trial.growing = g.binding(now)
	g.tend(now)
	if !g.load.hasBulk(now) {
		g.exhaust(now)
	}
}

func (g *governor) endTrial(now instant, rtt *roundTrip) {
	t, b := &g.trial, &g.bottleneck
	secondSign := t.growing && (b.certainty != unknown && b.certainty != confirmed)
	expected := b.reachedBy(g.allowed)
	steep := t.climb != flat && t.share < g.allowed*startShare
	contended := g.load.hasBulk(now) && (steep || b.certainty == shared && !t.gone())
	switch {
	case t.proof == clearProof, t.proof == slightProof && secondSign:
		g.meet(now, max(t.arrival, t.share*startShare))
		g.margin = leastMargin
	case t.proof == slightProof && expected:
		// So slight a sign must not lower the rate, or chance could wear it down.
		g.meet(now, max(b.rate, t.arrival))
		g.margin = leastMargin
	case contended:
		// Other senders may be filling the queue too, and then no one cut drains it. Bulk
		// can afford to give way without proof.
		g.meet(now, min(t.share, g.allowed))
		if steep {
			b.share(now)
		}
	case expected && !t.gone():
		g.settle(now)
	default:
		g.acquit(now, rtt)
	}
	if !t.gone() && !contended {
		g.gauge.accept(t.latest.top())
	}
	g.gauge.tried(t.proof == noProof)
	g.cruise(now)
}

// acquit ends a trial that did not show the rise to be ours. Another of its size will
// start none, and the rate comes back. If it had been searching, it does so warily, unless
// many trials have ended this way.
func (g *governor) acquit(now instant, rtt *roundTrip) {
	t := &g.trial
	g.margin = min(max(2*g.margin, (t.latest.top()-t.ceiling)*5/4), wideMargin)
	if t.gone() {
		// Jitter has reached that high, so the ceiling was too low.
		g.gauge.rebase(g.gauge.ceiling + t.noise/2)
	}
	if !t.growing {
		g.shortAt = -recently // only the cut held anything back
		return
	}
	if !g.bottleneck.known() && t.arrival > g.allowed*leastShare && g.margin < wideMargin/2 {
		g.allowed = min(g.allowed, max(t.arrival, g.allowed*mostShare))
		g.bottleneck.suspect(now, rtt.smoothed)
	}
}

// judged takes the fate of each packet, and the path's loss over a longer time.
func (g *governor) judged(now instant, s *sending, rtt *roundTrip, longLoss float64) {
	if s.lost {
		g.sprint.lost()
	}
	o, thin := &g.overflow, g.load.thin(now)
	queueIsShort := !g.gauge.raised() && g.latest.delay <= g.gauge.ceiling+answerSize
	if thin && queueIsShort && g.phase != tryingLoss {
		o.usual.observe(s.lost)
	}
	// The losses of a train, or of a queue that is on trial, are explained already.
	if g.scout.disturbs(s.at) || g.phase == tryingDelay && g.trial.climb != flat {
		return
	}
	if r, complete := o.read(s, rtt.smoothed, thin); complete {
		g.weigh(now, &r, longLoss)
	}
}

// weigh acts on a finished reading of loss.
func (g *governor) weigh(now instant, r *reading, longLoss float64) {
	o, thin := &g.overflow, g.load.thin(now)
	switch {
	case g.phase == tryingLoss:
		g.endLossTrial(now, r)
	case !thin && r.rate() > thinRate && o.excessive(r):
		g.startLossTrial(now, r)
	case g.phase == tryingDelay:
		return
	case g.gauge.raised() && r.loss() > o.usual.share()+usualLossError:
		// A full queue looks like a longer path, but for its losses.
		g.gauge.doubt()
	case thin && o.heavy(min(r.loss(), longLoss)):
		o.doubtUsual()
		g.startLossTrial(now, r)
	case !thin && r.rate() > thinRate && o.heavy(min(r.loss(), o.usual.share())):
		// Traffic that overflows a queue from its start has never seen the path's own loss.
		o.forgetUnproven()
		g.startLossTrial(now, r)
	case !thin && (r.loss() < o.usual.share() || !g.choked(now)):
		o.usual.follow(r)
	}
}

func (g *governor) startLossTrial(now instant, r *reading) {
	thin := g.load.thin(now) && !g.choked(now)
	missing := r.lossOfBursts()
	if g.load.hasBulk(now) {
		missing = r.loss() // bulk is paced
	}
	g.leaveCruise(tryingLoss)
	g.overflow.startTrial(now, r, missing, thin)
}

func (g *governor) endLossTrial(now instant, r *reading) {
	switch g.overflow.conclude(r) {
	case lossStayed:
		g.cruise(now)
	case lossEased:
		g.startLossTrial(now, r)
	case lossGone:
		g.meet(now, g.overflow.trial.arrival)
		g.cruise(now)
	}
}

// meet settles below a bottleneck that has shown its rate.
func (g *governor) meet(now instant, rate float64) {
	if g.choked(now) {
		g.chokedUntil = now + bottleneckLife
	}
	b := &g.bottleneck
	if g.load.hasBulk(now) && b.known() && rate < b.rate*startShare {
		b.share(now) // it has shrunk although we kept below it
	}
	b.met(now, rate, g.allowed)
	g.settle(now)
}

// settle goes back to a rate that the bottleneck is known to carry.
func (g *governor) settle(now instant) {
	switch {
	case g.load.solo(now):
		g.allowed = g.bottleneck.rate
	case g.load.hasBulk(now):
		g.allowed = g.bottleneck.rate * bulkShare
	default:
		g.allowed = g.bottleneck.rate * startShare
	}
}

func (g *governor) leaveCruise(next phase) {
	if g.phase == cruising {
		g.allowed = g.rate
	}
	g.phase = next
	g.scout.recall()
}

func (g *governor) cruise(now instant) {
	g.phase = cruising
	g.overflow.restart(now)
}
