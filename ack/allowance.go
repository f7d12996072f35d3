package ack

import "time"

const (
	// The ratio of redundant to fresh bytes starts at initialRatio, and rises by
	// ratioGrowth a second while it holds copies back.
	initialRatio = 1.0
	maxRatio     = 8.0
	ratioGrowth  = 1.2
	// Packets at least sparseGap apart are too few to build a queue, and earn at
	// sparseRatio at least.
	sparseGap   = 120 * time.Millisecond
	sparseRatio = 3.0
	// Once it has built a queue it creeps, and regains its pace over cautionTime.
	creepGrowth = 0.03
	cautionTime = 20 * time.Second

	// At a queue of shedQueue, urgent traffic is cut to shedFactor of its bytes.
	// So it is at a loss of shedLoss, for a link that drops without queueing.
	shedQueue  = 8 * time.Millisecond
	shedLoss   = 0.55
	shedFactor = 0.75
	// A cut has settleTime to stop the queue rising, and drainTime to empty it.
	settleTime = 80 * time.Millisecond
	drainTime  = 600 * time.Millisecond

	// maxEarning caps the size for which a packet earns, so that heavy traffic is
	// not multiplied as light traffic is.
	maxEarning = 256
)

// An allowance keeps redundancy from building a queue. Each fresh packet earns
// bytes for copies. Its repeats have the first call on them, so when the ratio
// falls, echoes go before repeats do.
type allowance struct {
	ratio               float64
	reserve             bool // bursts will call for more copies than are being sent
	funds               int
	fresh, copied, bulk float64       // recent bytes of each kind
	peak                time.Duration // of the present queue
	updatedAt           instant
	shortAt             instant // when a copy was last held back
	cutAt               instant // zero before the first cut
}

func newAllowance() allowance { return allowance{ratio: initialRatio} }

// earn credits a fresh packet of size bytes, sent gap after the last.
func (a *allowance) earn(size int, gap time.Duration) {
	size, ratio := min(size, maxEarning), a.ratio
	if gap >= sparseGap {
		ratio = max(ratio, sparseRatio)
	}
	earned := int(ratio * float64(size))
	a.funds = min(a.funds, max(earned, size)) + earned
	a.fresh, a.copied, a.bulk = a.fresh*7/8+float64(size), a.copied*7/8, a.bulk*7/8
}

// affords reports whether there are funds for size bytes of copies.
func (a *allowance) affords(now instant, size int) bool {
	if size > a.funds {
		a.shortAt = now
	}
	return size <= a.funds
}

func (a *allowance) spend(size int) {
	a.funds = max(a.funds-size, 0)
	a.copied += float64(size)
}

// used returns the ratio that is really being sent.
func (a *allowance) used() float64 { return min(a.ratio, a.copied/max(a.fresh, 1)) }

// update adjusts the ratio on the ack of a packet sent at sentAt.
func (a *allowance) update(now, sentAt instant, queue time.Duration, loss float64) {
	elapsed, draining := min(now-a.updatedAt, sparseGap), queue < a.peak
	a.updatedAt, a.peak = now, max(a.peak, queue)
	switch {
	case queue <= shedQueue/2 && loss < shedLoss:
		a.peak = 0
		a.grow(now, sentAt, elapsed)
	case queue <= shedQueue && loss < shedLoss:
	case a.copied < a.fresh/16+a.bulk/2:
		// While bulk is the greater load, it is for bulk to give way.
	case sentAt < a.cutAt+settleTime, draining && sentAt < a.cutAt+drainTime:
		// The last cut has yet to show, or is working.
	default:
		a.ratio = max((1+a.used())*shedFactor-1, 0)
		a.funds, a.cutAt, a.peak = 0, now, queue
	}
}

// grow raises the ratio while it holds copies back. One that was never tried
// could swamp the path when loss sets in.
func (a *allowance) grow(now, sentAt instant, elapsed time.Duration) {
	growth := ratioGrowth
	if a.cutAt > 0 {
		calm := min(float64(now-a.cutAt)/float64(cautionTime), 1)
		growth = creepGrowth + calm*calm*calm*ratioGrowth
	}
	if a.shortAt >= sentAt || a.ratio < initialRatio || a.reserve {
		a.ratio = min(a.ratio+growth*elapsed.Seconds(), maxRatio)
	}
}
