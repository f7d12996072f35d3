package ack

import "time"

const (
	// A trial cuts our traffic to a share of what is arriving: enough to drain the
	// rise in drainTime, within these bounds.
	drainTime             = 200 * time.Millisecond
	mostShare, leastShare = 0.75, 0.5
	// The delay's answer is read each time that the cut has withheld enough to drain
	// answerSize.
	answerSize = 30 * time.Millisecond
	// leastSpan is the least time over which a rate is believed.
	leastSpan = 50 * time.Millisecond
	// Fresh messages wait only for a rise of more than chokingRise, which is growing
	// or has filled the queue. Short of that, waiting costs them more than it saves.
	chokingRise = 50 * time.Millisecond
)

// A proof is how sure a trial is that our own bytes raised the delay.
type proof uint8

const (
	// noProof: the delay did not fall as a queue of ours would.
	noProof proof = iota
	// slightProof: it did, but by so little, or after so flat a rise, that it may be chance.
	slightProof
	// clearProof: it climbed, and fell with the cut by more than the noise explains.
	clearProof
)

// A trial tests whether a rise in delay is of our making, by cutting our traffic.
// A queue of ours climbs steadily until the cut, and then falls by just the time that
// the withheld bytes would have taken. A longer path, or somebody else's queue, does
// not answer, and a spike that passes by itself falls at a time and pace of its own.
//
// The trial is over when the rise is gone, or when the delay stops answering.
type trial struct {
	cutAt instant
	// The gauge, as it stood then.
	ceiling, floor time.Duration
	noise          time.Duration
	solo           bool // only bulk waits in the queue
	growing        bool // the rate was holding something back

	// If the queue is ours, the bottleneck has been busy since the first slot, and
	// arrival is its rate in bytes a second.
	first   sample
	arrival float64
	// share is arrival as it was at the cut. Later it follows our cut, if others fill the queue.
	share float64

	latest   window
	mark     sample        // what the next fall is measured from
	steepest time.Duration // the greatest step up from one slot to the next
	climb    climb
	proof    proof
}

// A climb is what the delay did before the cut.
type climb uint8

const (
	flat        climb = iota
	climbing          // steadily
	choking           // steadily, and past chokingRise
	overflowing       // past chokingRise, and packets are being dropped
)

func newTrial(now instant, g *gauge, usual *usualLoss) trial {
	t := trial{cutAt: now, ceiling: g.ceiling, floor: g.floor, noise: g.noise, first: g.slot(standingSlots - 1)}
	for back := uint64(standingSlots); back > 0; back-- {
		t.latest.add(g.slot(back))
	}
	t.mark = t.latest.mean()
	t.climb = t.classify(g.slot(0), usual)
	t.measureArrival(g.slotBefore(2*leastSpan), g.slot(0), usual)
	t.share = t.arrival
	return t
}

// rate returns the bytes a second that may be sent during the trial.
func (t *trial) rate() float64 {
	cut := max(float64(t.rise())/float64(drainTime), 1-mostShare)
	if t.solo {
		cut /= soloHaste
	}
	return t.arrival * max(1-cut, leastShare)
}

func (t *trial) rise() time.Duration { return t.latest.mean().delay - t.ceiling }

// gone reports whether the delay is back where it was.
func (t *trial) gone() bool { return t.rise() <= leastMargin/2 }

// observe takes each slot as it closes, and reports whether the trial is over.
func (t *trial) observe(now instant, s sample, usual *usualLoss) (over bool) {
	t.steepest = max(t.steepest, s.delay-t.latest.newest().delay)
	t.latest.add(s)
	if s.sentAt <= t.cutAt || t.rise() > chokingRise {
		t.reclassify(now, t.classify(s, usual))
	}
	beforeCut := s.sentAt <= t.cutAt
	busy := t.rise() > answerSize || beforeCut && !t.gone()
	if busy && s.arrivedAt()-t.first.arrivedAt() >= leastSpan {
		t.measureArrival(t.first, s, usual)
		if !beforeCut {
			t.arrival = max(t.arrival, t.share*mostShare)
		}
	}
	if beforeCut {
		t.mark = t.latest.mean()
		t.share = t.arrival
		return t.rise() <= 0
	}
	return t.readAnswer(usual)
}

// reclassify never goes back from choking, as the cut then hides what the delay would do.
func (t *trial) reclassify(now instant, c climb) {
	if t.climb >= choking {
		t.climb = max(t.climb, c)
		return
	}
	t.climb = c
	if c >= choking {
		t.cutAt = now // only now are fresh messages cut too
	}
}

func (t *trial) classify(s sample, usual *usualLoss) climb {
	delay := t.latest.mean().delay
	climbed := delay - t.first.delay
	steady := climbed > leastMargin+t.noise && t.steepest-3*t.noise < climbed*2/3
	switch {
	case delay > t.floor+chokingRise && usual.likelyExceeded(lossBetween(t.first, s), int(s.number-t.first.number)):
		return overflowing
	case steady && t.rise() > chokingRise:
		return choking
	case steady:
		return climbing
	}
	return flat
}

func (t *trial) measureArrival(from, to sample, usual *usualLoss) {
	took := max(to.arrivedAt()-from.arrivedAt(), slotTime)
	t.arrival = max(t.passed(from, to, usual)/took.Seconds(), minRate)
}

// passed returns the bytes that went through the bottleneck between two samples. Short
// of a long queue, lost packets count: loss may have set in together with a longer path.
func (t *trial) passed(from, to sample, usual *usualLoss) float64 {
	if t.climb == overflowing {
		return usual.survivors(from, to)
	}
	return float64(to.sent - from.sent)
}

// patience is how long the cut may take to withhold enough. It may be unable to: fresh
// messages are cut only if the path is choking.
func (t *trial) patience() time.Duration {
	if t.climb == flat {
		return 2 * drainTime
	}
	return 5 * drainTime
}

// withheld returns by how much a queue of ours must fall between two samples.
func (t *trial) withheld(from, to sample, usual *usualLoss) time.Duration {
	return to.sentAt - from.sentAt - timeAt(t.arrival, t.passed(from, to, usual))
}

// answer returns the least fall in delay that can be read. In a long queue on a slow
// link, one large packet more or less moves the delay by more than answerSize.
func (t *trial) answer(latest sample) time.Duration {
	if t.climb < choking || latest.number <= t.first.number {
		return answerSize
	}
	size := float64(latest.sent-t.first.sent) / float64(latest.number-t.first.number)
	packet := timeAt(t.arrival, size)
	if size < MinPayload || packet < answerSize {
		return answerSize
	}
	return packet * 5 / 2
}

// readAnswer compares the fall of the delay with what the cut has withheld.
func (t *trial) readAnswer(usual *usualLoss) (over bool) {
	latest := t.latest.mean()
	elapsed := latest.sentAt - t.mark.sentAt
	withheld := t.withheld(t.mark, latest, usual)
	if withheld < -answerSize && t.mark.sentAt <= t.cutAt {
		// These packets still show the excess from before the cut.
		t.mark = latest
		return false
	}
	if !t.gone() && withheld < t.answer(latest) && elapsed < t.patience() {
		return false
	}
	fall := t.mark.delay - latest.delay
	expected := min(withheld, t.mark.delay-t.ceiling+tightMargin)
	tooSlow := fall < max(expected/2, leastMargin)
	tooFast := fall > 2*max(withheld, 0)+tightMargin+t.noise
	if !tooSlow && !tooFast {
		t.proof = max(t.proof, t.weigh(fall))
	}
	t.mark = latest
	return tooSlow || t.gone()
}

func (t *trial) weigh(fall time.Duration) proof {
	switch {
	case t.climb == flat && t.first.delay-t.ceiling > tightMargin+2*leastMargin:
		// So much delay came at once and then stood still. Too high a rate does not do that.
		return noProof
	case t.climb == flat, fall < tightMargin+2*t.noise:
		return slightProof
	}
	return clearProof
}

// A window is the latest few slots, whose mean is steadier than any one.
type window struct {
	slots [standingSlots]sample
	count int
}

func (w *window) add(s sample) {
	w.slots[w.count%standingSlots] = s
	w.count++
}

func (w *window) newest() sample { return w.slots[(w.count-1)%standingSlots] }

func (w *window) mean() sample {
	var sum sample
	for _, s := range w.slots {
		sum.number += s.number
		sum.sentAt += s.sentAt
		sum.delay += s.delay
		sum.sent += s.sent
		sum.acked += s.acked
	}
	const n = standingSlots
	return sample{sum.number / n, sum.sentAt / n, sum.delay / n, sum.sent / n, sum.acked / n}
}

func (w *window) top() (top time.Duration) {
	for _, s := range w.slots {
		top = max(top, s.delay)
	}
	return top
}
